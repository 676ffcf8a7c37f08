include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opticl)
file(RELATIVE_PATH libraries_from_programs /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(opticl-cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_programs})
set_target_properties(opticl opticl-io opticl-job ${opticl_modules} PROPERTIES INSTALL_RPATH $ORIGIN)
# Any minor release before 1.0 may change the binary interface. The modules are opened by name, and need no number.
set_target_properties(opticl opticl-io opticl-job PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(opticl-io PROPERTIES EXPORT_NAME io)
set_target_properties(opticl-job PROPERTIES EXPORT_NAME job)

if(SKBUILD)
  set(links NAMELINK_SKIP) # a wheel would hold each link as another copy
endif()
install(TARGETS opticl opticl-io opticl-job EXPORT opticl LIBRARY ${links} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS opticl-cli ${opticl_modules})
install(DIRECTORY include/opticl TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/opticl)
install(FILES tools/opticl.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME opticl)

install(EXPORT opticl NAMESPACE opticl:: FILE Targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(opticlConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/opticlConfig.cmake cmake/Embed.cmake ${PROJECT_BINARY_DIR}/opticlConfigVersion.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The opticl developers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  include(CPack)
endif()
