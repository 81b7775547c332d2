opline_runtime(tensorrt
  SOURCES import/files.cc import/importer.cc resolve/step_names.cc runtime.cc)
