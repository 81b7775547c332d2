cmake_minimum_required(VERSION 3.22)
project(opline VERSION 0.1.0 LANGUAGES C CXX)

option(OPLINE_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(OPLINE_WERROR "Treat warnings as errors" OFF)
set(OPLINE_SANITIZERS "" CACHE STRING "What to pass to -fsanitize")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
if(OPLINE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
