opline_runtime(ncnn
  SOURCES import/importer.cc import/log.cc runtime.cc)
