find_package(PkgConfig REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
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

# add_skipped_test(NAME WHY): stands for a test that cannot run here, so that ctest lists it.
function(add_skipped_test name why)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${why}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

# add_gpu_check(NAME ARGUMENT...): tools/gpu_check.py, with the tool just built.
function(add_gpu_check name)
  add_test(NAME ${name} COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/gpu_check.py"
    --tool $<TARGET_FILE:aoti-package> ${ARGN})
endfunction()

# add_model_header(NAME): include/NAME.h in the calling build folder, as a project would have it.
function(add_model_header NAME)
  set(TYPES "#include \"runtime/aotp.h\"")
  configure_file("${PROJECT_SOURCE_DIR}/templates/model/model.h.in" include/${NAME}.h @ONLY)
endfunction()

include(lib/command_tests.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
list(REMOVE_ITEM suites "${CMAKE_CURRENT_SOURCE_DIR}/ptx/project/CMakeLists.txt") # A test's input.
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
