set(hook_sources hook/attach.cc hook/execution.cc hook/loading.cc hook/model.cc)
opline_runtime(executorch
  SOURCES import/importer.cc resolve/facts.cc resolve/instructions.cc resolve/program_linker.cc
          resolve/record_linker.cc runtime.cc
  HOOK executorch
  TRIGGERS _ZN10executorch7runtime6Method7executeEv
  HOOK_SOURCES ${hook_sources}
  HOOK_USES opline_pte_reader
  RUNNER_SOURCES ${hook_sources} runner/main.cc
  RUNNER_USES opline_kit_hook opline_pte_reader)
