# Says which driver a build needs. Reads what aotp_find_toolkit() and aotp_choose_architectures()
# have set.

# Sets OUT to the CUDA version whose driver first compiles all of the PTX files that follow, as
# fatbin_step.cmake heads them.
function(aotp_driver_for_ptx out)
  set(newest 8.0)
  foreach(file IN LISTS ARGN)
    file(STRINGS "${file}" line LIMIT_COUNT 1)
    if(line MATCHES "^\\.version ([0-9.]+)$" AND CMAKE_MATCH_1 VERSION_GREATER newest)
      set(newest ${CMAKE_MATCH_1})
    endif()
  endforeach()
  set(versions 8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0)
  set(drivers 12.0 12.1 12.2 12.3 12.4 12.5 12.7 12.8 12.9 13.0)
  list(FIND versions ${newest} index)
  set(${out} ${toolkit_version} PARENT_SCOPE)
  if(index GREATER_EQUAL 0 AND newest VERSION_LESS toolkit_ptx_version
     AND NOT virtual_architectures MATCHES "88|[0-9][0-9][0-9]")
    list(GET drivers ${index} driver)
    set(${out} ${driver} PARENT_SCOPE)
  endif()
endfunction()

# The kernels' files follow LABEL.
function(aotp_tell_driver label)
  string(REGEX MATCH "^[0-9]+" major ${toolkit_version})
  set(needs "")
  if(real_architectures)
    list(APPEND needs "its machine code needs a driver for CUDA ${major}.0 or later")
  endif()
  if(virtual_architectures)
    aotp_driver_for_ptx(for_ptx ${ARGN})
    list(APPEND needs "its PTX needs a driver for CUDA ${for_ptx} or later")
  endif()
  list(JOIN needs ", and " needs)
  message(STATUS "${label}: ${needs}")
  if(major GREATER 12 AND (87 IN_LIST real_architectures OR
     (87 IN_LIST virtual_architectures AND for_ptx VERSION_GREATER 12.6)))
    message(WARNING "${label} will not load on an Orin with JetPack 6, whose driver is for CUDA "
      "12.6 at most: CUDA ${toolkit_version} builds its kernels for sm_87. For that system, set "
      "CUDAToolkit_ROOT to a CUDA 12 toolkit.")
  endif()
endfunction()
