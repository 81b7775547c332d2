opline_library(graph
  SOURCES arithmetic.cc dataflow.cc graph.cc layer_costs.cc operators.cc standard_facts.cc
  USES opline_base)
