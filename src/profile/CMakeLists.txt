opline_library(profile
  SOURCES inputs.cc intervals.cc roof.cc run_uses.cc stored.cc timeline_builder.cc total_time.cc
  USES opline_graph)
