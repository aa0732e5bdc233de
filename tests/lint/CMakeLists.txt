add_command_tests(lint)
