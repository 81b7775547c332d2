opline_runtime(nntrainer
  SOURCES import/importer.cc import/memory.cc import/report.cc runtime.cc)
