opline_runtime(tensorrt
  SOURCES import/files.cc import/importer.cc import/log.cc resolve/step_names.cc runtime.cc)
