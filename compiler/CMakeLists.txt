find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libarchive jansson libelf liblz4 libzstd nettle zlib)

include(embed.cmake)
embed_files("${CMAKE_CURRENT_BINARY_DIR}/embedded_files.c")

# Every stage, so that tests and fuzzers can call them in-process.
file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c)
add_library(compiler STATIC ${sources} "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.c")
add_dependencies(compiler kernels)
target_compile_definitions(compiler PUBLIC _GNU_SOURCE "AOTP_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(compiler PUBLIC runtime PkgConfig::LIBRARIES m)

add_executable(aoti-package main.c)
target_link_libraries(aoti-package PRIVATE compiler)
set_target_properties(aoti-package PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
