opline_runtime(opencv
  SOURCES runtime.cc
  HOOK opencv
  TRIGGERS _ZN2cv13parallel_for_ERKNS_5RangeERKNS_16ParallelLoopBodyEd
  HOOK_SOURCES hook/attach.cc hook/dnn.cc hook/network.cc hook/pool.cc
  HOOK_USES opline_onnx_bytes)
