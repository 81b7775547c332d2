opline_library(graph
  SOURCES accesses.cc arithmetic.cc attention.cc dataflow.cc graph.cc layer_costs.cc operators.cc
          standard_facts.cc
  USES opline_base)
