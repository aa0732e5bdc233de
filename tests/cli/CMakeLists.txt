include(command_tests.cmake)
add_command_tests(cli)
