# In a portable build every library is static. Debian has fmt, simdjson and Zydis only as shared
# libraries, so they are compiled from its source packages.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(ZLIB_USE_STATIC_LIBS ON)
add_link_options(-static-libstdc++ -static-libgcc -pthread LINKER:--enable-new-dtags)
set(CMAKE_CXX_STANDARD_LIBRARIES "-ldl -lrt")
set(sources "${PROJECT_SOURCE_DIR}/.peers/debian/static-amd64/src")

function(library_from_source name include)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${include})
  target_compile_options(${name} PRIVATE -w)
endfunction()

library_from_source(fmt "${sources}/fmtlib/include" "${sources}/fmtlib/src/format.cc")
add_library(fmt::fmt ALIAS fmt)
library_from_source(simdjson "${sources}/simdjson/singleheader" "${sources}/simdjson/singleheader/simdjson.cpp")
add_library(simdjson::simdjson ALIAS simdjson)
# Debian's static RE2 cannot go into a shared library. It gives only the generated tables, which
# the source package lacks.
file(GLOB re2_sources "${sources}/re2/re2/*.cc")
add_library(re2 STATIC EXCLUDE_FROM_ALL ${re2_sources} "${sources}/re2/util/rune.cc" "${sources}/re2/util/strutil.cc")
find_library(RE2_ARCHIVE re2 REQUIRED)
target_link_libraries(re2 PRIVATE ${RE2_ARCHIVE})
target_include_directories(re2 PRIVATE "${sources}/re2")
target_compile_options(re2 PRIVATE -w)
set(RE2_LIBRARY re2)
if(OPLINE_PORTABLE STREQUAL x86_64)
  file(GLOB zydis_sources "${sources}/zydis/src/*.c")
  library_from_source(zydis "${sources}/zydis/include;${CMAKE_FIND_ROOT_PATH}/usr/include" ${zydis_sources})
  target_include_directories(zydis PRIVATE "${sources}/zydis/src")
  target_compile_definitions(zydis PUBLIC ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
  set(ZYDIS_LIBRARY zydis)
endif()

foreach(name z lzma bz2)
  find_library(${name}_ARCHIVE ${name} REQUIRED)
  list(APPEND LIBRARIES_OF_STATIC_ELFUTILS ${${name}_ARCHIVE})
endforeach()
