add_unit_tests(plan)
