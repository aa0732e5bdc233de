add_unit_tests(ir aten_fixture)
