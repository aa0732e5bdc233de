# Matrix-vector and quantised products: a module for each type of weight and of activations.
foreach(pair IN ITEMS float16:float16 bfloat16:bfloat16 float32:float32 int8:int8 int4:bfloat16
    int8:float16 int8:bfloat16 int8:float32 float8_e4m3fn:float16 float8_e4m3fn:bfloat16
    float8_e5m2:float16 float8_e5m2:bfloat16)
  string(REPLACE ":" "_" types ${pair})
  string(TOUPPER "WEIGHT=AOTP_${pair}" definitions)
  string(REPLACE ":" ";INPUT=AOTP_" definitions ${definitions})
  string(REPLACE INT4 PACKED_INT4 definitions "${definitions}")
  add_kernel(matvec_${types} matvec.cu ENTRY=matvec_${types} ${definitions})
  if(pair MATCHES "^(int|float8)")
    add_kernel(quantised_matmul_${types} quantised_matmul.cu ENTRY=quantised_matmul_${types}
      ${definitions})
  endif()
endforeach()
