find_package(GTest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(unit_tests unit/accounting_test.cc unit/format_test.cc unit/ring_test.cc
                          unit/schedule_test.cc unit/statistics_test.cc unit/text_test.cc)
target_link_libraries(unit_tests PRIVATE opline_collector opline_exporters GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit_tests COMMAND unit_tests)

# Programs that the end-to-end tests record.
add_executable(scenarios programs/scenarios.cc)
target_link_libraries(scenarios PRIVATE opline Threads::Threads)
set_target_properties(scenarios PROPERTIES CXX_STANDARD 17)
