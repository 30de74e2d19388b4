# `cpack` packs what `cmake --install` installs: a .tar.gz, or with -G DEB a package for this Debian or Ubuntu.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME safetile-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The safetile project")
set(CPACK_PACKAGE_CONTACT "The safetile project")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The headers include Boost's, the porter reads Clang's, and LLVM is opened at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74)")
if(TARGET safetile-port)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libclang-common-22-dev")
endif()
if(TARGET safetile_cpu)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libllvm22)
endif()
include(CPack)
