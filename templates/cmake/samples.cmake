# Checks a model against its samples: by ctest, and by a script on a device with no CMake.
# These functions read `name` and the `model_` arguments of aotp_add_model.

function(aotp_add_samples_test folder arguments)
  set(step "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/samples_step.cmake")
  set(runner "")
  set(why "")
  if(NOT TARGET ${name}-run)
    set(why "AOTP_BUILD_RUNNER is off")
  elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    set(why "this is a cross build, so install the component self-test and run it on the device")
  else()
    set(runner "$<TARGET_FILE:${name}-run>")
    get_target_property(emulator ${name}-run CROSSCOMPILING_EMULATOR)
  endif()
  if(NOT CMAKE_CROSSCOMPILING OR NOT emulator)
    set(emulator "")
  endif()
  add_test(NAME ${name}.samples WORKING_DIRECTORY "${folder}"
    COMMAND "${CMAKE_COMMAND}" "-Dwhy=${why}" "-Drunner=${runner}" "-Demulator=${emulator}"
      "-Darguments=${arguments}" "-Dtop_level=${PROJECT_IS_TOP_LEVEL}"
      "-Dnote=${PROJECT_BINARY_DIR}/${name}.samples.skipped" -P "${step}")
  set_tests_properties(${name}.samples PROPERTIES SKIP_REGULAR_EXPRESSION "^Skipped: ")

  # ctest shows no output of a skipped test, so the reasons are printed when it ends.
  if(PROJECT_IS_TOP_LEVEL)
    file(CONFIGURE OUTPUT CTestCustom.cmake @ONLY CONTENT [=[
set(CTEST_CUSTOM_POST_TEST [["@CMAKE_COMMAND@" "-Dnotes=@PROJECT_BINARY_DIR@" -P "@step@"]])
]=])
  endif()
endfunction()

# The component holds all that the script needs, so it may be installed alone.
function(aotp_install_self_test folder arguments)
  set(component COMPONENT self-test EXCLUDE_FROM_ALL)
  set(data "${CMAKE_INSTALL_DATADIR}/${name}")
  file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  file(RELATIVE_PATH to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/${name}")
  set(weights "")
  if(model_WEIGHTS STREQUAL "FILE")
    set(weights " --weights \"$data/${name}.weights\"")
    install(FILES "models/${name}/${name}.weights" DESTINATION "${data}" ${component})
  endif()
  string(REGEX REPLACE "[0-9a-z.]+\\.safetensors" "\"$data/samples/\\0\"" arguments "${arguments}")
  set(script "${PROJECT_BINARY_DIR}/${name}-install/${name}-test")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/self-test.sh.in" "${script}" @ONLY)
  install(PROGRAMS "${script}" TYPE BIN ${component})
  install(DIRECTORY "${folder}" DESTINATION "${data}" ${component})
  install(TARGETS ${name}-run RUNTIME ${component})
  if(BUILD_SHARED_LIBS)
    install(TARGETS ${name}-library LIBRARY ${component} NAMELINK_SKIP)
  endif()
endfunction()

function(aotp_add_samples)
  set(folder "${PROJECT_SOURCE_DIR}/models/${name}/samples")
  list(JOIN model_SAMPLES " " arguments)
  aotp_add_samples_test("${folder}" "${arguments}")
  if(TARGET ${name}-run)
    list(JOIN model_SAMPLES " \\\n  " lines)
    aotp_install_self_test("${folder}" "${lines}")
  endif()
endfunction()
