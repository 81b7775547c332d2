opline_library(armnn_abi
  SOURCES bytes.cc counter_directory.cc packets.cc timeline.cc
  USES opline_base)
