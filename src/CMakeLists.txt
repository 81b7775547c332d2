# What runs inside other people's processes. It uses no shared library but the C library.
opline_library(base SOURCES base/byte_stream.cc base/files.cc base/message_socket.cc
                            base/replacement.cc base/rereadable.cc base/spill_buffer.cc
                            base/thread_meter.cc)
opline_library(format
  SOURCES format/container.cc format/events.cc format/history.cc format/reader.cc format/writer.cc
  USES opline_base ${ZSTD_LIBRARY} ${XXHASH_LIBRARY})
# What both libopline and the collector need.
opline_library(rings
  SOURCES recorder/clock.cc recorder/cpu_limit.cc recorder/drain.cc recorder/machine.cc
          recorder/mailbox.cc recorder/notice_board.cc recorder/processor_name.cc
          recorder/ring.cc recorder/sealed_memory.cc recorder/settings.cc
          recorder/stock_instruments.cc recorder/time_filter.cc recorder/transport.cc
  USES opline_format)
target_include_directories(opline_rings PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(opline_rings PUBLIC OPLINE_VERSION="${PROJECT_VERSION}")

add_library(opline SHARED
  recorder/api.cc recorder/backends.cc recorder/background.cc recorder/calls_control.cc
  recorder/calls_describe.cc recorder/calls_events.cc recorder/collector_sink.cc recorder/control.cc
  recorder/file_sink.cc recorder/instruments.cc recorder/listeners.cc recorder/process.cc
  recorder/description_log.cc recorder/guarded_fd.cc recorder/stats.cc recorder/thread.cc)
add_library(opline::opline ALIAS opline)
target_include_directories(opline PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                         "$<INSTALL_INTERFACE:include>")
target_link_libraries(opline PRIVATE opline_rings Threads::Threads)
add_subdirectory(runtimes/armnn/client)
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

opline_library(text SOURCES base/amounts.cc base/text.cc USES fmt::fmt ${UTF8PROC_LIBRARY})
foreach(folder graph profile models link replay analysis exporters collector live machine driver
               kit runtimes)
  add_subdirectory(${folder})
endforeach()
# These need every runtime to be registered.
opline_generate_runtime_lists()
add_subdirectory(app)
add_subdirectory(cli)
