opline_runtime(tensorrt
  SOURCES import/files.cc import/importer.cc runtime.cc)
