find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(AOTP_CORPUS "${PROJECT_SOURCE_DIR}/../shared/corpus" CACHE PATH
  "Real packages with their answers; the tests that need them are skipped without")

# add_unit_tests(STAGE): each test_*.c of the calling folder is a cmocka program.
function(add_unit_tests stage)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    string(REGEX REPLACE "^test_" "" name "${name}")
    add_executable(test_${stage}_${name} "${source}")
    target_link_libraries(test_${stage}_${name} PRIVATE compiler PkgConfig::CMOCKA ${ARGN})
    add_test(NAME ${stage}.${name} COMMAND test_${stage}_${name}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
