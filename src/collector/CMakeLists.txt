opline_library(code_kinds SOURCES sampling/arm_code.cc sampling/code_kinds.cc)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(opline_code_kinds PRIVATE sampling/x86_code.cc)
  target_link_libraries(opline_code_kinds PUBLIC ${ZYDIS_LIBRARY})
endif()

opline_library(collector
  SOURCES child.cc collector.cc feed.cc feed_protocol.cc inherited.cc installation.cc listen.cc load_watch.cc output_file.cc
          perf_buffer.cc record_program.cc sampling/code_sites.cc sampling/function_names.cc
          sampling/sampler.cc signal_relay.cc signals.cc switch_watch.cc
  USES opline_code_kinds opline_rings opline_text ${DW_LIBRARY} ${ELF_LIBRARY} Threads::Threads)

add_executable(signal-witness witness_main.cc)
target_include_directories(signal-witness PRIVATE "${PROJECT_SOURCE_DIR}/src")
opline_helper(signal-witness)
