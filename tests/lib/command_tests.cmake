find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
get_filename_component(toolkit_programs "${AOTP_NVCC}" DIRECTORY)

# What tests/lib/harness.py reads.
set(harness_environment
  "PYTHONPATH=${CMAKE_CURRENT_LIST_DIR}"
  PYTHONDONTWRITEBYTECODE=1
  "PATH=${toolkit_programs}:$ENV{PATH}"
  "AOTP_BUILD=${PROJECT_BINARY_DIR}"
  "AOTP_TOOL=$<TARGET_FILE:aoti-package>"
  "AOTP_CORPUS=${AOTP_CORPUS}"
  "AOTP_CMAKE=${CMAKE_COMMAND}")

# add_command_tests(SUITE [VARIABLE=VALUE...]): each test_*.py of the calling folder runs the
# command as a user would, through the harness.
function(add_command_tests suite)
  set(environment ${harness_environment} ${ARGN}
    "AOTP_PTXAS=${toolkit_programs}/ptxas"
    "CC=${CMAKE_C_COMPILER}"
    "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script IN LISTS scripts)
    get_filename_component(name "${script}" NAME_WE)
    string(REGEX REPLACE "^test_" "${suite}." name "${name}")
    add_test(NAME ${name} COMMAND Python3::Interpreter "${script}")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
    if(suite MATCHES "^(cpu|operators|wrapper)$")
      set_tests_properties(${name} PROPERTIES FIXTURES_SETUP fuzz_seeds) # See keep_for_fuzzing.
    endif()
  endforeach()
endfunction()
