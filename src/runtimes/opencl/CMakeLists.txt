opline_runtime(opencl
  SOURCES runtime.cc
  USES ${CMAKE_DL_LIBS}
  HOOK opencl
  TRIGGERS clEnqueueNDRangeKernel
  HOOK_SOURCES hook/commands.cc hook/layer.cc hook/memory.cc hook/pending.cc hook/queues.cc
  HOOK_EXPORTS clGetLayerInfo clInitLayer)
