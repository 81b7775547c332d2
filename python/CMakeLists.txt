find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS core.cc)
target_compile_options(nanobind-static PRIVATE -w)  # Its warnings are not ours to mend.
target_link_libraries(_core PRIVATE opline_app opline_exporters)
target_compile_definitions(_core PRIVATE OPLINE_VERSION="${PROJECT_VERSION}")
# The static zstd can go into a shared library only if its symbols are hidden.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core DESTINATION .)
  file(GLOB licence "${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE")
  install(FILES ${licence} RENAME nanobind DESTINATION share/doc/opline/licences)
  return()
endif()

# With build/python on PYTHONPATH, the package works from the build tree.
set(package "${PROJECT_BINARY_DIR}/python/opline")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS opline/*.py)
foreach(target IN LISTS modules ITEMS ../../bin ../../lib ../../libexec "${PROJECT_SOURCE_DIR}/include")
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK "${target}" "${package}/${name}" SYMBOLIC)
endforeach()
