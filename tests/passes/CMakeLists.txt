add_unit_tests(passes aten_fixture)
add_command_tests(passes)
