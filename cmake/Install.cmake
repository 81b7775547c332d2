# The directories are fixed, because programs find each other from their own place.
include(CMakePackageConfigHelpers)

install(TARGETS opline EXPORT opline LIBRARY DESTINATION lib)
install(DIRECTORY include/opline DESTINATION include)
install(EXPORT opline NAMESPACE opline:: FILE opline-config.cmake DESTINATION lib/cmake/opline)
write_basic_package_version_file(opline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/opline-config-version.cmake" DESTINATION lib/cmake/opline)
configure_file(cmake/opline.pc.in opline.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/opline.pc" DESTINATION lib/pkgconfig)

if(OPLINE_SDK_ONLY)
  return()
endif()

get_property(helpers GLOBAL PROPERTY OPLINE_HELPERS)
install(TARGETS ${helpers} DESTINATION libexec/opline)
install(FILES LICENSE NOTICE DESTINATION share/doc/opline)
# The texts that go with NOTICE, from the packages that the build took them from.
foreach(package libboost-math-dev libcli11-dev node-d3 node-dagre-layout node-graphlibrary node-lodash
                libflatbuffers-dev libfmt-dev libprotozero-dev
                libminizip-dev libpugixml-dev rapidjson-dev libre2-dev libsimdjson-dev libutf8proc-dev libxxhash-dev libzstd-dev
                libbz2-1.0 libdw-dev liblzma5 libzydis-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES "${licence}" RENAME ${package} DESTINATION share/doc/opline/licences OPTIONAL)
endforeach()

# The command takes along the libraries that a bare system lacks. For a wheel, auditwheel does that.
if(SKBUILD)
  install(TARGETS opline_cli DESTINATION bin)
else()
  set_target_properties(opline_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/opline")
  # Unlike RUNPATH, RPATH also serves the libraries that those need.
  target_link_options(opline_cli PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS opline_cli RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/opline
          PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|gcc_s|stdc\\+\\+|z|asan|ubsan)\\.")
endif()

if(NOT CMAKE_CROSSCOMPILING AND NOT OPLINE_SANITIZERS)
  add_custom_command(OUTPUT opline.1 opline.bash COMMAND opline_cli manual > opline.1
                     COMMAND opline_cli completion > opline.bash DEPENDS opline_cli)
  add_custom_target(opline_manual ALL DEPENDS opline.1 opline.bash)
  install(FILES "${PROJECT_BINARY_DIR}/opline.1" DESTINATION share/man/man1)
  install(FILES "${PROJECT_BINARY_DIR}/opline.bash" RENAME opline
          DESTINATION share/bash-completion/completions)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "opline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
include(CPack)
