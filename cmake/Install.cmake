# The layout is fixed, because the program finds share/nlptrain relative to itself.

# An installed program loads libraries from its prefix's lib/, or else from where it was built.
# Otherwise CMake would pad the built one's run path with empty entries, which mean "./".
set_target_properties(nlptrain PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS nlptrain DESTINATION bin)
if(NLPTRAIN_RUNTIME_PREFIX)
  string(CONFIGURE [[
    set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "@PROJECT_SOURCE_DIR@/scripts/bundle/runtime"
      "$<TARGET_FILE:nlptrain>" "${prefix}" "@NLPTRAIN_RUNTIME_PREFIX@" "@NLPTRAIN_TORCH_DIR@")
    file(RPATH_SET FILE "${prefix}/bin/nlptrain" NEW_RPATH "$ORIGIN/../lib/nlptrain/lib")
  ]] copy_runtime @ONLY)
  install(CODE "${copy_runtime}")
endif()
install(FILES share/datasets.json ${PROJECT_BINARY_DIR}/share/nlptrain/config.schema.json
  DESTINATION share/nlptrain)
install(DIRECTORY configs DESTINATION share/nlptrain)
# Measuring scaling needs the checkout's benchmarks.
install(DIRECTORY scripts/slurm DESTINATION share/nlptrain/scripts USE_SOURCE_PERMISSIONS
  PATTERN scaling.sbatch EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man ${PROJECT_BINARY_DIR}/share/bash-completion
  DESTINATION share)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/nlptrain)
install(DIRECTORY docs DESTINATION share/doc/nlptrain)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME nlptrain-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
# The default would pack the checkout, with its builds and runs.
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
