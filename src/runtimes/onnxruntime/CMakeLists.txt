opline_library(onnxruntime_trace
  SOURCES abi/trace/digit_groups.cc abi/trace/event_reader.cc abi/trace/queued_kernels.cc
          abi/trace/trace.cc abi/trace/trace_builder.cc
  USES opline_base)
# The part of the hook that the runner has built in.
opline_library(onnxruntime_hook
  SOURCES abi/api.cc hook/allocator_hook.cc hook/describe.cc hook/dispatch_hook.cc
          hook/executed_model.cc hook/frame.cc hook/layout.cc hook/live_graph.cc hook/load_hook.cc
          hook/parallel_runs.cc hook/pool_hook.cc hook/runtime.cc hook/session_steps.cc hook/value_type.cc
  USES opline_kit_hook opline_onnx_bytes opline_onnxruntime_trace)
# The runtime's exceptions pass through the hook, and in the runner its unwinder cannot run our
# clean-ups.
set_source_files_properties(hook/dispatch_hook.cc hook/load_hook.cc hook/pool_hook.cc
                            PROPERTIES COMPILE_OPTIONS -fno-exceptions)
opline_library(onnxruntime_runner
  SOURCES runner/built_in_runs.cc runner/profiled_model.cc runner/self_check.cc runner/session.cc
  USES opline_onnxruntime_hook opline_kit_runner)
opline_embed_python(hook/python_hook.py kPythonHookSource)
opline_embed_python(tune/quantize.py kQuantizeSource)

opline_runtime(onnxruntime
  SOURCES import/importer.cc resolve/by_names.cc resolve/derived_names.cc resolve/linker.cc
          resolve/seen_shapes.cc resolve/step_nodes.cc runtime.cc tune/fed_weights.cc
          tune/remedies.cc
  USES opline_onnxruntime_trace
  HOOK onnxruntime
  TRIGGERS OrtGetApiBase PyInit_onnxruntime_pybind11_state
  HOOK_SOURCES hook/attach.cc hook/c_api.cc hook/program_session.cc hook/python.cc hook/shape_policy.cc
  HOOK_USES opline_onnxruntime_hook
  HOOK_EXPORTS RegisterCustomOps
  RUNNER_SOURCES runner/main.cc
  RUNNER_USES opline_onnxruntime_runner)
target_include_directories(opline_runtime_onnxruntime PRIVATE "${PROJECT_BINARY_DIR}/src")
