# The model has a dynamic batch where the corpus is at hand, and is the C example otherwise.
set(case "${AOTP_CORPUS}/mlp_dynamic")
if(NOT EXISTS "${case}")
  set(case "${PROJECT_SOURCE_DIR}/examples/c_package")
endif()
get_filename_component(name "${case}" NAME)
set(model "${CMAKE_CURRENT_BINARY_DIR}/${name}/build")

add_gpu_check(gpu.build_model "${case}" --until build --work "${CMAKE_CURRENT_BINARY_DIR}")
set_tests_properties(gpu.build_model PROPERTIES FIXTURES_SETUP gpu_model)

# The library exists only once the test above has run; the header is the same for any model.
add_model_header(model)
foreach(program budget endurance frames growing update)
  add_library(${program} OBJECT ${program}.c)
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE "AOTP_MODEL_HEADER=\"include/model.h\"")
  target_compile_options(${program} PRIVATE -fno-sanitize=all)
  target_include_directories(${program} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  target_include_directories(${program} SYSTEM PRIVATE "${AOTP_CUDA_INCLUDE}")
  add_test(NAME gpu.build_${program} COMMAND "${CMAKE_C_COMPILER}" $<TARGET_OBJECTS:${program}>
    -o ${program} -L "${model}" -lmodel -ldl -Xlinker -rpath -Xlinker "${model}")
  set_tests_properties(gpu.build_${program} PROPERTIES
    FIXTURES_REQUIRED gpu_model FIXTURES_SETUP gpu_program)
endforeach()

set(program "${CMAKE_CURRENT_BINARY_DIR}/endurance")
add_test(NAME gpu.endurance COMMAND "${program}" 1000 1000000)
add_test(NAME gpu.lost_context COMMAND "${program}" lose)
set_tests_properties(gpu.endurance gpu.lost_context PROPERTIES
  FIXTURES_REQUIRED gpu_program SKIP_RETURN_CODE 77 RUN_SERIAL ON)

add_test(NAME gpu.budget COMMAND "${CMAKE_CURRENT_BINARY_DIR}/budget")
add_test(NAME gpu.frames COMMAND "${CMAKE_CURRENT_BINARY_DIR}/frames" 300 300 1)
add_test(NAME gpu.growing COMMAND "${CMAKE_CURRENT_BINARY_DIR}/growing" 1 1000)
set_tests_properties(gpu.budget gpu.frames gpu.growing PROPERTIES
  FIXTURES_REQUIRED gpu_program SKIP_RETURN_CODE 77)

# A short round of the same calls, whose answers are all zeros here.
add_test(NAME gpu.endurance_on_the_fake_driver COMMAND "${program}" 50 500)
add_test(NAME gpu.budget_on_the_fake_driver COMMAND "${CMAKE_CURRENT_BINARY_DIR}/budget")
add_test(NAME gpu.growing_on_the_fake_driver COMMAND "${CMAKE_CURRENT_BINARY_DIR}/growing" 1 100)
set_tests_properties(gpu.endurance_on_the_fake_driver gpu.budget_on_the_fake_driver
  gpu.growing_on_the_fake_driver PROPERTIES FIXTURES_REQUIRED gpu_program
  ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_driver>;FAKE_CUDA_STRICT=1")
