# The runner has the hook built in.
opline_library(armnn_hook
  SOURCES hook/calls.cc hook/layers.cc hook/network.cc hook/sources.cc
  USES opline_kit_hook opline_kit_layers)

opline_runtime(armnn
  SOURCES import/entity_graph.cc import/json_details.cc import/json_events.cc
          import/json_importer.cc import/layer_table.cc import/networks.cc
          import/stream_importer.cc import/stream_reader.cc resolve/facts.cc resolve/layer_names.cc
          resolve/linker.cc runtime.cc server/keeper.cc server/server.cc
  USES opline_armnn_abi opline_collector
  HOOK armnn
  TRIGGERS _ZN5armnn8IRuntime9CreateRawERKNS0_15CreationOptionsE
  HOOK_SOURCES hook/attach.cc
  HOOK_USES opline_armnn_hook
  RUNNER_SOURCES runner/api.cc runner/main.cc
  RUNNER_USES opline_armnn_hook)
