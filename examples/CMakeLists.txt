# Builds within opline's tree, or on its own against an installed opline.
cmake_minimum_required(VERSION 3.16)
project(opline_examples LANGUAGES C CXX)

if(NOT TARGET opline::opline)
  find_package(opline REQUIRED)
endif()
find_package(Threads REQUIRED)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(two_layers c/two_layers.c)
target_link_libraries(two_layers PRIVATE opline::opline)

add_executable(mini_runtime mini_runtime/main.cc mini_runtime/pool_backend.cc)
target_link_libraries(mini_runtime PRIVATE opline::opline Threads::Threads ${CMAKE_DL_LIBS})

# A backend needs opline's header, but not its library.
add_library(npu MODULE mini_runtime/npu_backend.cc)
target_include_directories(npu PRIVATE $<TARGET_PROPERTY:opline::opline,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(npu PRIVATE Threads::Threads)
