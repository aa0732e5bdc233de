# Names the characters in a folder's path that CMake or its generator would stumble on later.

function(aotp_check_folder role path marks)
  string(REGEX REPLACE "\\[[^][]*\\]" "" unpaired "${path}")
  if(unpaired MATCHES "[];[${marks}]")
    message(FATAL_ERROR "The path of the ${role} folder holds '${CMAKE_MATCH_0}', which CMake cannot "
      "build with: ${path}. Use another folder.")
  endif()
endfunction()

function(aotp_check_folders)
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(in_build "|")
    set(in_project "|")
    if(CMAKE_VERSION VERSION_LESS 3.30)
      string(APPEND in_build "#")
    endif()
  else()
    set(in_build "#")
    set(in_project "#:|")
  endif()
  aotp_check_folder(build "${CMAKE_CURRENT_BINARY_DIR}" "<>\"${in_build}")
  aotp_check_folder(project "${CMAKE_CURRENT_SOURCE_DIR}" ">${in_project}")
endfunction()
