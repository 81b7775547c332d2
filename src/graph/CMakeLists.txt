opline_library(graph
  SOURCES dataflow.cc graph.cc operators.cc
  USES opline_base)
