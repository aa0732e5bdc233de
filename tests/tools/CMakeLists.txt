set(AOTP_TORCH_PYTHON "${Python3_EXECUTABLE}" CACHE FILEPATH
  "A Python with PyTorch, cloudpickle and safetensors; the tests that need one are skipped without")
execute_process(COMMAND "${AOTP_TORCH_PYTHON}" -c "import sys, importlib.util as u
sys.exit(not all(map(u.find_spec, ['torch', 'triton', 'cloudpickle', 'safetensors'])))"
  RESULT_VARIABLE lacks_torch OUTPUT_QUIET ERROR_QUIET)
set(no_torch "AOTP_TORCH_PYTHON has no PyTorch for CUDA, cloudpickle or safetensors")

# add_package_test(NAME PYTHON): python/test_NAME.py, on the package as it is in the source tree.
function(add_package_test name python)
  add_test(NAME pip.${name} COMMAND "${python}" "${CMAKE_CURRENT_SOURCE_DIR}/python/test_${name}.py")
  set_tests_properties(pip.${name} PROPERTIES TIMEOUT 1500
    ENVIRONMENT "${harness_environment};AOTI_PACKAGE_TOOL=$<TARGET_FILE:aoti-package>"
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tools/python")
endfunction()

add_package_test(tool "${Python3_EXECUTABLE}")
foreach(name comparing examples export generation models)
  if(lacks_torch)
    add_skipped_test(pip.${name} "${no_torch}")
  else()
    add_package_test(${name} "${AOTP_TORCH_PYTHON}")
  endif()
endforeach()

# Each compares one family of built-in kernels with PyTorch, and is skipped where there is no GPU.
file(GLOB sweeps CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tools/sweep/*.py")
list(FILTER sweeps EXCLUDE REGEX "/(harness|wrapper)\\.py$")
foreach(script IN LISTS sweeps)
  get_filename_component(name "${script}" NAME_WE)
  if(lacks_torch)
    add_skipped_test(sweep.${name} "${no_torch}")
  else()
    add_test(NAME sweep.${name} COMMAND "${AOTP_TORCH_PYTHON}" -B "${script}"
      --tool $<TARGET_FILE:aoti-package>)
    set_tests_properties(sweep.${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu
      ENVIRONMENT "${harness_environment}")
  endif()
endforeach()

# add_conformance_test(NAME PYTHON): conformance/test_NAME.py, on the modules of tools/conformance.
function(add_conformance_test name python)
  add_test(NAME conformance.${name}
    COMMAND "${python}" -B "${CMAKE_CURRENT_SOURCE_DIR}/conformance/test_${name}.py")
  set_tests_properties(conformance.${name} PROPERTIES ENVIRONMENT "${harness_environment}"
    SKIP_RETURN_CODE 77
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tools/conformance")
endfunction()

add_conformance_test(stages "${Python3_EXECUTABLE}")
foreach(name comparing operators)
  if(lacks_torch)
    add_skipped_test(conformance.${name} "${no_torch}")
  else()
    add_conformance_test(${name} "${AOTP_TORCH_PYTHON}")
  endif()
endforeach()

add_test(NAME tools.random_checks
  COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/test_random_checks.py")
