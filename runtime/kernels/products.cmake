# The products that the GEMM and attention kernels do not take.
foreach(kernel IN ITEMS direct_matmul direct_convolution softmax)
  add_kernel(${kernel} ${kernel}.cu)
endforeach()
foreach(real IN ITEMS float double)
  add_kernel(activate_${real} activate.cu REAL=${real})
endforeach()
