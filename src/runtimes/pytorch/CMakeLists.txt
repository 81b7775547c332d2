opline_runtime(pytorch
  SOURCES import/events.cc import/importer.cc runtime.cc)
