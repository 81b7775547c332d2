opline_runtime(acl
  SOURCES export/acl.cc export/layer_data.cc export/test_result.cc import/json_importer.cc
          import/layer_data.cc import/measurements.cc import/test_importer.cc
          import/text_importer.cc resolve/facts.cc runtime.cc
  USES opline_exporters
  HOOK acl
  TRIGGERS _ZN11arm_compute17build_informationB5cxx11Ev
  HOOK_SOURCES hook/attach.cc hook/core.cc hook/fusions.cc hook/graph.cc hook/nodes.cc
               hook/scheduler.cc)
target_compile_definitions(opline_runtime_acl PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
