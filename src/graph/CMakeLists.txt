opline_library(graph
  SOURCES accesses.cc arithmetic.cc attention.cc dataflow.cc decoder.cc graph.cc layer_costs.cc operators.cc
          resized_layer.cc roles.cc standard_facts.cc
  USES opline_base)
target_link_libraries(opline_graph PRIVATE fmt::fmt)
