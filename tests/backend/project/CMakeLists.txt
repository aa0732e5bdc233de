add_unit_tests(project)

# Each test_*.py builds generated projects, and runs them on the fake driver.
foreach(suite native settings samples firmware nvidia tool corpus)
  add_test(NAME project.${suite} COMMAND Python3::Interpreter -m unittest -v test_${suite}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(project.${suite} PROPERTIES ENVIRONMENT "${harness_environment}"
    SKIP_REGULAR_EXPRESSION "\nOK \\(skipped")
endforeach()
