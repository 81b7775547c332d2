set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Programs that the end-to-end tests record.
list(APPEND scenarios hardship listeners main other_layout services switching timing)
list(TRANSFORM scenarios REPLACE ".+" "programs/scenarios/\\0.cc")
add_executable(scenarios ${scenarios})
target_link_libraries(scenarios PRIVATE opline Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(scenarios PRIVATE -O1)
set_target_properties(scenarios PROPERTIES CXX_STANDARD 17)
if(OPLINE_SDK_ONLY)
  return()
endif()

find_package(GTest REQUIRED)
add_executable(unit_tests unit/accounting_test.cc unit/format_test.cc unit/instruments_test.cc
                          unit/ring_test.cc unit/schedule_test.cc unit/statistics_test.cc
                          unit/text_test.cc)
target_link_libraries(unit_tests PRIVATE opline_collector opline_exporters GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit_tests COMMAND unit_tests)
