# The runtime is copied into each project as source. Here it is compiled for the tool, which shares
# its formats, and for the tests.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(runtime STATIC ${sources})
target_link_libraries(runtime PUBLIC ${CMAKE_DL_LIBS} -pthread)

add_subdirectory(kernels)
