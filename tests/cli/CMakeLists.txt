add_command_tests(cli)
