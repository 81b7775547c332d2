opline_runtime(cuda
  SOURCES runtime.cc
  HOOK cuda
  TRIGGERS cuptiSubscribe
  HOOK_SOURCES hook/activity.cc hook/calls.cc hook/cupti.cc hook/graphs.cc hook/session.cc
  HOOK_EXPORTS InitializeInjection)
