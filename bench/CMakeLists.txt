set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(ort_overhead ort_overhead.cc)
target_link_libraries(ort_overhead PRIVATE opline_collector opline_runner_onnxruntime)
