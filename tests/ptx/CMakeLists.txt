set(AOTP_OLD_CUDA "" CACHE PATH "A CUDA 12 toolkit; the tests that need one are skipped without")
file(REAL_PATH "${AOTP_NVCC}" cuda)
cmake_path(GET cuda PARENT_PATH cuda)
cmake_path(GET cuda PARENT_PATH cuda)

add_library(ptx_fixture STATIC fixture.c forms.c)
target_link_libraries(ptx_fixture PUBLIC compiler PkgConfig::CMOCKA)
add_unit_tests(ptx ptx_fixture)
target_compile_definitions(test_ptx_assembler PRIVATE "PTXAS=\"${cuda}/bin/ptxas\""
  "OLD_CUDA=\"${AOTP_OLD_CUDA}\"" "WORK_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")

add_executable(ptx_same_bits same_bits.c forms.c)
target_link_libraries(ptx_same_bits PRIVATE compiler)
add_test(NAME ptx.same_bits COMMAND ptx_same_bits)
set_tests_properties(ptx.same_bits PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)

add_executable(ptx_write_kernels write_kernels.c)
target_link_libraries(ptx_write_kernels PRIVATE ptx_fixture)
foreach(case images refusals hopper variant bad_ptx cubin rebuilds old_toolkit)
  add_test(NAME ptx.fatbins.${case} COMMAND "${CMAKE_COMMAND}" -DCASE=${case}
    "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${case}" "-DTEMPLATES=${PROJECT_SOURCE_DIR}/templates"
    "-DWRITE_KERNELS=$<TARGET_FILE:ptx_write_kernels>" "-DGENERATOR=${CMAKE_GENERATOR}"
    "-DCUDA=${cuda}" "-DOLD_CUDA=${AOTP_OLD_CUDA}" -P "${CMAKE_CURRENT_SOURCE_DIR}/fatbins.cmake")
endforeach()
set_tests_properties(ptx.fatbins.old_toolkit PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
