# Checks what pip cannot fetch for a build of the wheel, and finds the nvcc that it did fetch.
set(what_to_install "On Debian or Ubuntu:\n  apt-get install g++ pkg-config libarchive-dev "
  "libjansson-dev libelf-dev libzstd-dev liblz4-dev nettle-dev zlib1g-dev\nOn Fedora:\n  dnf "
  "install gcc-c++ pkgconf libarchive-devel jansson-devel elfutils-libelf-devel libzstd-devel "
  "lz4-devel nettle-devel zlib-devel\nA wheel that was built elsewhere needs none of these.")

find_program(AOTP_HOST_CXX NAMES g++ c++) # nvcc runs it.
find_package(PkgConfig)
if(NOT AOTP_HOST_CXX OR NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "Building aoti-package takes g++ and pkg-config. " ${what_to_install})
endif()
foreach(library libarchive jansson libelf libzstd liblz4 nettle zlib)
  pkg_check_modules(needed_${library} QUIET ${library})
  if(NOT needed_${library}_FOUND)
    message(FATAL_ERROR "Building aoti-package takes the headers of ${library}. " ${what_to_install})
  endif()
endforeach()

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')"
  OUTPUT_VARIABLE python_path)
find_program(AOTP_NVCC nvcc PATHS ${python_path} PATH_SUFFIXES nvidia/cu13/bin NO_DEFAULT_PATH)
