opline_library(hook_loader SOURCES loader/library.cc loader/redirect.cc loader/wrap.cc
               USES opline opline_base ${CMAKE_DL_LIBS})
# What the runner needs too.
opline_library(hook_onnxruntime
  SOURCES onnxruntime/api.cc onnxruntime/describe.cc onnxruntime/dispatch_hook.cc
          onnxruntime/executed_model.cc onnxruntime/frame.cc onnxruntime/layout.cc
          onnxruntime/live_graph.cc onnxruntime/runtime.cc onnxruntime/safe_reader.cc
          onnxruntime/session_steps.cc onnxruntime/value_type.cc onnxruntime/virtual_table.cc
  USES opline_hook_loader opline_wire)
# The runtime's exceptions pass through the hook, and in the runner its unwinder cannot run our
# clean-ups.
set_source_files_properties(onnxruntime/dispatch_hook.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)

opline_library(hook_ggml
  SOURCES ggml/abi.cc ggml/graph.cc ggml/llama.cc ggml/model.cc ggml/names.cc ggml/run.cc
          ggml/team.cc pools/job.cc
  USES opline_hook_loader)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS onnxruntime/python_hook.py)
file(READ onnxruntime/python_hook.py python_hook)
file(CONFIGURE OUTPUT hooks/onnxruntime/python_hook_source.h @ONLY
     CONTENT "inline constexpr const char* kPythonHookSource = R\"python(@python_hook@)python\";\n")

add_library(opline-hooks MODULE loader/registry.cc
  onnxruntime/c_api.cc onnxruntime/input_shapes.cc onnxruntime/program_session.cc
  onnxruntime/python.cc
  opencl/commands.cc opencl/layer.cc opencl/memory.cc opencl/pending.cc opencl/queues.cc
  opencv/dnn.cc opencv/network.cc
  pools/code_names.cc pools/opencv.cc pools/openmp.cc pools/pthreadpool.cc)
target_include_directories(opline-hooks PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(opline-hooks PRIVATE opline_hook_ggml opline_hook_onnxruntime)
target_link_options(opline-hooks PRIVATE LINKER:-z,nodelete LINKER:-z,now
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/loader/exports.map")
opline_own_cxx_runtime(opline-hooks)
opline_compile_by_folder(opline-hooks)

# It goes into every program, so it needs nothing but the C library: not a sanitizer's either.
add_library(opline-preload MODULE loader/preload.cc loader/library.cc)
target_include_directories(opline-preload PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(opline-preload PRIVATE -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(opline-preload PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(opline-preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(opline-preload PROPERTIES LINKER_LANGUAGE C)

set_target_properties(opline-hooks opline-preload PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")
