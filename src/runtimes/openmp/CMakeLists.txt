opline_runtime(openmp
  SOURCES runtime.cc
  HOOK openmp
  TRIGGERS GOMP_parallel __kmpc_fork_call
  HOOK_SOURCES hook/openmp.cc)
