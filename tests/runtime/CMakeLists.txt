find_package(Threads REQUIRED)

add_library(toy STATIC toy.c)
target_link_libraries(toy PUBLIC runtime fake_driver)

# The rig stands between the runtime and these functions, to count and to fail them.
add_library(runtime_rig OBJECT rig.c)
target_link_libraries(runtime_rig PUBLIC toy PkgConfig::CMOCKA)
foreach(function malloc calloc realloc free dlopen dlsym)
  target_link_options(runtime_rig INTERFACE "LINKER:--wrap=${function}")
endforeach()

foreach(name arguments failures frames growth layout load methods order runs tensor_maps update
    weights)
  add_executable(test_runtime_${name} test_${name}.c)
  target_compile_definitions(test_runtime_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(test_runtime_${name} PRIVATE runtime_rig)
  add_test(NAME runtime.${name} COMMAND test_runtime_${name})
endforeach()

# ThreadSanitizer excludes the other sanitizers, so this program has its own copy of the runtime.
include(CheckCSourceRuns)
set(thread_flags -fno-sanitize=all -fsanitize=thread)
list(JOIN thread_flags " " CMAKE_REQUIRED_FLAGS)
check_c_source_runs("int main(void) { return 0; }" AOTP_THREAD_SANITIZER_WORKS)
unset(CMAKE_REQUIRED_FLAGS)
if(AOTP_THREAD_SANITIZER_WORKS)
  file(GLOB runtime_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/runtime/*.c")
  add_executable(test_runtime_threads test_threads.c toy.c ${runtime_sources})
  target_compile_options(test_runtime_threads PRIVATE ${thread_flags})
  target_link_options(test_runtime_threads PRIVATE ${thread_flags})
  target_link_libraries(test_runtime_threads PRIVATE fake_driver Threads::Threads ${CMAKE_DL_LIBS})
  add_test(NAME runtime.threads COMMAND test_runtime_threads)
else()
  add_skipped_test(runtime.threads "ThreadSanitizer does not run here")
endif()

# The C samples of docs/api.md, behind the real header and entry points.
set(NAME net)
add_model_header(net)
configure_file("${PROJECT_SOURCE_DIR}/templates/model/api.c.in" api.c @ONLY)
set(manual "${PROJECT_SOURCE_DIR}/docs/api.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manual}")
execute_process(COMMAND sed -n [[/^```c$/,/^```$/{/^```/!p;}]] "${manual}"
  OUTPUT_FILE "${CMAKE_CURRENT_BINARY_DIR}/samples.inc" COMMAND_ERROR_IS_FATAL ANY)
add_executable(test_runtime_manual test_manual.c "${CMAKE_CURRENT_BINARY_DIR}/api.c")
target_compile_definitions(test_runtime_manual PRIVATE
  _GNU_SOURCE aotp_model=net_model aotp_instance=net_instance)
target_include_directories(test_runtime_manual PRIVATE
  "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/include")
target_link_libraries(test_runtime_manual PRIVATE runtime_rig)
add_test(NAME runtime.manual COMMAND test_runtime_manual)
