# The package of examples/pytorch can only be exported on a GPU, so its program is just compiled.
add_model_header(classifier)
add_library(pytorch_example OBJECT "${PROJECT_SOURCE_DIR}/examples/pytorch/main.c")
target_include_directories(pytorch_example PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
