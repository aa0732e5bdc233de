# Matmuls and convolutions on sm_90a: a module for each type, form and tile that AOTP_HOPPER_TILES
# lists.
set(tile_table "${PROJECT_SOURCE_DIR}/runtime/ops/hopper_tiles.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tile_table}")
file(READ "${tile_table}" tiles)
string(REGEX MATCHALL "X\\([0-9]+x[0-9]+[^)]*" tiles "${tiles}")

function(add_hopper_gemm name dtype by_rows)
  add_kernel(${name}_${tile} hopper_gemm.cu ENTRY=${name}_${tile} DTYPE=${dtype}
    BY_ROWS=${by_rows} TILE=AOTP_HOPPER_${tile} CLUSTER_BLOCKS=${cluster} ARCHITECTURE 90a)
endfunction()

foreach(row IN LISTS tiles)
  string(REGEX MATCHALL "[0-9]+x?[0-9]*" numbers "${row}")
  list(GET numbers 0 tile)
  list(GET numbers 4 cluster)
  foreach(dtype IN ITEMS float16 bfloat16)
    string(TOUPPER "AOTP_${dtype}" constant)
    add_hopper_gemm(hopper_${dtype} ${constant} 0)
    if(row MATCHES "BY_ROWS")
      add_hopper_gemm(hopper_by_rows_${dtype} ${constant} 1)
    endif()
  endforeach()
  if(row MATCHES "FLOATS")
    add_hopper_gemm(hopper_float32 AOTP_FLOAT32 0)
  endif()
endforeach()
