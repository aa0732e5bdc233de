add_unit_tests(ir)
