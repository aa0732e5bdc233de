# The tiles that compiler/passes/select/grouped_matmul.c chooses among.
foreach(dtype IN ITEMS float16 bfloat16 float32)
  string(TOUPPER "AOTP_${dtype}" dtype_constant)
  foreach(form IN ITEMS matmul matmul_by_rows)
    string(TOUPPER "${form}" form_constant)
    foreach(tile IN ITEMS 16x32 64x64 128x128)
      add_kernel(grouped_${form}_${dtype}_${tile} grouped_matmul.cu
        ENTRY=grouped_${form}_${dtype}_${tile} DTYPE=${dtype_constant} FORM=${form_constant}
        TILE=AOTP_TILE_${tile})
    endforeach()
  endforeach()
endforeach()
