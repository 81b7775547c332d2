opline_runtime(litert
  SOURCES import/importer.cc import/own_table.cc import/tables.cc resolve/linker.cc resolve/step_work.cc
          runtime.cc
  RUNNER_SOURCES runner/api.cc runner/compiled_model.cc runner/live_tensors.cc runner/main.cc
  RUNNER_USES opline_kit_hook opline_kit_layers)
