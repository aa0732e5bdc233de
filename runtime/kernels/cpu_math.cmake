# Functions with no kernel: nvcc keeps them only in relocatable code.
add_kernel(cpu_math cpu_math.cu OPTIONS -rdc=true)
