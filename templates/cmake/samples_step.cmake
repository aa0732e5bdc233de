# What ctest runs for samples.cmake. With `notes`, it prints why tests in that folder were skipped.
# Otherwise it runs one model's samples, or leaves the reason why it cannot in the file `note`.
cmake_minimum_required(VERSION 3.22...4.0)

if(DEFINED notes)
  file(GLOB files "${notes}/*.samples.skipped")
  foreach(file IN LISTS files)
    file(READ "${file}" why)
    file(REMOVE "${file}")
    cmake_path(GET file STEM LAST_ONLY test)
    message("${test} was skipped: ${why}")
  endforeach()
  return()
endif()

file(REMOVE "${note}")
if(NOT why AND NOT top_level AND NOT EXISTS "${runner}") # As under EXCLUDE_FROM_ALL.
  set(why "the enclosing project has not built ${runner}")
endif()
if(NOT why)
  separate_arguments(arguments UNIX_COMMAND "${arguments}")
  execute_process(COMMAND ${emulator} "${runner}" --skip-without-gpu ${arguments}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  string(STRIP "${output}" output)
  # A package that calls the driver itself cannot even start without it.
  if(status EQUAL 77 OR (status EQUAL 127 AND output MATCHES "libcuda\\.so\\.1: cannot open"))
    set(why "${output}")
  endif()
endif()

if(why)
  file(WRITE "${note}" "${why}")
  message("Skipped: ${why}")
else()
  message("Ran ${runner}\n${output}")
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "The samples failed (${status}).")
  endif()
endif()
