opline_embed_python(hook/wheel_hook.py kWheelHookSource)
opline_runtime(opencv
  SOURCES runtime.cc
  HOOK opencv
  TRIGGERS _ZN2cv13parallel_for_ERKNS_5RangeERKNS_16ParallelLoopBodyEd PyInit_cv2
  HOOK_SOURCES hook/attach.cc hook/dnn.cc hook/network.cc hook/pool.cc hook/wheel.cc
  HOOK_USES opline_onnx_bytes)
