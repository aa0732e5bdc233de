# Finds NVIDIA's ptxas, fatbinary and bin2c. They run on the build host, so a cross build looks
# outside its sysroot, and they need no host compiler.

# Where pip puts NVIDIA's wheels: in the active environment, or beside a CMake from pip.
function(aotp_find_wheels result)
  set(patterns "${CMAKE_ROOT}/../../../../nvidia/cu[0-9]*")
  foreach(environment VIRTUAL_ENV CONDA_PREFIX)
    if(DEFINED ENV{${environment}})
      list(APPEND patterns "$ENV{${environment}}/lib/python3*/site-packages/nvidia/cu[0-9]*")
    endif()
  endforeach()
  file(GLOB folders ${patterns})
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

function(aotp_find_tool variable name)
  aotp_find_wheels(wheels)
  find_program(${variable} ${name} NO_CMAKE_FIND_ROOT_PATH HINTS ${ARGN}
    PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda ${wheels} PATH_SUFFIXES bin
    DOC "The build host's ${name}, from the CUDA toolkit")
  if(NOT ${variable})
    message(FATAL_ERROR "NVIDIA's ${name} was not found. Put the bin folder of a CUDA toolkit (12 "
      "or newer) on PATH, or set CUDAToolkit_ROOT to the toolkit or ${variable} to the program. "
      "`pip install nvidia-cuda-nvcc`, in an active virtual environment, is enough too.")
  endif()
  # A bare name is allowed, but the build depends on the file.
  get_filename_component(program "${${variable}}" PROGRAM)
  if(NOT EXISTS "${program}" OR IS_DIRECTORY "${program}")
    message(FATAL_ERROR "${variable} is '${${variable}}', which is not a program. Set it to the "
      "build host's ${name}.")
  endif()
  set(${name} "${program}" PARENT_SCOPE)
endfunction()

# Sets ptxas, fatbinary, bin2c, toolkit_root, toolkit_version ("12.6"), toolkit_ptx_version ("8.5")
# and toolkit_architectures ("80;90;90a"). Writes a small file in FOLDER.
function(aotp_find_toolkit folder)
  set(hints ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} ${CUDA_TOOLKIT_ROOT_DIR})
  if(IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}")
    get_filename_component(beside_nvcc "${CMAKE_CUDA_COMPILER}" DIRECTORY)
    list(APPEND hints "${beside_nvcc}")
  endif()
  aotp_find_tool(AOTP_PTXAS ptxas ${hints})
  file(REAL_PATH "${ptxas}" bin)
  get_filename_component(bin "${bin}" DIRECTORY)
  get_filename_component(toolkit_root "${bin}" DIRECTORY)
  aotp_find_tool(AOTP_FATBINARY fatbinary "${bin}" ${hints})
  aotp_find_tool(AOTP_BIN2C bin2c "${bin}" ${hints})

  execute_process(COMMAND "${ptxas}" --version OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT text MATCHES "release ([0-9]+\\.[0-9]+)")
    message(FATAL_ERROR "${ptxas} does not run here, or is not NVIDIA's ptxas. Set AOTP_PTXAS to "
      "the build host's.\n${text}")
  endif()
  set(toolkit_version ${CMAKE_MATCH_1})
  if(toolkit_version VERSION_LESS 12.0)
    message(FATAL_ERROR "${ptxas} is from CUDA ${toolkit_version}. Use CUDA 12 or newer.")
  endif()

  execute_process(COMMAND "${ptxas}" --help OUTPUT_VARIABLE text)
  string(REGEX MATCHALL "'sm_[0-9]+[af]?'" toolkit_architectures "${text}")
  list(TRANSFORM toolkit_architectures REPLACE "'sm_(.*)'" "\\1")
  list(REMOVE_DUPLICATES toolkit_architectures)
  list(SORT toolkit_architectures COMPARE NATURAL)

  # Only the refusal of a later version tells the newest that every ptxas accepts.
  file(WRITE "${folder}/version.ptx" ".version 99.9\n.target sm_80\n")
  execute_process(COMMAND "${ptxas}" -arch=compute_80 version.ptx WORKING_DIRECTORY "${folder}"
    OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT text MATCHES "current version is '([0-9]+\\.[0-9]+)'")
    message(FATAL_ERROR "${ptxas} did not say which PTX version it accepts:\n${text}")
  endif()
  set(toolkit_ptx_version ${CMAKE_MATCH_1})

  foreach(name ptxas fatbinary bin2c toolkit_root toolkit_version toolkit_ptx_version
               toolkit_architectures)
    set(${name} "${${name}}" PARENT_SCOPE)
  endforeach()
endfunction()
