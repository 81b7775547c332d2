set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Programs that the end-to-end tests record.
list(APPEND scenarios abuse driven facts hardship listeners main other_layout production
                      services serving switching timing)
list(TRANSFORM scenarios REPLACE ".+" "programs/scenarios/\\0.cc")
add_executable(scenarios ${scenarios})
target_link_libraries(scenarios PRIVATE opline Threads::Threads ${CMAKE_DL_LIBS})
opline_compile_by_folder(scenarios)
# It is built against another layout than the rest.
set_source_files_properties(programs/scenarios/other_layout.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(scenarios PRIVATE -O1)
set_target_properties(scenarios PROPERTIES CXX_STANDARD 17)
# What the end-to-end tests start, for builds that leave out the benchmarks and the fuzzers.
add_custom_target(for_tests DEPENDS scenarios two_layers mini_runtime npu)
if(OPLINE_SDK_ONLY OR CMAKE_CROSSCOMPILING OR OPLINE_SANITIZERS STREQUAL thread)
  return()
endif()

add_executable(prefixes programs/prefixes.cc)
target_link_libraries(prefixes PRIVATE opline_app)

find_package(GTest REQUIRED)
list(APPEND units accounting armnn_codec change code_kinds column containers cpu_limit damaged_input decimal diff
                  findings format instruments link live mailbox preemption processor_name properties replay ring
                  runtimes schedule size_pattern slow_runs statistics text without_weights)
list(TRANSFORM units REPLACE ".+" "unit/\\0_test.cc")
add_executable(unit_tests ${units} ../src/kit/hook/size_pattern.cc)
target_link_libraries(unit_tests PRIVATE opline_app opline_exporters opline_live GTest::gtest_main)
target_include_directories(unit_tests PRIVATE "${PROJECT_BINARY_DIR}/src")
opline_compile_by_folder(unit_tests)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE OPLINE_PINNED="${CMAKE_CURRENT_SOURCE_DIR}/pinned")
add_test(NAME unit_tests COMMAND unit_tests)
add_dependencies(for_tests prefixes unit_tests)

# Without libFuzzer these are only compiled, so that they keep up with the code.
opline_library(fuzzing SOURCES fuzz/exercise.cc USES opline_app opline_exporters)
foreach(target armnn_packets importer ir npy onnx pte recording tflite)
  if(OPLINE_SANITIZERS MATCHES fuzzer)
    add_executable(fuzz_${target} fuzz/${target}.cc)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${target} OBJECT fuzz/${target}.cc)
  endif()
  target_link_libraries(fuzz_${target} PRIVATE opline_fuzzing)
endforeach()
