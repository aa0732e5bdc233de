# Finds NVIDIA's libraries with the C language alone, for the target machine. This file is also
# installed beside the CMake package of a model that links one.
#
# It looks in CUDAToolkit_ROOT, CUDNN_ROOT, CMAKE_PREFIX_PATH and the usual places, in the layouts
# of the toolkit and of NVIDIA's Python packages (nvidia/cu13, nvidia/cublas), whose libraries have
# only versioned names. AOTP_<library>_LIBRARY and AOTP_<header>_INCLUDE_DIR override it.

# aotp_find_nvidia(cuda|cublasLt|cudnn WHY) defines the target aotp::<library>, or says WHY not.
function(aotp_find_nvidia library why)
  set(${why} "" PARENT_SCOPE)
  if(TARGET aotp::${library})
    return()
  endif()
  set(files_cuda libcuda.so libcuda.so.1)
  set(files_cublasLt libcublasLt.so libcublasLt.so.13 libcublasLt.so.12)
  set(files_cudnn libcudnn.so libcudnn.so.9)
  set(headers_cuda cuda.h)
  set(headers_cublasLt cublasLt.h cuda_runtime_api.h crt/host_defines.h)
  set(headers_cudnn cudnn.h cuda_runtime_api.h crt/host_defines.h)

  set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} ${CUDNN_ROOT} $ENV{CUDNN_ROOT})
  if(CMAKE_CROSSCOMPILING) # These may lie outside the sysroot. The others are the build host's.
    list(APPEND CMAKE_FIND_ROOT_PATH ${roots})
  else()
    list(APPEND roots ${CMAKE_PREFIX_PATH} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${AOTP_TOOLKIT_ROOT})
  endif()
  set(include_folders "")
  set(library_folders "")
  foreach(part targets/${CMAKE_SYSTEM_PROCESSOR}-linux . targets/sbsa-linux
      cu13 cublas cudnn cuda_runtime cuda_nvcc)
    list(APPEND include_folders ${part}/include nvidia/${part}/include)
    list(APPEND library_folders
      ${part}/lib64 ${part}/lib nvidia/${part}/lib ${part}/lib64/stubs ${part}/lib/stubs)
  endforeach()

  set(missing "")
  set(includes "")
  foreach(header IN LISTS headers_${library})
    get_filename_component(stem "${header}" NAME_WE)
    find_path(AOTP_${stem}_INCLUDE_DIR "${header}"
      HINTS ${roots} PATHS /usr/local/cuda PATH_SUFFIXES ${include_folders})
    if(NOT AOTP_${stem}_INCLUDE_DIR)
      list(APPEND missing "${header} (AOTP_${stem}_INCLUDE_DIR)")
    endif()
    list(APPEND includes "${AOTP_${stem}_INCLUDE_DIR}")
  endforeach()
  find_library(AOTP_${library}_LIBRARY NAMES ${files_${library}} NAMES_PER_DIR
    HINTS ${roots} PATHS /usr/local/cuda PATH_SUFFIXES ${library_folders})
  set(file "${AOTP_${library}_LIBRARY}")
  if(NOT file)
    list(APPEND missing "lib${library}.so (AOTP_${library}_LIBRARY)")
  endif()
  if(missing)
    list(JOIN missing ", " missing)
    string(CONCAT message "cannot find ${missing}. Set CUDAToolkit_ROOT or CMAKE_PREFIX_PATH to "
      "the folder that holds the target's CUDA files, or set the variables in brackets.")
    set(${why} "${message}" PARENT_SCOPE)
    return()
  endif()

  add_library(aotp::${library} INTERFACE IMPORTED)
  target_include_directories(aotp::${library} INTERFACE ${includes})
  if(library STREQUAL "cuda")
    # This may be the toolkit's stub, whose folder a full path would put in the RPATH.
    get_filename_component(folder "${file}" DIRECTORY)
    get_filename_component(file "${file}" NAME)
    target_link_options(aotp::cuda INTERFACE "-L${folder}")
    target_link_libraries(aotp::cuda INTERFACE "-l:${file}")
  else()
    target_link_libraries(aotp::${library} INTERFACE "${file}")
  endif()
endfunction()
