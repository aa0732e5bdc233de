# Any model may need these for its outputs, so they ask for no more than nvcc does.
add_kernel(copy copy.cu ARCHITECTURE 75)
add_kernel(convert convert.cu ARCHITECTURE 75)
add_kernel(fill fill.cu ARCHITECTURE 75)
