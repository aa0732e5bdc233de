# Of complex_*, special and random, a project gets only the entries that it calls: see kernel_alone.
foreach(real float double)
  add_kernel(complex_${real} complex_math.cu REAL=${real} ARCHITECTURE 75)
  add_kernel(fft_${real} fft.cu REAL=${real} ARCHITECTURE 75)
  add_kernel(rnn_cell_${real} rnn_cell.cu REAL=${real} ARCHITECTURE 75)
endforeach()
add_kernel(special special.cu ARCHITECTURE 75)
add_kernel(random random.cu ARCHITECTURE 75)
