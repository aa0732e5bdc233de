# The package of examples/c_package, with its weights and answers.
set(example "${PROJECT_SOURCE_DIR}/examples/c_package")
set(package "${PROJECT_BINARY_DIR}/examples/spiral")
file(GLOB files CONFIGURE_DEPENDS "${example}/package/*")
add_executable(c_example_train "${example}/train.c")
target_link_libraries(c_example_train PRIVATE m)
add_custom_command(OUTPUT "${package}/weights.bin"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${example}/package" "${package}"
  COMMAND c_example_train "${package}"
  DEPENDS c_example_train ${files}
  VERBATIM)
add_custom_target(c_example ALL DEPENDS "${package}/weights.bin")

add_command_tests(cpackage "AOTP_EXAMPLE=${package}")
