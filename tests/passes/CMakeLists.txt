add_unit_tests(passes)
