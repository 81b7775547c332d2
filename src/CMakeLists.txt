# What runs inside other people's processes. It uses no shared library but the C library.
opline_library(base SOURCES base/byte_stream.cc base/files.cc base/message_socket.cc
                            base/replacement.cc)
opline_library(format
  SOURCES format/container.cc format/events.cc format/reader.cc format/writer.cc
  USES opline_base ${ZSTD_LIBRARY} ${XXHASH_LIBRARY})
opline_library(wire_armnn
  SOURCES runtimes/armnn/abi/bytes.cc runtimes/armnn/abi/counter_directory.cc runtimes/armnn/abi/packets.cc
          runtimes/armnn/abi/timeline.cc
  USES opline_base)
# What both libopline and the collector need.
opline_library(rings
  SOURCES recorder/clock.cc recorder/drain.cc recorder/machine.cc recorder/mailbox.cc
          recorder/notice_board.cc recorder/ring.cc recorder/sealed_memory.cc recorder/settings.cc
          recorder/stock_instruments.cc recorder/time_filter.cc recorder/transport.cc
  USES opline_format)
target_include_directories(opline_rings PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(opline_rings PUBLIC OPLINE_VERSION="${PROJECT_VERSION}")

add_library(opline SHARED
  recorder/api.cc recorder/backends.cc recorder/background.cc recorder/calls_control.cc
  recorder/calls_describe.cc recorder/calls_events.cc recorder/collector_sink.cc recorder/control.cc
  recorder/file_sink.cc recorder/instruments.cc recorder/listeners.cc recorder/process.cc
  recorder/description_log.cc recorder/guarded_fd.cc recorder/stats.cc recorder/thread.cc
  runtimes/armnn/client/client.cc runtimes/armnn/client/counter_sender.cc runtimes/armnn/client/sink.cc
  runtimes/armnn/client/timeline_sender.cc)
add_library(opline::opline ALIAS opline)
target_include_directories(opline PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                         "$<INSTALL_INTERFACE:include>")
target_link_libraries(opline PRIVATE opline_rings opline_wire_armnn Threads::Threads)
set_target_properties(opline PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# nodelete: exiting threads, forks and other copies call into it, however late.
target_link_options(opline PRIVATE LINKER:-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map")
opline_own_cxx_runtime(opline)
opline_compile_by_folder(opline)
if(OPLINE_BUILD_TESTS)
  # abidiff reads the types of the exported functions from this.
  set_source_files_properties(recorder/api.cc PROPERTIES COMPILE_OPTIONS -g)
endif()
if(OPLINE_SDK_ONLY)
  return()
endif()

opline_library(wire
  SOURCES models/onnx/bytes/external_data.cc models/onnx/bytes/input_edits.cc models/onnx/bytes/skeleton.cc
          models/onnx/bytes/unique_names.cc models/onnx/bytes/without_weights.cc runtimes/onnxruntime/abi/trace/digit_groups.cc
          runtimes/onnxruntime/abi/trace/event_reader.cc runtimes/onnxruntime/abi/trace/trace.cc
          runtimes/onnxruntime/abi/trace/trace_builder.cc
  USES opline_base)

opline_library(hook_loader SOURCES kit/hook/library.cc kit/hook/redirect.cc kit/hook/wrap.cc
               USES opline opline_base ${CMAKE_DL_LIBS})
# What the runner needs too.
opline_library(hook_onnxruntime
  SOURCES runtimes/onnxruntime/abi/api.cc runtimes/onnxruntime/hook/describe.cc runtimes/onnxruntime/hook/dispatch_hook.cc
          runtimes/onnxruntime/hook/executed_model.cc runtimes/onnxruntime/hook/frame.cc runtimes/onnxruntime/hook/layout.cc
          runtimes/onnxruntime/hook/live_graph.cc runtimes/onnxruntime/hook/runtime.cc kit/hook/safe_reader.cc
          runtimes/onnxruntime/hook/session_steps.cc runtimes/onnxruntime/hook/value_type.cc kit/hook/virtual_table.cc
  USES opline_hook_loader opline_wire)
# The runtime's exceptions pass through the hook, and in the runner its unwinder cannot run our
# clean-ups.
set_source_files_properties(runtimes/onnxruntime/hook/dispatch_hook.cc PROPERTIES COMPILE_OPTIONS -fno-exceptions)

opline_library(hook_ggml
  SOURCES runtimes/llama/hook/abi.cc runtimes/llama/hook/graph.cc runtimes/llama/hook/llama.cc runtimes/llama/hook/model.cc runtimes/llama/hook/names.cc runtimes/llama/hook/run.cc
          runtimes/llama/hook/team.cc kit/hook/pools/job.cc
  USES opline_hook_loader)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtimes/onnxruntime/hook/python_hook.py)
file(READ runtimes/onnxruntime/hook/python_hook.py python_hook)
file(CONFIGURE OUTPUT runtimes/onnxruntime/hook/python_hook_source.h @ONLY
     CONTENT "inline constexpr const char* kPythonHookSource = R\"python(@python_hook@)python\";\n")

add_library(opline-hooks MODULE kit/hook/module.cc
  runtimes/onnxruntime/hook/c_api.cc runtimes/onnxruntime/hook/input_shapes.cc runtimes/onnxruntime/hook/program_session.cc
  runtimes/onnxruntime/hook/python.cc
  runtimes/opencl/hook/commands.cc runtimes/opencl/hook/layer.cc runtimes/opencl/hook/memory.cc runtimes/opencl/hook/pending.cc runtimes/opencl/hook/queues.cc
  runtimes/opencv/hook/dnn.cc runtimes/opencv/hook/network.cc
  kit/hook/pools/code_names.cc runtimes/opencv/hook/pool.cc runtimes/openmp/hook/openmp.cc runtimes/pthreadpool/hook/pthreadpool.cc)
target_include_directories(opline-hooks PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(opline-hooks PRIVATE opline_hook_ggml opline_hook_onnxruntime)
target_link_options(opline-hooks PRIVATE LINKER:-z,nodelete LINKER:-z,now
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/kit/hook/exports.map")
opline_own_cxx_runtime(opline-hooks)
opline_compile_by_folder(opline-hooks)

# It goes into every program, so it needs nothing but the C library: not a sanitizer's either.
add_library(opline-preload MODULE kit/hook/preload.cc kit/hook/library.cc)
target_include_directories(opline-preload PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(opline-preload PRIVATE -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(opline-preload PRIVATE -fno-sanitize=all LINKER:-z,defs)
target_link_libraries(opline-preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(opline-preload PROPERTIES LINKER_LANGUAGE C)

set_target_properties(opline-hooks opline-preload PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")

opline_library(runner SOURCES kit/runner/serve.cc USES opline opline_base ${CMAKE_DL_LIBS})
function(opline_runner name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(opline-${name} runtimes/${name}/runner/main.cc ${ARG_SOURCES})
  target_link_libraries(opline-${name} PRIVATE opline_runner ${ARG_USES})
  opline_own_cxx_runtime(opline-${name})
  set_target_properties(opline-${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")
endfunction()
opline_library(runner_onnxruntime
  SOURCES runtimes/onnxruntime/runner/built_in_runs.cc runtimes/onnxruntime/runner/profiled_model.cc
          runtimes/onnxruntime/runner/self_check.cc runtimes/onnxruntime/runner/session.cc
  USES opline_hook_onnxruntime opline_runner)
opline_runner(onnxruntime USES opline_runner_onnxruntime)
opline_runner(litert SOURCES runtimes/litert/runner/api.cc runtimes/litert/runner/compiled_model.cc
                     USES opline_hook_loader)
opline_runner(llama USES opline_hook_ggml)

# What runs only in the opline command.
opline_library(text SOURCES base/amounts.cc base/text.cc USES fmt::fmt ${UTF8PROC_LIBRARY})
add_subdirectory(graph)
add_subdirectory(profile)
opline_library(models
  SOURCES models/model_file.cc models/onnx/reader.cc models/onnx/shapes.cc
          models/onnx/type_rules.cc models/onnx/values.cc models/tflite/reader.cc
          models/tflite/schema.cc
  USES opline_profile opline_wire)
opline_library(link
  SOURCES runtimes/onnxruntime/resolve/by_names.cc link/claims.cc runtimes/onnxruntime/resolve/linker.cc runtimes/onnxruntime/resolve/derived_names.cc link/pairing.cc link/removed.cc runtimes/onnxruntime/resolve/seen_shapes.cc link/source.cc
          runtimes/llama/resolve/layers.cc runtimes/onnxruntime/resolve/step_nodes.cc runtimes/litert/resolve/linker.cc models/onnx/varying_shapes.cc
          runtimes/litert/resolve/xnnpack.cc
  USES opline_models fmt::fmt ${RE2_LIBRARY})
opline_library(importers
  SOURCES kit/import/averages.cc kit/import/decimal.cc kit/import/json.cc app/load.cc
          kit/import/table_text.cc kit/import/unpack.cc
          kit/import/trace_events/reader.cc kit/import/trace_events/spans.cc
          kit/import/chrome/importer.cc
          runtimes/pytorch/import/events.cc runtimes/pytorch/import/importer.cc
          runtimes/onert/import/importer.cc
          runtimes/openvino/import/importer.cc
          runtimes/litert/import/importer.cc runtimes/litert/import/tables.cc
          runtimes/tensorrt/import/files.cc runtimes/tensorrt/import/importer.cc
          runtimes/acl/import/importer.cc runtimes/acl/import/layer_data.cc runtimes/acl/import/measurements.cc
          runtimes/armnn/import/entity_graph.cc runtimes/armnn/import/json_events.cc
          runtimes/armnn/import/json_importer.cc runtimes/armnn/import/layer_table.cc
          runtimes/armnn/import/networks.cc runtimes/armnn/import/stream_importer.cc
          runtimes/armnn/import/stream_reader.cc
          runtimes/onnxruntime/import/importer.cc
  USES opline_replay opline_link opline_text opline_wire_armnn simdjson::simdjson ZLIB::ZLIB
       ${RE2_LIBRARY})
add_subdirectory(replay)
add_subdirectory(analysis)
add_subdirectory(exporters)
opline_library(collector
  SOURCES collector/child.cc collector/collector.cc driver/find_library.cc
          runtimes/onnxruntime/tune/fed_weights.cc app/hook_environment.cc collector/inherited.cc
          collector/listen.cc collector/signal_relay.cc
          runtimes/armnn/server/keeper.cc runtimes/armnn/server/server.cc
          collector/record_program.cc collector/output_file.cc driver/run_model.cc
          driver/runner_process.cc driver/schedule.cc collector/signals.cc
          driver/inputs/elements.cc driver/inputs/inputs.cc driver/inputs/synthetic.cc
          driver/inputs/npy.cc
          driver/outputs.cc driver/prepared_model.cc driver/trial.cc driver/tune.cc
          machine/cache.cc machine/kernels.cc machine/measure.cc
  USES opline_analysis opline_importers opline_rings Threads::Threads)
set_source_files_properties(machine/kernels.cc PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")

add_executable(signal-witness collector/witness_main.cc)
target_include_directories(signal-witness PRIVATE "${PROJECT_SOURCE_DIR}/src")
set_target_properties(signal-witness PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")

add_executable(opline_cli cli/console.cc cli/doctor.cc cli/main.cc cli/manual.cc cli/progress_bar.cc cli/record.cc
                          cli/calibrate.cc cli/diff.cc cli/export.cc cli/listen.cc cli/report.cc
                          cli/run.cc cli/tune.cc cli/view.cc)
target_link_libraries(opline_cli PRIVATE opline_collector opline_exporters opline_importers)
opline_compile_by_folder(opline_cli)
# CLI11 is slow to optimize, and parses one command line.
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(opline_cli PROPERTIES OUTPUT_NAME opline)
add_dependencies(opline_cli opline-onnxruntime opline-litert opline-llama opline-hooks opline-preload
                 signal-witness)
