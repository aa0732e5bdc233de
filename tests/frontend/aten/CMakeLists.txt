add_library(aten_fixture STATIC fixture.c)
target_link_libraries(aten_fixture PUBLIC compiler PkgConfig::CMOCKA)
add_unit_tests(aten aten_fixture)
