opline_library(link
  SOURCES alignment.cc by_place_or_name.cc by_position.cc claims.cc layer_order.cc linker.cc names.cc pairing.cc patterns.cc phases.cc
          removed.cc run_inputs.cc source.cc xnnpack.cc
  USES opline_models opline_profile fmt::fmt)
