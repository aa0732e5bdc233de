# The host side of the library calls, on a runtime that only notes what they launch.
set(operations attention complex_math copy embedding_bag pool scatter sort walk)
list(TRANSFORM operations REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/ops/\\0.c")
add_executable(test_launches test_launches.c ${operations} "${PROJECT_SOURCE_DIR}/runtime/dtype.c")
target_link_libraries(test_launches PRIVATE PkgConfig::CMOCKA)
add_test(NAME launches COMMAND test_launches)
