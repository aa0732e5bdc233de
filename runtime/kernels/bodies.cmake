add_kernel(body_math body_math.cu)
