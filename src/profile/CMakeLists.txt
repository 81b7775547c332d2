opline_library(profile
  SOURCES census.cc coverage.cc inputs.cc intervals.cc lanes.cc roof.cc run_index.cc run_order.cc
          run_uses.cc stored_reader.cc stored_writer.cc timeline_builder.cc window.cc
  USES opline_graph)
