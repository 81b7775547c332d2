set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(ort_overhead ort_overhead.cc)
target_link_libraries(ort_overhead PRIVATE opline_app opline_onnxruntime_runner)

add_executable(ort_program ort_program.cc)
target_link_libraries(ort_program PRIVATE opline_app opline_onnxruntime_runner)

find_library(OPENCL_LIBRARY OpenCL)
if(OPENCL_LIBRARY)
  add_executable(opencl_launch opencl_launch.cc)
  target_link_libraries(opencl_launch PRIVATE opline_analysis ${OPENCL_LIBRARY})
endif()

add_executable(sdk_cost sdk_cost.cc)
target_link_libraries(sdk_cost PRIVATE opline opline_analysis Threads::Threads ${CMAKE_DL_LIBS})

add_executable(long_recording long_recording.cc)
target_link_libraries(long_recording PRIVATE opline_format)

add_executable(sdk_volume sdk_volume.cc)
target_link_libraries(sdk_volume PRIVATE opline opline_format Threads::Threads)

add_executable(spinning_layers spinning_layers.cc)
target_link_libraries(spinning_layers PRIVATE opline)

add_executable(without_perf ../tests/programs/hosts/without_perf.cc)

# Other recorders, as plug-ins for sdk_cost, where they are installed.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_library(peer_shared MODULE peers/shared_library.cc)
target_link_libraries(peer_shared PRIVATE opline)
set(tracy "${PROJECT_SOURCE_DIR}/.peers/tracy")
if(EXISTS "${tracy}/lib/libTracyClient.so")
  add_library(peer_tracy MODULE peers/tracy.cc)
  target_include_directories(peer_tracy SYSTEM PRIVATE "${tracy}/include/tracy")
  target_link_libraries(peer_tracy PRIVATE "${tracy}/lib/libTracyClient.so")
  # It needs conda's libstdc++, and the first one to be loaded counts.
  set_target_properties(sdk_cost PROPERTIES BUILD_RPATH "${tracy}/lib")
endif()
find_library(LTTNG_LIBRARY lttng-ust)
if(LTTNG_LIBRARY)
  add_library(peer_lttng MODULE peers/lttng.cc)
  target_include_directories(peer_lttng PRIVATE peers)
  target_link_libraries(peer_lttng PRIVATE ${LTTNG_LIBRARY} ${CMAKE_DL_LIBS})
endif()
