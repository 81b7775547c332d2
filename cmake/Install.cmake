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
foreach(package libboost-dev libbz2-1.0 libcli11-dev libdw-dev libflatbuffers-dev libfmt-dev liblzma5
                libminizip-dev libprotozero-dev libpugixml-dev libre2-dev libsimdjson-dev libutf8proc-dev
                libxxhash-dev libzstd-dev libzydis-dev node-d3 node-dagre-layout node-graphlibrary
                node-lodash rapidjson-dev zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES "${licence}" RENAME ${package} DESTINATION share/doc/opline/licences OPTIONAL)
endforeach()
install(FILES /usr/share/common-licenses/LGPL-3 /usr/share/common-licenses/GPL-3
        DESTINATION share/doc/opline/licences OPTIONAL)
install(TARGETS opline_cli DESTINATION bin)

if(NOT CMAKE_CROSSCOMPILING AND NOT OPLINE_SANITIZERS)
  add_custom_command(OUTPUT opline.1 opline.bash COMMAND opline_cli manual > opline.1
                     COMMAND opline_cli completion > opline.bash DEPENDS opline_cli)
  add_custom_target(opline_manual ALL DEPENDS opline.1 opline.bash)
  install(FILES "${PROJECT_BINARY_DIR}/opline.1" DESTINATION share/man/man1)
  install(FILES "${PROJECT_BINARY_DIR}/opline.bash" RENAME opline
          DESTINATION share/bash-completion/completions)
endif()
