# Real packages from PyTorch. Their answers are checked on a GPU, by tools/gpu_check.py.
if(NOT EXISTS "${AOTP_CORPUS}/pointwise/model.pt2")
  add_skipped_test(corpus "AOTP_CORPUS names no corpus")
  return()
endif()

add_gpu_check(corpus.package_all "${AOTP_CORPUS}" --until package)

# Between them: state, aliased outputs, values read back, library calls, two models, foreign C.
foreach(case stateful layouts branch selection two_models triton_aot)
  add_gpu_check(corpus.run_${case} "${AOTP_CORPUS}/${case}"
    --fake-driver $<TARGET_FILE_DIR:fake_driver> -DCMAKE_BUILD_TYPE=Debug
    "-DAOTP_cuda_LIBRARY=$<TARGET_FILE:fake_driver>") # NVIDIA's wheels have no stub to link to.
endforeach()

if(EXISTS "${AOTP_CORPUS}/field")
  add_gpu_check(corpus.package_signals "${AOTP_CORPUS}/field" --until package
    --only ddpm_step,diffusion_policy,keyword_spotter,special_functions,vocos_istft)
  foreach(case custom_operator multinomial ssdlite_anchors triton_tma)
    add_gpu_check(corpus.run_${case} "${AOTP_CORPUS}/field/${case}"
      --fake-driver $<TARGET_FILE_DIR:fake_driver> -DCMAKE_BUILD_TYPE=Debug)
  endforeach()
endif()

function(add_refusal case cause)
  add_test(NAME corpus.refuse_${case}
    COMMAND aoti-package "${AOTP_CORPUS}/${case}/model.pt2" -o "${case}")
  set_tests_properties(corpus.refuse_${case} PROPERTIES PASS_REGULAR_EXPRESSION "${cause}")
endfunction()
add_refusal(missing_kernel "no PTX, cubin or fatbin for the kernel.*use_runtime_constant_folding")
add_refusal(custom_op "custom operator")
add_refusal(not_compiled "aoti_compile_and_package")
