# Builds the MODELS of the project above into one extension on Python's stable ABI, and installs it
# as the package MODULE. WITH_FILES lists those whose weights are kept in a file.
function(aotp_add_python_module module models with_files)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  get_filename_component(root "${PROJECT_SOURCE_DIR}" DIRECTORY)

  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_INSTALL_DATADIR /usr/local/share) # Or the last resort for weights is pip's temporary.
  add_subdirectory("${root}" project EXCLUDE_FROM_ALL)

  # Apart from the models' targets, whose headers may have any name.
  file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
  add_library(aotp_extension OBJECT ${sources}
    "${root}/runtime/driver.c" "${root}/runtime/dtype.c" "${root}/runtime/gpu.c"
    "${root}/runtime/layout.c" "${root}/runtime/rows.c")
  target_include_directories(aotp_extension SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_compile_definitions(aotp_extension PRIVATE
    Py_LIMITED_API=0x030A0000 "AOTP_MODULE=\"${module}\"")

  add_library(aotp_native MODULE libraries.c $<TARGET_OBJECTS:aotp_extension>)
  set_target_properties(aotp_native PROPERTIES
    OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(aotp_native PRIVATE -Wl,--exclude-libs,ALL)
  foreach(name IN LISTS models)
    target_link_libraries(aotp_native PRIVATE ${name}::${name})
  endforeach()

  foreach(target aotp_extension aotp_native)
    aotp_set_defaults(${target})
    aotp_set_strict(${target})
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
    target_include_directories(${target} PRIVATE "${root}")
    target_compile_options(${target} PRIVATE "-ffile-prefix-map=${root}=.")
  endforeach()

  install(TARGETS aotp_native DESTINATION ${module})
  install(DIRECTORY package/ DESTINATION ${module} PATTERN __pycache__ EXCLUDE)
  foreach(name IN LISTS with_files)
    install(FILES "${root}/models/${name}/${name}.weights" DESTINATION ${module})
  endforeach()
endfunction()
