add_kernel(prefix_sum prefix_sum.cu ARCHITECTURE 75)
add_kernel(gather gather.cu ARCHITECTURE 75)
add_kernel(groups groups.cu ARCHITECTURE 75)
