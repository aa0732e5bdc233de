add_unit_tests(wrapper)
add_command_tests(wrapper)
