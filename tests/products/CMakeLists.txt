# The lowerings, and the host side of their calls on a runtime that only notes what they launch.
add_unit_tests(products lower_fixture)

set(operations convolution matmul tiles)
list(TRANSFORM operations REPLACE ".+" "${PROJECT_SOURCE_DIR}/runtime/ops/\\0.c")
add_executable(test_products_launches launches.c ${operations})
target_link_libraries(test_products_launches PRIVATE PkgConfig::CMOCKA)
add_test(NAME products.launches COMMAND test_products_launches)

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
