set(runner "${PROJECT_SOURCE_DIR}/runtime/runner")

add_executable(test_runner_tensors test_tensors.c
  "${runner}/compare.c" "${runner}/host-tensor.c" "${runner}/tensor-file.c")
target_compile_definitions(test_runner_tensors PRIVATE "AOTP_MODEL_HEADER=\"runtime/aotp.h\"")
target_link_libraries(test_runner_tensors PRIVATE runtime PkgConfig::CMOCKA m)
add_test(NAME runner.tensors COMMAND test_runner_tensors)

# The runner itself, on the toy model behind the real header and entry points.
set(NAME toy)
add_model_header(toy)
configure_file("${PROJECT_SOURCE_DIR}/templates/model/api.c.in" api.c @ONLY)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/api.c" PROPERTIES
  COMPILE_DEFINITIONS "aotp_model=toy_model;aotp_instance=toy_instance")
file(GLOB sources CONFIGURE_DEPENDS "${runner}/*.c")
find_package(Threads REQUIRED)
add_executable(toy-run ${sources} toy_variants.c "${CMAKE_CURRENT_BINARY_DIR}/api.c")
target_include_directories(toy-run PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(toy-run PRIVATE
  AOTP_MODEL_PREFIX=toy_ "AOTP_MODEL_HEADER=\"include/toy.h\"")
target_link_libraries(toy-run PRIVATE toy Threads::Threads m)
target_link_options(toy-run PRIVATE LINKER:--wrap=clock_gettime)

set(script "${CMAKE_CURRENT_SOURCE_DIR}/test_command.py")
add_test(NAME runner.command COMMAND Python3::Interpreter "${script}" $<TARGET_FILE:toy-run> Runner)
add_test(NAME runner.numpy
  COMMAND Python3::Interpreter "${script}" $<TARGET_FILE:toy-run> NumPyFiles)
set_tests_properties(runner.numpy PROPERTIES SKIP_REGULAR_EXPRESSION "\nOK \\(skipped"
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/.tools/python:$ENV{PYTHONPATH}")
