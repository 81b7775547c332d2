opline_runtime(tensorflow
  SOURCES import/importer.cc runtime.cc)
