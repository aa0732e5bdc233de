include(../cli/command_tests.cmake)
add_command_tests(import)
