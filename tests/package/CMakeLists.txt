add_executable(package_probe probe.c)
target_link_libraries(package_probe PRIVATE compiler)
add_command_tests(package "AOTP_PROBE=$<TARGET_FILE:package_probe>")
