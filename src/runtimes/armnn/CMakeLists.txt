opline_runtime(armnn
  SOURCES import/entity_graph.cc import/json_events.cc import/json_importer.cc import/layer_table.cc
          import/networks.cc import/stream_importer.cc import/stream_reader.cc resolve/linker.cc
          runtime.cc server/keeper.cc server/server.cc
  USES opline_armnn_abi opline_collector)
