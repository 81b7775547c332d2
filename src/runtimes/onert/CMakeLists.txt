# The runner has the hook built in.
opline_library(onert_hook
  SOURCES hook/calls.cc hook/core.cc hook/observer.cc hook/session.cc
  USES opline_kit_hook opline_kit_layers)

opline_runtime(onert
  SOURCES import/importer.cc import/training.cc runtime.cc
  HOOK onert
  TRIGGERS nnfw_load_model_from_file
  HOOK_SOURCES hook/attach.cc
  HOOK_USES opline_onert_hook
  RUNNER_SOURCES runner/main.cc
  RUNNER_USES opline_onert_hook)
