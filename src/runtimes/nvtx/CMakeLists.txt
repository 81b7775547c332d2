opline_runtime(nvtx
  SOURCES runtime.cc
  HOOK nvtx
  HOOK_SOURCES hook/engines.cc hook/injection.cc hook/ranges.cc
  HOOK_EXPORTS InitializeInjectionNvtx2)
