add_command_tests(manifest)
