add_unit_tests(torch)
