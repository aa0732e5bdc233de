# The built-in kernels, compiled to portable PTX that the tool embeds.
find_program(AOTP_NVCC nvcc HINTS "${PROJECT_SOURCE_DIR}/.tools/cuda/bin" ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH "${AOTP_NVCC}" ptxas)
cmake_path(REPLACE_FILENAME ptxas ptxas)
set(lower "${CMAKE_CURRENT_SOURCE_DIR}/version/lower.cmake")
add_custom_target(kernels)

# add_kernel(MODULE SOURCE [DEFINITIONS...] [ARCHITECTURE 80] [OPTIONS...]) makes kernels/MODULE.ptx.
# A project gets whole modules, so each holds only what one call needs.
function(add_kernel module source)
  set(ptx "${CMAKE_CURRENT_BINARY_DIR}/${module}.ptx")
  set_property(GLOBAL APPEND PROPERTY AOTP_KERNELS "${ptx}")
  # CI has several builds of the same sources, and compiles their kernels once.
  if(DEFINED ENV{AOTP_KERNELS_FROM} AND EXISTS "$ENV{AOTP_KERNELS_FROM}/${module}.ptx")
    configure_file("$ENV{AOTP_KERNELS_FROM}/${module}.ptx" "${ptx}" COPYONLY)
    return()
  endif()
  cmake_parse_arguments(kernel "" ARCHITECTURE OPTIONS ARCHITECTURE 80 ${ARGN})
  list(TRANSFORM kernel_UNPARSED_ARGUMENTS PREPEND -D OUTPUT_VARIABLE definitions)
  add_custom_command(OUTPUT "${ptx}"
    COMMAND "${AOTP_NVCC}" -ptx -arch=compute_${kernel_ARCHITECTURE} -std=c++17 -O3
            "-I${PROJECT_SOURCE_DIR}" ${definitions} ${kernel_OPTIONS}
            -MD -MF "${ptx}.d" -o "${ptx}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
    COMMAND "${CMAKE_COMMAND}" "-DPTX=${ptx}" "-DPTXAS=${ptxas}"
            -DARCHITECTURE=${kernel_ARCHITECTURE} -P "${lower}"
    DEPENDS "${source}" "${lower}" DEPFILE "${ptx}.d" VERBATIM)
  target_sources(kernels PRIVATE "${ptx}")
endfunction()

file(GLOB families CONFIGURE_DEPENDS *.cmake)
foreach(family IN LISTS families)
  include("${family}")
endforeach()
