opline_runtime(openvino
  SOURCES import/counters.cc import/importer.cc resolve/claims.cc resolve/executed_graph.cc
          resolve/file_shapes.cc resolve/linker.cc resolve/nameless_products.cc resolve/renamed.cc
          resolve/step_nodes.cc runtime.cc
  HOOK openvino
  TRIGGERS _ZN2ov14ICompiledModelD2Ev
  HOOK_SOURCES hook/api.cc hook/attach.cc hook/compiled_model.cc hook/itt.cc hook/node_clock.cc
               hook/sources.cc
  HOOK_USES opline_kit_layers opline_onnx_bytes
  HOOK_EXPORTS __itt_api_init
  RUNNER_SOURCES runner/api.cc runner/main.cc
  RUNNER_USES opline_kit_hook)
