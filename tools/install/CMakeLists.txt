# Installs the tool with its manual and CMake package, and lets CPack make a .deb and a tarball.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/aoti-package")
file(RELATIVE_PATH bin_from_package
  "${CMAKE_INSTALL_FULL_DATADIR}/cmake/aoti-package" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file(aoti-package-config.cmake.in aoti-package-config.cmake @ONLY)
write_basic_package_version_file(aoti-package-config-version.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT) # A cross build uses the host's tool.
configure_file(aoti-package.1.in aoti-package.1 @ONLY)

install(TARGETS aoti-package)
install(FILES
  "${CMAKE_CURRENT_BINARY_DIR}/aoti-package-config.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/aoti-package-config-version.cmake" DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/aoti-package.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples" TYPE DOC
  PATTERN __pycache__ EXCLUDE REGEX "/resnet/(build|model)$" EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "aoti-package" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_FILE_NAME "aoti-package-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Reads a PyTorch AOTInductor package, or C with PTX, and writes a CMake project\nfor any list of NVIDIA GPUs.")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.22), gcc, make | ninja-build")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
