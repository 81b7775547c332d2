opline_runtime(onert
  SOURCES import/importer.cc runtime.cc)
