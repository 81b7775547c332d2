opline_embed_python(hook/compiled_graphs.py kCompiledGraphsSource)
opline_embed_python(hook/module_tree.py kModuleTreeSource)
opline_embed_python(hook/torch_hook.py kTorchHookSource)

opline_runtime(pytorch
  SOURCES import/calls.cc import/events.cc import/importer.cc import/operator_steps.cc
          resolve/operators.cc resolve/resolve.cc runtime.cc
  HOOK pytorch
  TRIGGERS THPVariableClass
  HOOK_SOURCES hook/arguments.cc hook/core.cc hook/model.cc hook/plans.cc hook/python.cc
               hook/recorder.cc hook/values.cc)
