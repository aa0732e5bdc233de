# What was written against a release, or by it, works with this code; see docs/compatibility.md.
add_command_tests(compat)
