opline_runtime(pthreadpool
  SOURCES runtime.cc
  HOOK pthreadpool
  TRIGGERS pthreadpool_parallelize_1d
  HOOK_SOURCES hook/pthreadpool.cc)
