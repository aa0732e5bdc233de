# Linear algebra: a module for each kernel and type. Kernels that share a file are KERNEL:FILE.
foreach(kernel IN ITEMS lu solve:lu determinant:lu lu_unpack:lu substitute cholesky ldl ldl_solve:ldl
                        qr reflect:qr eigh:jacobi svd:jacobi eig spectral matrix_exp distances:distance)
  string(REPLACE ":" ";" names "${kernel}")
  list(GET names 0 entry)
  list(GET names -1 file)
  foreach(real IN ITEMS float double)
    add_kernel(${entry}_${real} ${file}.cu REAL=${real} KERNEL_${entry})
  endforeach()
endforeach()
add_kernel(failures failures.cu)
