add_library(examples_play MODULE play.c)
target_compile_options(examples_play PRIVATE -fno-sanitize=all)
target_link_options(examples_play PRIVATE -fno-sanitize=all)
target_link_libraries(examples_play PRIVATE fake_driver)

# add_example_test(NAME SCRIPT CLASS)
function(add_example_test name script class)
  add_test(NAME examples.${name}
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${class})
  set_tests_properties(examples.${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "${harness_environment};AOTP_PLAY=$<TARGET_FILE:examples_play>")
endfunction()

add_example_test(cxx test_languages.py Cxx)
add_example_test(device test_device.py Device)
add_example_test(rust test_languages.py Rust)

# Exporting examples/resnet takes PyTorch and a download, so here its program is only compiled.
pkg_check_modules(STB QUIET IMPORTED_TARGET stb)
if(NOT STB_FOUND)
  add_skipped_test(examples.resnet "stb_image is not installed")
  return()
endif()
add_model_header(resnet)
file(CONFIGURE OUTPUT include/labels.inc CONTENT "\"label\",\n")
add_library(resnet_example OBJECT "${PROJECT_SOURCE_DIR}/examples/resnet/main.c")
target_include_directories(resnet_example PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(resnet_example PRIVATE PkgConfig::STB)
