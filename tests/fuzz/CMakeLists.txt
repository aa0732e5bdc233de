# A libFuzzer target for each parser of our own. Without AOTP_FUZZ, each only replays its seeds.
# For a long run, in the sanitize preset and after `ctest -R fuzz` has made the seeds:
#   mkdir found && BUILD/tests/fuzz/fuzz_ptx -max_total_time=600 found BUILD/tests/fuzz/seeds/ptx
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_FLAGS MATCHES "-fsanitize=[a-z,]*address")
  set(can_fuzz ON)
endif()
option(AOTP_FUZZ "Build the fuzz targets with libFuzzer; needs Clang and ASan" ${can_fuzz})
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(seeds "${CMAKE_CURRENT_BINARY_DIR}/seeds")
get_filename_component(toolkit_programs "${AOTP_NVCC}" DIRECTORY)
add_test(NAME fuzz.seeds COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/make_seeds.py"
  "${seeds}" "${toolkit_programs}" "${CMAKE_C_COMPILER}")
set_tests_properties(fuzz.seeds PROPERTIES FIXTURES_SETUP fuzz_seeds
  ENVIRONMENT "${harness_environment}")

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  get_filename_component(target "${source}" NAME_WE)
  string(REGEX REPLACE "^fuzz_" "" name "${target}")
  add_executable(${target} "${source}" input.c)
  target_link_libraries(${target} PRIVATE compiler)
  set(folders "${seeds}/${name}")
  if(name STREQUAL "wrapper")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tested_wrappers")
    list(APPEND folders "${CMAKE_CURRENT_BINARY_DIR}/tested_wrappers")
  endif()
  if(AOTP_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name}
      COMMAND ${target} -seed=1 -runs=2000 -timeout=60 -verbosity=0 ${folders})
  else()
    target_sources(${target} PRIVATE replay.c)
    add_test(NAME fuzz.${name} COMMAND ${target} ${folders})
  endif()
  set_tests_properties(fuzz.${name} PROPERTIES FIXTURES_REQUIRED fuzz_seeds)
endforeach()
if(AOTP_FUZZ)
  target_compile_options(compiler PRIVATE -fsanitize=fuzzer-no-link)
endif()

set(runner "${PROJECT_SOURCE_DIR}/runtime/runner")
foreach(target fuzz_numpy fuzz_safetensors)
  target_sources(${target} PRIVATE "${runner}/tensor-file.c" "${runner}/host-tensor.c")
  target_compile_definitions(${target} PRIVATE "AOTP_MODEL_HEADER=\"runtime/aotp.h\"")
endforeach()
target_sources(fuzz_numpy PRIVATE
  "${runner}/numpy-file.c" "${runner}/zip-file.c" "${runner}/inflate.c")
target_sources(fuzz_weights_file PRIVATE
  "${PROJECT_SOURCE_DIR}/runtime/weights_file.c" "${PROJECT_SOURCE_DIR}/runtime/hash.c")
