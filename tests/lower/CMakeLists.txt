add_library(lower_fixture STATIC fixture.c)
target_link_libraries(lower_fixture PUBLIC compiler PkgConfig::CMOCKA)
add_unit_tests(lower lower_fixture)
