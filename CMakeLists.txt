cmake_minimum_required(VERSION 3.22)
project(aoti-package VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Turns a compiled model into a C project that needs only libc and the GPU driver")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(AOTP_WERROR "Treat warnings as errors" OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${AOTP_WERROR}>:-Werror>)
add_compile_options(-ffp-contract=off) # Formulas must fold as a project would compute them.
include_directories("${PROJECT_SOURCE_DIR}")

if(SKBUILD)
  include(tools/install/wheel_requirements.cmake)
endif()
add_subdirectory(runtime)
add_subdirectory(compiler)
if(SKBUILD) # pip is building the wheel.
  include(tools/install/wheel.cmake)
  return()
endif()
add_subdirectory(tools/install)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT COMMAND aoti_package_add)
  function(aoti_package_add)
    message(FATAL_ERROR "aoti_package_add runs the tool while the build is configured, before a "
      "copy from FetchContent or add_subdirectory is built. Build and install aoti-package for the "
      "build host, and call find_package(aoti-package) instead.")
  endfunction()
endif()

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
