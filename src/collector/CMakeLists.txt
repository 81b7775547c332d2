opline_library(collector
  SOURCES child.cc collector.cc inherited.cc installation.cc listen.cc load_watch.cc output_file.cc
          record_program.cc signal_relay.cc signals.cc switch_watch.cc
  USES opline_rings opline_text Threads::Threads)

add_executable(signal-witness witness_main.cc)
target_include_directories(signal-witness PRIVATE "${PROJECT_SOURCE_DIR}/src")
opline_helper(signal-witness)
