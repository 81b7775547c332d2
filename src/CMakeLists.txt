# What runs inside other people's processes. It uses no shared library but the C library.
opline_library(base SOURCES base/byte_stream.cc base/files.cc base/message_socket.cc
                            base/replacement.cc)
opline_library(format
  SOURCES format/container.cc format/events.cc format/reader.cc format/writer.cc
  USES opline_base ${ZSTD_LIBRARY} ${XXHASH_LIBRARY})
opline_library(wire_armnn
  SOURCES wire/armnn/bytes.cc wire/armnn/counter_directory.cc wire/armnn/packets.cc
          wire/armnn/timeline.cc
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
  recorder/armnn/client.cc recorder/armnn/counter_sender.cc recorder/armnn/sink.cc
  recorder/armnn/timeline_sender.cc)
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
  SOURCES wire/onnx/external_data.cc wire/onnx/input_edits.cc wire/onnx/skeleton.cc
          wire/onnx/unique_names.cc wire/onnx/without_weights.cc wire/onnxruntime/digit_groups.cc
          wire/onnxruntime/event_reader.cc wire/onnxruntime/trace.cc
          wire/onnxruntime/trace_builder.cc
  USES opline_base)
add_subdirectory(hooks)

opline_library(runner SOURCES runners/serve.cc USES opline opline_base ${CMAKE_DL_LIBS})
function(opline_runner name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(opline-${name} runners/${name}/main.cc ${ARG_SOURCES})
  target_link_libraries(opline-${name} PRIVATE opline_runner ${ARG_USES})
  opline_own_cxx_runtime(opline-${name})
  set_target_properties(opline-${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")
endfunction()
opline_library(runner_onnxruntime
  SOURCES runners/onnxruntime/built_in_runs.cc runners/onnxruntime/profiled_model.cc
          runners/onnxruntime/self_check.cc runners/onnxruntime/session.cc
  USES opline_hook_onnxruntime opline_runner)
opline_runner(onnxruntime USES opline_runner_onnxruntime)
opline_runner(litert SOURCES runners/litert/api.cc runners/litert/compiled_model.cc
                     USES opline_hook_loader)
opline_runner(llama USES opline_hook_ggml)

# What runs only in the opline command.
opline_library(text SOURCES base/amounts.cc base/text.cc USES fmt::fmt ${UTF8PROC_LIBRARY})
opline_library(profile
  SOURCES profile/graph.cc profile/inputs.cc profile/intervals.cc profile/roof.cc
          profile/run_uses.cc profile/total_time.cc
          profile/stored.cc profile/timeline_builder.cc
  USES opline_base)
opline_library(models
  SOURCES models/model_file.cc models/onnx/reader.cc models/onnx/shapes.cc
          models/onnx/type_rules.cc models/onnx/values.cc models/tflite/reader.cc
          models/tflite/schema.cc
  USES opline_profile opline_wire)
opline_library(link
  SOURCES link/by_names.cc link/claims.cc link/dataflow.cc link/link.cc link/names.cc
          link/operators.cc link/pairing.cc link/removed.cc link/seen_shapes.cc link/source.cc
          link/ggml.cc link/step_nodes.cc link/tflite.cc link/varying_shapes.cc
          link/xnnpack.cc
  USES opline_models fmt::fmt ${RE2_LIBRARY})
opline_library(importers
  SOURCES importers/averages.cc importers/decimal.cc importers/json.cc importers/load.cc
          importers/table_text.cc importers/unpack.cc
          importers/trace_events/reader.cc importers/trace_events/spans.cc
          importers/chrome/importer.cc
          importers/kineto/events.cc importers/kineto/importer.cc
          importers/onert/importer.cc
          importers/openvino/importer.cc
          importers/tflite/importer.cc importers/tflite/tables.cc
          importers/trtexec/files.cc importers/trtexec/importer.cc
          importers/acl/importer.cc importers/acl/layer_data.cc importers/acl/measurements.cc
          importers/armnn/entity_graph.cc importers/armnn/json_events.cc
          importers/armnn/json_importer.cc importers/armnn/layer_table.cc
          importers/armnn/networks.cc importers/armnn/stream_importer.cc
          importers/armnn/stream_reader.cc
          importers/onnxruntime/importer.cc
          importers/opline/catalog.cc importers/opline/detail_reader.cc
          importers/opline/device_reader.cc importers/opline/importer.cc
          importers/opline/job_reader.cc importers/opline/origins.cc
  USES opline_format opline_link opline_text opline_wire_armnn simdjson::simdjson ZLIB::ZLIB
       ${RE2_LIBRARY})
opline_library(analysis
  SOURCES analysis/accounting.cc analysis/counters.cc analysis/memory.cc analysis/scopes.cc
          analysis/overhead.cc analysis/report.cc analysis/row_keys.cc
          analysis/row_order.cc analysis/rows.cc analysis/run_totals.cc analysis/selection.cc analysis/statistics.cc
          analysis/anonymize.cc analysis/inputs.cc analysis/kernel_totals.cc analysis/threads.cc
          analysis/row_parts.cc analysis/series.cc analysis/timeline.cc analysis/tokens.cc
          analysis/model_hash.cc analysis/cost/ggml.cc
          analysis/cost/arithmetic.cc analysis/cost/layer_costs.cc analysis/cost/row_costs.cc
          analysis/diff/align.cc analysis/diff/change.cc analysis/diff/diff.cc
          analysis/diff/machine_speed.cc analysis/diff/match_layers.cc analysis/diff/sample.cc
          analysis/diff/replacements.cc analysis/diff/sweep.cc analysis/diff/waterfall.cc
          analysis/findings/findings.cc analysis/findings/graph_rules.cc
          analysis/findings/timing_rules.cc
  USES opline_link opline_text ${RE2_LIBRARY} ${XXHASH_LIBRARY})
opline_library(exporters
  SOURCES exporters/comparison_pages.cc exporters/registry.cc exporters/report_page.cc
          exporters/words.cc
          exporters/acl/acl.cc exporters/acl/layer_data.cc exporters/acl/test.cc
          exporters/csv/csv.cc
          exporters/folded/folded.cc
          exporters/html/html.cc exporters/html/report_data.cc exporters/html/timeline_data.cc
          exporters/json/comparisons.cc exporters/json/json.cc
          exporters/markdown/markdown.cc
          exporters/model_explorer/overlay.cc
          exporters/opline/recording.cc
          exporters/table/table.cc
          exporters/trace/chrome.cc exporters/trace/perfetto.cc exporters/trace/trace.cc
  USES opline_format opline_analysis opline_text ZLIB::ZLIB)
add_subdirectory("${PROJECT_SOURCE_DIR}/web" "${PROJECT_BINARY_DIR}/generated/web")
add_dependencies(opline_exporters opline_web)
target_include_directories(opline_exporters SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(opline_exporters PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
opline_library(collector
  SOURCES collector/child.cc collector/collector.cc collector/find_runtime.cc
          collector/fed_weights.cc collector/hook_environment.cc collector/inherited.cc
          collector/listen.cc collector/signal_relay.cc
          collector/armnn/keeper.cc collector/armnn/server.cc
          collector/record_program.cc collector/output_file.cc collector/run_model.cc
          collector/runner_process.cc collector/schedule.cc collector/signals.cc
          collector/inputs/elements.cc collector/inputs/inputs.cc collector/inputs/made_up.cc
          collector/inputs/npy.cc
          collector/outputs.cc collector/prepared_model.cc collector/trial.cc collector/tune.cc
          collector/roof/cache.cc collector/roof/kernels.cc collector/roof/measure.cc
  USES opline_analysis opline_importers opline_rings Threads::Threads)
set_source_files_properties(collector/roof/kernels.cc PROPERTIES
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
