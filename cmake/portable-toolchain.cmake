# For programs that need only glibc 2.28: conda-forge's compiler and C library, with Debian's static
# libraries. need_portable, in scripts/common.sh, fetches them.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OPLINE_PORTABLE)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
set(tools "${root}/.peers/portable/bin/${OPLINE_PORTABLE}-conda-linux-gnu")
set(CMAKE_C_COMPILER "${tools}-gcc")
set(CMAKE_CXX_COMPILER "${tools}-g++")

# The first has the headers for both.
set(CMAKE_FIND_ROOT_PATH "${root}/.peers/debian/static-amd64")
if(OPLINE_PORTABLE STREQUAL aarch64)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  list(APPEND CMAKE_FIND_ROOT_PATH "${root}/.peers/debian/static-arm64")
endif()
set(CMAKE_LIBRARY_PATH /usr/lib/${OPLINE_PORTABLE}-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
