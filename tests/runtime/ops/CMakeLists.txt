# The host side of the ops, on a runtime that only notes what they launch.
set(operations complex_math copy elementwise embedding_bag fft nms pool random scan scatter sort
  iterator)
list(TRANSFORM operations REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/ops/\\0.c")
add_executable(test_launches test_launches.c ${operations} "${PROJECT_SOURCE_DIR}/runtime/dtype.c")
target_link_libraries(test_launches PRIVATE PkgConfig::CMOCKA)
add_test(NAME ops.launches COMMAND test_launches)

set(operations convolution matmul gemm hopper_gemm)
list(TRANSFORM operations REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/ops/\\0.c")
add_executable(test_ops_gemm test_gemm.c ${operations} "${PROJECT_SOURCE_DIR}/runtime/dtype.c"
  "${PROJECT_SOURCE_DIR}/runtime/hash.c")
target_link_libraries(test_ops_gemm PRIVATE PkgConfig::CMOCKA)
add_test(NAME ops.gemm COMMAND test_ops_gemm)

add_executable(test_ops_attention test_attention.c "${PROJECT_SOURCE_DIR}/runtime/ops/attention.c"
  "${PROJECT_SOURCE_DIR}/runtime/dtype.c")
target_link_libraries(test_ops_attention PRIVATE PkgConfig::CMOCKA)
add_test(NAME ops.attention COMMAND test_ops_attention)

set(streamed matvec quantised_matmul streaming)
list(TRANSFORM streamed REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/ops/\\0.c")
add_executable(test_ops_matvec test_matvec.c ${streamed})
target_link_libraries(test_ops_matvec PRIVATE PkgConfig::CMOCKA)
add_test(NAME ops.matvec COMMAND test_ops_matvec)

add_executable(test_ops_teams test_teams.c "${PROJECT_SOURCE_DIR}/runtime/ops/linalg.c"
  "${PROJECT_SOURCE_DIR}/runtime/ops/teams.c" "${PROJECT_SOURCE_DIR}/runtime/dtype.c")
target_link_libraries(test_ops_teams PRIVATE PkgConfig::CMOCKA)
add_test(NAME ops.teams COMMAND test_ops_teams)

# The vendor paths run only on a GPU. Where their headers are at hand, they are at least compiled.
get_filename_component(toolkit "${AOTP_NVCC}/../.." ABSOLUTE)
if(EXISTS "${toolkit}/include/cublasLt.h" AND EXISTS "${toolkit}/include/cudnn.h")
  add_library(vendor_paths OBJECT ${operations} "${PROJECT_SOURCE_DIR}/runtime/ops/vendor_matmul.c"
    "${PROJECT_SOURCE_DIR}/runtime/ops/vendor_convolution.c")
  target_compile_definitions(vendor_paths PRIVATE AOTP_USE_CUBLAS AOTP_USE_CUDNN)
  target_include_directories(vendor_paths SYSTEM PRIVATE "${toolkit}/include")
else()
  message(STATUS "No cuBLAS and cuDNN headers in ${toolkit}: the vendor paths are not compiled")
endif()
