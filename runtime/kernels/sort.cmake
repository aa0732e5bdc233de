add_kernel(sort_32 sort.cu KEY_BYTES=4 ARCHITECTURE 75)
add_kernel(sort_64 sort.cu KEY_BYTES=8 ARCHITECTURE 75)
