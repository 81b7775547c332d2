opline_runtime(acl
  SOURCES export/acl.cc export/layer_data.cc export/test_result.cc import/importer.cc
          import/layer_data.cc import/measurements.cc runtime.cc
  USES opline_exporters)
target_compile_definitions(opline_runtime_acl PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
