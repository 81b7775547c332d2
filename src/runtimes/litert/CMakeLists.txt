# The runner has the hook built in.
opline_library(litert_hook
  SOURCES hook/interpreter.cc hook/run.cc hook/session.cc hook/signature.cc hook/xnnpack_kernel.cc
  USES opline_kit_hook opline_kit_layers)

opline_embed_python(hook/interpreter_hook.py kPythonHookSource)
opline_runtime(litert
  SOURCES import/importer.cc import/own_table.cc import/tables.cc resolve/linker.cc resolve/step_work.cc
          runtime.cc
  HOOK litert
  TRIGGERS LiteRtCreateCompiledModel PyInit__pywrap_litert_compiled_model_wrapper
           PyInit__pywrap_litert_interpreter_wrapper PyInit__pywrap_tensorflow_interpreter_wrapper
  HOOK_SOURCES hook/attach.cc hook/c_api.cc hook/python.cc
  HOOK_USES opline_litert_hook
  RUNNER_SOURCES runner/api.cc runner/compiled_model.cc runner/main.cc
  RUNNER_USES opline_litert_hook)
