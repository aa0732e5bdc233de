add_unit_tests(project)

# Each test_*.py builds generated projects, and runs them on the fake driver.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
get_filename_component(cuda_bin "${AOTP_NVCC}" DIRECTORY)
set(environment
  PYTHONDONTWRITEBYTECODE=1
  "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/lib"
  "AOTP_TOOL=$<TARGET_FILE:aoti-package>"
  "PATH=${cuda_bin}:$ENV{PATH}"
  "AOTP_BUILD=${PROJECT_BINARY_DIR}"
  "AOTP_CMAKE=${CMAKE_COMMAND}"
  "AOTP_CORPUS=${AOTP_CORPUS}"
  "AOTP_FAKE_DRIVER=$<TARGET_FILE_DIR:fake_driver>")
foreach(suite native samples firmware nvidia tool corpus)
  add_test(NAME project.${suite} COMMAND Python3::Interpreter -m unittest -v test_${suite}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(project.${suite} PROPERTIES ENVIRONMENT "${environment}"
    SKIP_REGULAR_EXPRESSION "\nOK \\(skipped")
endforeach()
