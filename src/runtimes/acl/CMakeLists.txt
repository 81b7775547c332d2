opline_runtime(acl
  SOURCES import/importer.cc import/layer_data.cc import/measurements.cc runtime.cc)
