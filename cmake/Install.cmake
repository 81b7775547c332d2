# The directories are fixed, because programs find each other from their own place.
include(CMakePackageConfigHelpers)

install(TARGETS opline EXPORT opline LIBRARY DESTINATION lib)
install(DIRECTORY include/opline DESTINATION include)
install(EXPORT opline NAMESPACE opline:: FILE opline-config.cmake DESTINATION lib/cmake/opline)
write_basic_package_version_file(opline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/opline-config-version.cmake" DESTINATION lib/cmake/opline)
configure_file(cmake/opline.pc.in opline.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/opline.pc" DESTINATION lib/pkgconfig)

if(NOT OPLINE_SDK_ONLY)
  set_target_properties(opline-onnxruntime opline-litert opline-llama opline-hooks
                        PROPERTIES INSTALL_RPATH "$ORIGIN/../../lib")
  install(TARGETS opline_cli DESTINATION bin)
  install(TARGETS opline-onnxruntime opline-litert opline-llama opline-hooks opline-preload DESTINATION libexec/opline)
endif()
