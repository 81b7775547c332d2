opline_runtime(openvino
  SOURCES import/counters.cc import/importer.cc resolve/linker.cc resolve/renamed.cc runtime.cc)
