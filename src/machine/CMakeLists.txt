opline_library(machine
  SOURCES cache.cc kernels.cc measure.cc
  USES opline_collector opline_profile)
set_source_files_properties(kernels.cc PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")
