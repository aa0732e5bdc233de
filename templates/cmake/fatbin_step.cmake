# Run by the build for one module: gives its PTX each architecture's header, assembles it, and
# writes the fatbin as NAME.fatbin.c. The tools see only relative names, so that the bytes do not
# depend on the folder.
cmake_minimum_required(VERSION 3.22)

function(run what)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE log)
  if(NOT status EQUAL 0)
    message(NOTICE "${output}${log}")
    message(FATAL_ERROR "${what} with CUDA ${TOOLKIT_VERSION} (${status}); the cause is above.")
  endif()
  if(NOT log STREQUAL "")
    message(NOTICE "${log}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# The version stays as low as the code and the target allow, for the sake of older drivers.
function(write_ptx source architecture result)
  file(READ "${FOLDER}/${source}" text)
  if(NOT text MATCHES "^\\.version ([0-9.]+)\n\\.target sm_[0-9]+[af]?")
    message(FATAL_ERROR "${FOLDER}/${source} must start with its .version and .target lines.")
  endif()
  set(version ${CMAKE_MATCH_1})
  string(LENGTH "${CMAKE_MATCH_0}" header_bytes)
  string(SUBSTRING "${text}" ${header_bytes} -1 text)
  string(REGEX MATCH "^[0-9]+" number ${architecture})
  if(version VERSION_GREATER NEWEST_PTX OR number GREATER 90 OR number EQUAL 88)
    set(version ${NEWEST_PTX})
  elseif(version VERSION_LESS 8.0)
    set(version 8.0)
  endif()
  if(number LESS 90)
    string(REGEX REPLACE "\tgriddepcontrol\\.[a-z_]+; // From sm_90\n" "" text "${text}")
  endif()
  file(WRITE "${result}" ".version ${version}\n.target sm_${architecture}${text}")
endfunction()

if(IMAGES STREQUAL "") # A variant for an architecture that is not built.
  file(WRITE "${NAME}.fatbin.c"
    "__attribute__((visibility(\"hidden\"))) const unsigned char ${SYMBOL}[1] = {0};\n")
  return()
endif()

set(options "")
set(assembled "")
string(REPLACE "," ";" IMAGES "${IMAGES}")
foreach(image IN LISTS IMAGES) # The real ones come first.
  string(REPLACE ":" ";" image "${image}")
  list(POP_FRONT image kind architecture source)
  set(stem "${NAME}.sm_${architecture}")
  set(failure "Cannot assemble ${source} for sm_${architecture}")
  if(kind STREQUAL "cubin")
    file(COPY_FILE "${FOLDER}/${source}" "${stem}.cubin")
  elseif(NOT architecture IN_LIST assembled)
    write_ptx("${source}" ${architecture} "${stem}.ptx")
    if(kind STREQUAL "real")
      run("${failure}" "${PTXAS}" -arch=sm_${architecture} -o "${stem}.cubin" "${stem}.ptx")
    else() # fatbinary takes any text, so this is its only check before the target's driver.
      run("${failure}" "${PTXAS}" -arch=compute_${architecture} "${stem}.ptx")
    endif()
    list(APPEND assembled ${architecture})
  endif()
  if(kind STREQUAL "virtual")
    list(APPEND options "--image3=kind=ptx,sm=${architecture},file=${stem}.ptx")
  else()
    list(APPEND options "--image3=kind=elf,sm=${architecture},file=${stem}.cubin")
  endif()
endforeach()

# This mode is what older toolkits always use, and the only one that all CUDA 12 drivers read.
if(TOOLKIT_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND options --compress-mode=speed)
endif()
run("Cannot make ${NAME}.fatbin" "${FATBINARY}" -64 "--create=${NAME}.fatbin" ${options})

# Words compile faster than bytes, and have the alignment that the driver needs.
run("Cannot turn ${NAME}.fatbin into C" "${BIN2C}" --const --static --type longlong
  --name ${SYMBOL}_words "${NAME}.fatbin")
file(WRITE "${NAME}.fatbin.c" "${output}extern const unsigned char ${SYMBOL}[sizeof ${SYMBOL}_words]
    __attribute__((alias(\"${SYMBOL}_words\"), visibility(\"hidden\")));\n")
