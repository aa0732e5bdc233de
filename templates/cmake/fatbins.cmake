# aotp_add_fatbins(TARGET FOLDER) builds a fatbin for each module in FOLDER/kernels.cmake and
# compiles it into TARGET, which the calling directory made. It sets:
#   AOTP_BUILT_ARCHITECTURES  such as "80-virtual 87 90a"
#   AOTP_TOOLKIT_VERSION      such as "12.6"
#   AOTP_TOOLKIT_ROOT         the folder above the one that holds ptxas
#   AOTP_FATBIN_OPTIONS       what TARGET is given so that its sources find fatbins by other names
include("${CMAKE_CURRENT_LIST_DIR}/toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/architectures.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/driver.cmake")

# For kernels.cmake: WHY nothing can be built for NUMBERS, such as "86 89".
function(aotp_impossible numbers why)
  separate_arguments(numbers)
  foreach(number IN LISTS numbers)
    set(aotp_impossible_${number} "${why}" PARENT_SCOPE)
  endforeach()
endfunction()

# For kernels.cmake: aotp_module(NAME SYMBOL <PTX <from> <file>... | CUBIN <file>> [SUFFIX <a|f>]
# [ONLY <number>] [ALIAS <name>]). A PTX file serves the architectures from its number up to the
# next file's. SUFFIX is what the code needs after the number, as in sm_90a. ONLY marks a variant
# that other architectures do without.
function(aotp_module name)
  list(APPEND modules ${name})
  set(modules "${modules}" PARENT_SCOPE)
  set(aotp_module_${name} "${ARGN}" PARENT_SCOPE)
endfunction()

# Sets OUT to the file for NUMBER among the pairs that follow.
function(aotp_pick_variant out number)
  set(${out} "${ARGV3}" PARENT_SCOPE)
  while(NOT "${ARGN}" STREQUAL "")
    list(POP_FRONT ARGN from file)
    if(number GREATER_EQUAL from)
      set(${out} "${file}" PARENT_SCOPE)
    endif()
  endwhile()
endfunction()

# Sets `images` to the module's, each KIND:ARCHITECTURE:FILE, and `inputs` to their files.
function(aotp_list_images name)
  set(images "")
  set(inputs "")
  if(DEFINED module_CUBIN AND NOT "${built_architectures}" MATCHES "^[0-9af;]+$")
    message(FATAL_ERROR "Kernel '${name}' is machine code and holds no PTX, so it cannot be built "
      "for a -virtual architecture. Export again with the options "
      "aot_inductor.package_cpp_only and aot_inductor.emit_multi_arch_kernel.")
  endif()
  if(DEFINED module_ONLY) # A toolkit that is too old for a variant does without it too.
    list(GET module_PTX -1 file)
    file(STRINGS "${folder}/${file}" version LIMIT_COUNT 1)
    string(REPLACE ".version " "" version "${version}")
    if(version VERSION_GREATER toolkit_ptx_version)
      set(module_ONLY 0)
    endif()
  endif()
  foreach(kind real virtual)
    foreach(architecture IN LISTS ${kind}_architectures)
      string(REGEX MATCH "^[0-9]+" number ${architecture})
      if(DEFINED module_ONLY AND (NOT number EQUAL module_ONLY OR images))
        continue() # No later GPU could compile its PTX, so one image does.
      endif()
      if(DEFINED module_SUFFIX OR DEFINED module_CUBIN)
        set(architecture ${number}${module_SUFFIX})
      endif()
      if(DEFINED module_CUBIN)
        set(file "${module_CUBIN}")
        list(APPEND images "cubin:${architecture}:${file}")
      else()
        aotp_pick_variant(file ${number} ${module_PTX})
        list(APPEND images "${kind}:${architecture}:${file}")
      endif()
      list(APPEND inputs "${folder}/${file}")
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES images)
  list(REMOVE_DUPLICATES inputs)
  set(images "${images}" PARENT_SCOPE)
  set(inputs "${inputs}" PARENT_SCOPE)
endfunction()

function(aotp_add_fatbin target name symbol)
  cmake_parse_arguments(module "" "CUBIN;SUFFIX;ONLY;ALIAS" "PTX" ${ARGN})
  aotp_list_images(${name})
  list(JOIN images "," images)
  set(step "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fatbin_step.cmake")
  set(output "${work}/${name}.fatbin.c")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DSYMBOL=${symbol}" "-DFOLDER=${folder}"
            "-DIMAGES=${images}" "-DPTXAS=${ptxas}" "-DFATBINARY=${fatbinary}" "-DBIN2C=${bin2c}"
            "-DTOOLKIT_VERSION=${toolkit_version}" "-DNEWEST_PTX=${toolkit_ptx_version}"
            -P "${step}"
    DEPENDS ${inputs} "${step}" "${ptxas}"
    WORKING_DIRECTORY "${work}"
    COMMENT "Building the fatbin of ${name}"
    VERBATIM)
  add_custom_target(${target}_fatbin_${name} DEPENDS "${output}")
  add_dependencies(${target} ${target}_fatbin_${name})
  target_sources(${target} PRIVATE "${output}")
  set(sources ${sources} ${inputs} PARENT_SCOPE)
  if(DEFINED module_ALIAS)
    set(aliases "${aliases}#define ${module_ALIAS} ${symbol}\n" PARENT_SCOPE)
  endif()
  if(DEFINED module_SUFFIX AND NOT DEFINED module_ONLY) # The model then runs only where this module does.
    list(TRANSFORM built_architectures REPLACE "^([0-9]+)[af]?" "\\1${module_SUFFIX}")
    list(REMOVE_DUPLICATES built_architectures)
    set(built_architectures "${built_architectures}" PARENT_SCOPE)
  endif()
endfunction()

function(aotp_add_fatbins target folder)
  foreach(name modules aliases options sources toolkit_root)
    set(${name} "")
  endforeach()
  set(built_architectures none)
  set(toolkit_version none)
  get_filename_component(folder "${folder}" ABSOLUTE)
  include("${folder}/kernels.cmake")

  if(NOT modules STREQUAL "")
    set(work "${CMAKE_CURRENT_BINARY_DIR}/fatbins/${target}")
    aotp_find_toolkit("${work}")
    string(REGEX REPLACE "-objects$" "" label ${target})
    aotp_choose_architectures(${label})
    foreach(name IN LISTS modules)
      aotp_add_fatbin(${target} ${name} ${aotp_module_${name}})
    endforeach()
    if(NOT aliases STREQUAL "") # In a file, as a command has no room for hundreds.
      file(CONFIGURE OUTPUT "${work}/fatbin-aliases.h" CONTENT "${aliases}" @ONLY)
      set(options "-include${work}/fatbin-aliases.h")
      target_compile_options(${target} PRIVATE "${options}")
    endif()
    list(JOIN built_architectures " " built_architectures)
    message(STATUS "${label}: kernels for ${built_architectures}, by CUDA ${toolkit_version}")
    aotp_tell_driver(${label} ${sources})
  endif()

  set(AOTP_BUILT_ARCHITECTURES "${built_architectures}" PARENT_SCOPE)
  set(AOTP_TOOLKIT_VERSION "${toolkit_version}" PARENT_SCOPE)
  set(AOTP_TOOLKIT_ROOT "${toolkit_root}" PARENT_SCOPE)
  set(AOTP_FATBIN_OPTIONS "${options}" PARENT_SCOPE)
endfunction()
