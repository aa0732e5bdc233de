find_package(Python3 COMPONENTS Interpreter Development.Module)
if(NOT Python3_Development.Module_FOUND)
  add_skipped_test(python.wheel "needs Python's headers")
  return()
endif()

# The wheels are built by pip. This gives the same sources our warnings, and clang-tidy its flags.
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/runtime/python/extension/*.c")
add_library(python_extension OBJECT ${sources} package/steps.c)
target_include_directories(python_extension SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
target_compile_definitions(python_extension PRIVATE Py_LIMITED_API=0x030A0000 "AOTP_MODULE=\"probe\"")

add_library(python_play MODULE play.c)
target_compile_definitions(python_play PRIVATE _GNU_SOURCE)
target_compile_options(python_play PRIVATE -fno-sanitize=all)
target_link_options(python_play PRIVATE -fno-sanitize=all)
target_link_libraries(python_play PRIVATE fake_driver)

set(python_path
  "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/lib:${PROJECT_SOURCE_DIR}/.tools/python:$ENV{PYTHONPATH}")
execute_process(COMMAND "${CMAKE_COMMAND}" -E env "${python_path}" "${Python3_EXECUTABLE}"
  -c "import numpy, pip, scikit_build_core" RESULT_VARIABLE missing ERROR_QUIET)
if(missing)
  add_skipped_test(python.wheel "needs pip, NumPy 2 and scikit-build-core")
  return()
endif()

set(environment ${harness_environment}
  "${python_path}"
  "AOTP_WORK=${CMAKE_CURRENT_BINARY_DIR}/work"
  "AOTP_PLAY=$<TARGET_FILE:python_play>")

# add_python_test(NAME "UNITTEST NAMES" [SETTING...])
function(add_python_test name tests)
  add_test(NAME python.${name} COMMAND Python3::Interpreter -m unittest -v ${tests}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${environment};${ARGN}"
    SKIP_REGULAR_EXPRESSION "\nOK \\(skipped|SkipTest: " TIMEOUT 900)
endfunction()

add_python_test(wheel test_wheel.Wheel)
add_python_test(corpus test_wheel.Corpus)
add_python_test(calls "test_calls;test_members;test_results;test_numpy"
  "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_driver>")
add_python_test(gpu "test_gpu;test_gpu_order")
set_tests_properties(python.wheel PROPERTIES FIXTURES_SETUP python_probe)
set_tests_properties(python.calls python.corpus PROPERTIES FIXTURES_REQUIRED python_probe)
