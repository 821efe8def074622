# The libraries, the headers, and the CMake and pkg-config packages. No file names the prefix, so an
# installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS gemmex gemmex_static EXPORT gemmex INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/gemmex TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/gemmex)

# The targets depend on no other package, so their export is the whole configuration.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gemmex)
install(EXPORT gemmex NAMESPACE gemmex:: FILE gemmexConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(gemmexConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gemmexConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_link_flags " " private_libraries)
configure_file(cmake/gemmex.pc.in gemmex.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmex.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET gemmex_command)
  file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET gemmex_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libraries_from_command})
  install(TARGETS gemmex_command)
endif()

if(is_top_level) # a build has one CPack configuration, and that is the parent's
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME gemmex-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
