# The package loads it through ctypes, so one build serves every version of Python.
add_library(opline-python MODULE core.cc)
target_link_libraries(opline-python PRIVATE opline_app opline_exporters)
target_compile_definitions(opline-python PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: opline_python_*; local: *; };\n")
target_link_options(opline-python PRIVATE LINKER:-z,defs
                    "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
set_target_properties(opline-python PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/opline")
install(TARGETS opline-python DESTINATION libexec/opline)
if(SKBUILD)
  return()
endif()

# With build/python on PYTHONPATH, the package works from the build tree.
set(package "${PROJECT_BINARY_DIR}/python/opline")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS opline/*.py)
foreach(target IN LISTS modules ITEMS ../../bin ../../lib ../../libexec "${PROJECT_SOURCE_DIR}/include")
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
endforeach()
