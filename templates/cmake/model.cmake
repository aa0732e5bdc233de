# aotp_add_model builds and installs one model of this project. Several projects may be parts of
# one build: each includes its own copy of these files just before it calls them.
include(GNUInstallDirs)
include("${CMAKE_CURRENT_LIST_DIR}/fatbins.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/install.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/nvidia.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/samples.cmake")

option(AOTP_BUILD_RUNNER "Build and install NAME-run, which checks and times a model" ON)
option(AOTP_USE_CUBLAS "Send matrix products to cuBLASLt" OFF)
option(AOTP_USE_CUDNN "Send convolutions to cuDNN" OFF)
option(AOTP_WERROR "Treat warnings in generated code and in the runtime as errors" OFF)
if(NOT DEFINED BUILD_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ON) # No cache entry, which would change an enclosing project.
endif()

# What all code is built with: optimised unless the builder chose, and free of the builder's paths.
function(aotp_set_defaults target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 POSITION_INDEPENDENT_CODE ON BUILD_RPATH_USE_ORIGIN ON UNITY_BUILD OFF)
  if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O2>")
  endif()
  # The last map that matches wins, and either folder may hold the other.
  set(maps "${CMAKE_BINARY_DIR}" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  list(SORT maps)
  list(TRANSFORM maps REPLACE "^(.+)$" "-ffile-prefix-map=\\1=.")
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections ${maps})
  target_link_options(${target} PRIVATE -Wl,--gc-sections,--as-needed,-z,noexecstack
    ${maps}) # With -flto, linking compiles.
endfunction()

# For our code, not a package's. Formulas of sizes must round as in PyTorch's build of the wrapper,
# and the runner must see a NaN, whatever the builder's flags.
function(aotp_set_strict target)
  target_compile_options(${target} PRIVATE -Wall -Wextra "$<$<BOOL:${AOTP_WERROR}>:-Werror>"
    -fno-fast-math -ffp-contract=off)
endfunction()

# Lets the target's sources use the runtime, whose symbols take the model's name.
function(aotp_use_runtime target name)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(${target} PRIVATE "SHELL:-include models/${name}/symbols.h")
endfunction()

# Sets `libraries` to those of NVIDIA that the model links.
function(aotp_choose_libraries)
  set(chosen "")
  if(model_CALLS_DRIVER)
    list(APPEND chosen cuda)
  endif()
  if(model_CAN_USE_CUBLAS AND AOTP_USE_CUBLAS)
    list(APPEND chosen cublasLt)
    target_compile_definitions(${name}-objects PRIVATE AOTP_USE_CUBLAS)
  endif()
  if(model_CAN_USE_CUDNN AND AOTP_USE_CUDNN)
    list(APPEND chosen cudnn)
    target_compile_definitions(${name}-objects PRIVATE AOTP_USE_CUDNN
      "$<$<BOOL:${model_NO_TF32}>:AOTP_NO_TF32>")
  endif()
  foreach(library IN LISTS chosen)
    aotp_find_nvidia(${library} why)
    if(why)
      message(FATAL_ERROR "${name}: ${why}")
    endif()
    target_link_libraries(${name}-objects PRIVATE aotp::${library})
  endforeach()
  set(libraries "${chosen}" PARENT_SCOPE)
endfunction()

# Sets `folder` to where CMake puts a file of KIND, LIBRARY or RUNTIME, in each configuration. An
# enclosing project may have chosen that.
function(aotp_find_output_folder kind)
  get_property(is_multiple GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(configurations "${CMAKE_BUILD_TYPE}")
  set(chosen "${CMAKE_${kind}_OUTPUT_DIRECTORY}")
  if(is_multiple)
    set(configurations "${CMAKE_CONFIGURATION_TYPES}")
    if(NOT chosen MATCHES "\\$<")
      cmake_path(APPEND chosen "$<CONFIG>")
    endif()
  endif()
  cmake_path(APPEND PROJECT_BINARY_DIR "${chosen}" OUTPUT_VARIABLE chosen)
  foreach(configuration IN LISTS configurations)
    string(TOUPPER "CMAKE_${kind}_OUTPUT_DIRECTORY_${configuration}" setting)
    if(DEFINED ${setting})
      cmake_path(APPEND PROJECT_BINARY_DIR "${${setting}}" OUTPUT_VARIABLE own)
      set(chosen "$<$<CONFIG:${configuration}>:${own}>$<$<NOT:$<CONFIG:${configuration}>>:${chosen}>")
    endif()
  endforeach()
  set(folder "${chosen}" PARENT_SCOPE)
endfunction()

function(aotp_add_weights)
  set(weights "${PROJECT_SOURCE_DIR}/models/${name}/${name}.weights")
  if(model_WEIGHTS STREQUAL "EMBED")
    target_sources(${name}-objects PRIVATE "models/${name}/weights.c")
    set_source_files_properties("models/${name}/weights.c" PROPERTIES
      OBJECT_DEPENDS "${weights}" COMPILE_OPTIONS -fno-lto)
  elseif(model_WEIGHTS STREQUAL "FILE")
    if(BUILD_SHARED_LIBS AND NOT model_EXECUTABLE)
      aotp_find_output_folder(LIBRARY)
    else()
      aotp_find_output_folder(RUNTIME)
    endif()
    set(copy "${folder}/${name}.weights")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${weights}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${weights}" "${copy}" VERBATIM)
    add_custom_target(${name}-weights DEPENDS "${copy}")
    add_dependencies(${name}-library ${name}-weights)
    install(FILES "${weights}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${name}")
  endif()
endfunction()

# What program.c cannot know before the build is configured. No model's header has a hyphen.
function(aotp_write_build_facts)
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" folder "${CMAKE_INSTALL_FULL_DATADIR}/${name}")
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/${name}-facts/build-facts.h" @ONLY CONTENT [[
#define AOTP_BUILT_ARCHITECTURES "@AOTP_BUILT_ARCHITECTURES@"
#define AOTP_TOOLKIT_VERSION "@AOTP_TOOLKIT_VERSION@"
#define AOTP_WEIGHTS_FOLDER "@folder@"
]])
  target_include_directories(${name}-objects PRIVATE "${PROJECT_BINARY_DIR}/${name}-facts")
endfunction()

# The library, or the package's own program: our objects, and the package's sources as they are.
function(aotp_link_model target)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}-objects> ${model_PACKAGE_SOURCES})
  foreach(folder IN LISTS model_PACKAGE_INCLUDES)
    target_compile_options(${target} PRIVATE "-iquote${PROJECT_SOURCE_DIR}/${folder}")
  endforeach()
  target_compile_options(${target} PRIVATE
    "-idirafter${PROJECT_SOURCE_DIR}/models/${name}/bracketed" ${AOTP_FATBIN_OPTIONS})
  aotp_set_defaults(${target})
  aotp_use_runtime(${target} ${name})
  foreach(library IN LISTS libraries)
    if(library STREQUAL "cuda") # The package's headers use cuda.h too.
      target_link_libraries(${target} PUBLIC aotp::cuda)
    else()
      target_link_libraries(${target} PRIVATE aotp::${library})
    endif()
  endforeach()
  target_link_libraries(${target} PRIVATE m ${CMAKE_DL_LIBS} -pthread)
endfunction()

function(aotp_add_library)
  add_library(${name}-library)
  add_library(${name}::${name} ALIAS ${name}-library)
  aotp_link_model(${name}-library)
  set_target_properties(${name}-library PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name}
    C_VISIBILITY_PRESET default VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  # Two packages in one program may give their own functions the same name.
  target_link_options(${name}-library PRIVATE -Wl,-Bsymbolic-functions)
  if(model_HAS_MAIN)
    target_compile_definitions(${name}-library PRIVATE main=${name}_package_main)
  endif()

  target_include_directories(${name}-library INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  configure_file("include/${name}.h" "${name}.h" COPYONLY)
  foreach(header IN LISTS model_PACKAGE_HEADERS)
    configure_file("include/${header}" "${header}" COPYONLY)
  endforeach()
endfunction()

function(aotp_add_runner)
  add_executable(${name}-run ${model_RUNNER_SOURCES} runtime/dtype.c runtime/layout.c)
  target_include_directories(${name}-run PRIVATE "${PROJECT_SOURCE_DIR}")
  aotp_set_defaults(${name}-run)
  aotp_set_strict(${name}-run)
  target_compile_definitions(${name}-run PRIVATE
    AOTP_MODEL_PREFIX=${name}_ "AOTP_MODEL_HEADER=\"${name}.h\"")
  target_link_libraries(${name}-run PRIVATE ${name}::${name} m -pthread)
  install(TARGETS ${name}-run)
endfunction()

# aotp_add_model(NAME SOURCES file...
#   [PACKAGE_SOURCES file...] [PACKAGE_INCLUDES folder...] [PACKAGE_HEADERS file...]
#   [RUNNER_SOURCES file...] [WEIGHTS EMBED|FILE] [CAN_USE_CUBLAS] [CAN_USE_CUDNN] [NO_TF32]
#   [CALLS_DRIVER] [HAS_MAIN] [EXECUTABLE] [SAMPLES arguments...])
# SOURCES are generated code and the runtime; PACKAGE_* are a C package's own. Each of SAMPLES is
# the runner's arguments for one run.
# The functions above read `name`, `libraries` and the `model_` arguments from this scope.
function(aotp_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 model
    "CALLS_DRIVER;CAN_USE_CUBLAS;CAN_USE_CUDNN;EXECUTABLE;HAS_MAIN;NO_TF32" WEIGHTS
    "SOURCES;PACKAGE_SOURCES;PACKAGE_INCLUDES;PACKAGE_HEADERS;RUNNER_SOURCES;SAMPLES")
  if(TARGET ${name}-library)
    get_target_property(first ${name}-library SOURCE_DIR)
    if(NOT first STREQUAL PROJECT_SOURCE_DIR)
      message(FATAL_ERROR "The projects in ${first} and ${PROJECT_SOURCE_DIR} both hold a model "
        "called ${name}. Package one of them again with --name.")
    endif()
    return()
  endif()

  add_library(${name}-objects OBJECT ${model_SOURCES})
  set_target_properties(${name}-objects PROPERTIES C_VISIBILITY_PRESET hidden)
  aotp_set_defaults(${name}-objects)
  aotp_set_strict(${name}-objects)
  aotp_use_runtime(${name}-objects ${name})
  aotp_add_fatbins(${name}-objects "${PROJECT_SOURCE_DIR}/models/${name}/kernels")
  aotp_write_build_facts()
  aotp_choose_libraries()

  aotp_add_library()
  aotp_add_weights()
  aotp_install_library(${name} "${libraries}")
  if(model_RUNNER_SOURCES AND AOTP_BUILD_RUNNER)
    aotp_add_runner()
  endif()
  if(model_SAMPLES)
    aotp_add_samples()
  endif()
  if(model_EXECUTABLE)
    add_executable(${name}-program)
    set_target_properties(${name}-program PROPERTIES OUTPUT_NAME ${name})
    aotp_link_model(${name}-program)
    if(TARGET ${name}-weights)
      add_dependencies(${name}-program ${name}-weights)
    endif()
    install(TARGETS ${name}-program)
  endif()
endfunction()
