# Hooks use this part too, to store a model's layers.
opline_library(profile_writer SOURCES stored_writer.cc USES opline_base)
opline_library(profile
  SOURCES census.cc coverage.cc gpu.cc inputs.cc intervals.cc lanes.cc roof.cc run_index.cc run_order.cc
          run_uses.cc stored_reader.cc timeline_builder.cc window.cc
  USES opline_graph opline_profile_writer)
