get_property(runtimes GLOBAL PROPERTY OPLINE_RUNTIMES)
list(TRANSFORM runtimes PREPEND opline_runtime_)
opline_library(app
  SOURCES declare_facts.cc exporters.cc hook_environment.cc link_models.cc load.cc runtimes.cc
          "${CMAKE_CURRENT_BINARY_DIR}/runtime_list.cc"
  USES ${runtimes} opline_driver opline_exporters opline_replay)
