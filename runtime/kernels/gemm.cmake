# Matmuls and convolutions: a module for each form, type and tile of AOTP_TILES.
set(tile_table "${PROJECT_SOURCE_DIR}/runtime/ops/gemm_params.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tile_table}")
file(READ "${tile_table}" tiles)
string(REGEX MATCHALL "X\\([0-9]+x[0-9]+" tiles "${tiles}")
string(REPLACE "X(" "" tiles "${tiles}")

foreach(dtype IN ITEMS float16 bfloat16 float32)
  string(TOUPPER "AOTP_${dtype}" dtype_constant)
  foreach(form IN ITEMS product product_by_rows convolution)
    string(TOUPPER "${form}" form_constant)
    string(REPLACE PRODUCT MATMUL form_constant "${form_constant}")
    foreach(tile IN LISTS tiles)
      add_kernel(${form}_${dtype}_${tile} gemm.cu ENTRY=${form}_${dtype}_${tile}
        DTYPE=${dtype_constant} FORM=${form_constant} TILE=AOTP_TILE_${tile})
    endforeach()
  endforeach()
  add_kernel(depthwise_${dtype} depthwise.cu ENTRY=depthwise_${dtype}
    DTYPE=${dtype_constant} CHUNKED=0)
  add_kernel(depthwise_${dtype}_chunked depthwise.cu ENTRY=depthwise_${dtype}_chunked
    DTYPE=${dtype_constant} CHUNKED=1)
  add_kernel(depthwise_${dtype}_strips depthwise_strips.cu DTYPE=${dtype_constant})
endforeach()
foreach(tile IN LISTS tiles) # For --disable tf32.
  add_kernel(convolution_exact_float32_${tile} gemm.cu ENTRY=convolution_exact_float32_${tile}
    DTYPE=AOTP_FLOAT32 FORM=CONVOLUTION TILE=AOTP_TILE_${tile} EXACT=1)
endforeach()
add_kernel(tile_sum gemm_sum.cu)
