# The part of libopline that defines kServerSink. It is built with the SDK alone too.
add_subdirectory(../abi abi)
opline_library(armnn_client
  SOURCES client.cc counter_sender.cc sink.cc timeline_sender.cc
  USES opline_armnn_abi opline_rings)
target_link_libraries(opline PRIVATE opline_armnn_client)
