# A stand-in for libcuda.so.1, alone in its folder: put $<TARGET_FILE_DIR:fake_driver> on a
# program's LD_LIBRARY_PATH, or link a test to it. It is never sanitized, so any program can load it.
find_package(Threads REQUIRED)
add_library(fake_driver SHARED control.c device.c graph.c image.c memory.c module.c steps.c stream.c
  tensor_map.c)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
target_compile_definitions(fake_driver PRIVATE _GNU_SOURCE)
# ThreadSanitizer ignores calls made from this library, and a tail call would not seem to be one.
target_compile_options(fake_driver PRIVATE -fno-sanitize=all -fno-optimize-sibling-calls)
target_link_options(fake_driver PRIVATE -fno-sanitize=all)
target_link_libraries(fake_driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(test_fake_driver test_fake_driver.c)
target_link_libraries(test_fake_driver PRIVATE fake_driver PkgConfig::CMOCKA)
add_test(NAME fake_driver.strictness COMMAND test_fake_driver)

# Compiling it is the test.
get_filename_component(toolkit "${AOTP_NVCC}" DIRECTORY)
find_path(AOTP_CUDA_INCLUDE cuda.h HINTS "${toolkit}/../include" REQUIRED)
add_library(driver_layouts OBJECT driver_layouts.c)
target_include_directories(driver_layouts SYSTEM PRIVATE "${AOTP_CUDA_INCLUDE}")
