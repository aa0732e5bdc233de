# Runs at install time. Copies the libraries that `tool` needs beyond the C and C++ runtimes, and the
# licence of each of them and of `also_inside`, as the system's package manager has them.
cmake_policy(VERSION 3.22)
set(root "${CMAKE_INSTALL_PREFIX}/aoti_package")

# Sets `result` to the files that state the licence of the system's `library`.
function(find_licences result library)
  file(REAL_PATH "${library}" library)
  get_filename_component(name "${library}" NAME)
  execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^: ]+" owner "${owner}")
  set(files "/usr/share/doc/${owner}/copyright")
  if(EXISTS "${files}")
    file(READ "${files}" text) # Debian refers to the common licences instead of repeating them.
    string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" common "${text}")
    list(APPEND files ${common})
  else()
    execute_process(COMMAND rpm --query --licensefiles --file "${library}"
      OUTPUT_VARIABLE text ERROR_QUIET)
    string(REGEX MATCHALL "/usr/share/[^\n]+" files "${text}")
  endif()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

function(copy_licences library)
  find_licences(files "${library}")
  if(NOT files)
    message(WARNING "No licence was found for ${library}. Add it before you pass the wheel on.")
  endif()
  get_filename_component(folder "${library}" NAME_WE)
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME)
    if(file MATCHES "common-licenses")
      set(folder common-licenses)
    endif()
    if(EXISTS "${file}")
      file(MAKE_DIRECTORY "${root}/licenses/${folder}")
      file(COPY_FILE "${file}" "${root}/licenses/${folder}/${name}")
    endif()
  endforeach()
endfunction()

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${tool}" RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
file(MAKE_DIRECTORY "${root}/lib")
foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  file(COPY_FILE "${library}" "${root}/lib/${name}") # A wheel cannot hold a link.
endforeach()
foreach(library IN LISTS libraries also_inside)
  copy_licences("${library}")
endforeach()
