# Installs a model's library with its header, CMake package and pkg-config file.
include(CMakePackageConfigHelpers)

function(aotp_install_cmake_package name libraries)
  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/${name}")
  set(stem "${PROJECT_BINARY_DIR}/${name}-install/${name}")
  if(BUILD_SHARED_LIBS) # Its users link no vendor library themselves.
    list(FILTER libraries INCLUDE REGEX "^cuda$")
  endif()
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/config.cmake.in" "${stem}Config.cmake" @ONLY)
  write_basic_package_version_file("${stem}ConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
  install(EXPORT ${name}Targets NAMESPACE ${name}:: DESTINATION "${folder}")
  install(FILES "${stem}Config.cmake" "${stem}ConfigVersion.cmake"
    "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/nvidia.cmake" DESTINATION "${folder}")
endfunction()

# Paths start from the file's own folder, so it holds under DESTDIR, --prefix and a sysroot.
function(aotp_install_pkg_config name libraries)
  file(RELATIVE_PATH includedir "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  string(REPLACE " " "\\ " includedir "${includedir}")
  list(TRANSFORM libraries PREPEND -l)
  list(APPEND libraries -lm -ldl -pthread)
  list(JOIN libraries " " needed)
  if(BUILD_SHARED_LIBS)
    set(public "")
    set(private " ${needed}")
  else()
    set(public " ${needed}")
    set(private "")
  endif()
  set(file "${PROJECT_BINARY_DIR}/${name}-install/${name}.pc")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/model.pc.in" "${file}" @ONLY)
  install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# `libraries` are those of NVIDIA that it links.
function(aotp_install_library name libraries)
  install(TARGETS ${name}-library EXPORT ${name}Targets
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES "include/${name}.h" TYPE INCLUDE)
  install(FILES "include/${name}.hpp" TYPE INCLUDE OPTIONAL)
  if(EXISTS "${PROJECT_SOURCE_DIR}/include/${name}-package")
    install(DIRECTORY "include/${name}-package" TYPE INCLUDE)
  endif()
  aotp_install_cmake_package(${name} "${libraries}")
  aotp_install_pkg_config(${name} "${libraries}")
endfunction()
