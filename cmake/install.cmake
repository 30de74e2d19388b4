# Installs the headers, the shared library, a CMake package and a pkg-config file. The prefix can be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/safetile)

install(TARGETS safetile EXPORT safetile INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS safetile-info)
if(TARGET safetile-port)
  install(TARGETS safetile-port)
endif()
install(DIRECTORY include/safetile TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT safetile NAMESPACE safetile:: FILE safetile-targets.cmake DESTINATION ${package_folder})

write_basic_package_version_file(safetile-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/safetile-config.cmake ${PROJECT_BINARY_DIR}/safetile-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# Boost has no pkg-config file, so its folder is named here unless the compiler searches it anyway.
get_target_property(boost_folders Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM boost_folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} "")
list(TRANSFORM boost_folders PREPEND " -isystem ")
list(JOIN boost_folders "" pc_boost_flags)
configure_file(cmake/safetile.pc.in safetile.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/safetile.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
