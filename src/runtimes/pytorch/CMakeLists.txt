opline_embed_python(hook/aoti_packages.py kAotiPackagesSource)
opline_embed_python(hook/compiled_graphs.py kCompiledGraphsSource)
opline_embed_python(hook/exported_graphs.py kExportedGraphsSource)
opline_embed_python(hook/module_tree.py kModuleTreeSource)
opline_embed_python(hook/torch_hook.py kTorchHookSource)
opline_embed_python(runner/exported_program.py kExportedProgramSource)

opline_runtime(pytorch
  SOURCES import/calls.cc import/events.cc import/importer.cc import/operator_steps.cc
          resolve/resolve.cc runtime.cc
  HOOK pytorch
  TRIGGERS THPVariableClass
  HOOK_SOURCES hook/allocator.cc hook/arguments.cc hook/core.cc hook/model.cc hook/native_kernels.cc
               hook/plans.cc hook/python.cc hook/recorder.cc hook/values.cc
  RUNNER_SOURCES runner/main.cc)
target_include_directories(opline-pytorch PRIVATE "${PROJECT_BINARY_DIR}/src")

# The runner becomes Python, which then loads this.
add_library(opline-pytorch-runner MODULE runner/in_python.cc)
target_link_libraries(opline-pytorch-runner PRIVATE opline_kit_runner)
opline_hosted_helper(opline-pytorch-runner)
