# Lays out the wheel: the tool in aoti_package/bin, the shared libraries that it needs in
# aoti_package/lib, and their licences.

# The shared libarchive needs libxml2 and with it 35 MB of ICU, for a format that we do not read.
# Its archive, where there is one, adds only what the tool calls.
find_library(static_libarchive libarchive.a HINTS ${needed_libarchive_LIBRARY_DIRS})
set(also_inside "")
if(static_libarchive)
  set(also_inside "${static_libarchive}")
  get_target_property(libraries compiler INTERFACE_LINK_LIBRARIES)
  list(PREPEND libraries "${static_libarchive}") # The shared one is then left with nothing to give.
  foreach(name IN LISTS needed_libarchive_STATIC_LIBRARIES)
    find_library(needed_by_libarchive_${name} ${name} HINTS ${needed_libarchive_LIBRARY_DIRS})
    if(needed_by_libarchive_${name})
      list(APPEND libraries "${needed_by_libarchive_${name}}")
    endif()
  endforeach()
  set_property(TARGET compiler PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endif()

# Unlike a RUNPATH, an RPATH serves the libraries' own needs too.
target_link_options(aoti-package PRIVATE LINKER:--as-needed,--disable-new-dtags)
set_target_properties(aoti-package PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS aoti-package DESTINATION aoti_package/bin)
install(CODE "
  set(tool [[$<TARGET_FILE:aoti-package>]])
  set(also_inside [[${also_inside}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/wheel_libraries.cmake]])")
