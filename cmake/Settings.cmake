if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installed one, and can be moved like it.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 "${CCACHE}")
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
# GCC 12 sees uninitialized values in sound uses of std::optional, and overlaps in string sums.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
if(OPLINE_WERROR)
  add_compile_options(-Werror)
endif()
if(OPLINE_SANITIZERS)
  add_compile_options(-fsanitize=${OPLINE_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OPLINE_SANITIZERS})
  # With GCC these checks of every pointer make the command three times as large, and slow to start.
  # AddressSanitizer still sees a null pointer being used, and the fuzzers, built by Clang, have all.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-sanitize=null,alignment,vptr>")
  # RapidJSON adds to a null pointer before it first allocates.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-sanitize=pointer-overflow>")
endif()

# Compiles the sources of each folder as one unit. Most of a file's time goes to the headers and
# templates that its neighbours use too. Names that are private to a file must differ in a folder.
function(opline_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OPLINE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# opline_library(NAME SOURCES ... USES ...): a part of the tree, as the static library opline_NAME.
function(opline_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(opline_${name} STATIC ${arg_SOURCES})
  target_include_directories(opline_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(opline_${name} PUBLIC ${arg_USES})
  opline_compile_by_folder(opline_${name})
endfunction()

# For what shares a process with a runtime. That may need a newer libstdc++ than the system's, as
# conda's builds do, and only the first one to be loaded counts.
function(opline_own_cxx_runtime target)
  if(NOT OPLINE_SANITIZERS)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endif()
endfunction()
