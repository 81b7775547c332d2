opline_runtime(openvino
  SOURCES import/importer.cc runtime.cc)
