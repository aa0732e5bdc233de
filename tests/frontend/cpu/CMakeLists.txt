add_command_tests(cpu)
