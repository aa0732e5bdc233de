// The table of ATen fallbacks that we can run.
#ifndef ATEN_LOWER_H
#define ATEN_LOWER_H

#include "compiler/ir/builder.h"

// A signature has a letter for each parameter of PyTorch's C shim:
//   t  a tensor                  T  an optional tensor, by pointer
//   i  an integer or a bool      I  an optional one, by pointer
//   f  a float                   F  an optional one, by pointer
//   l  an integer list: two parameters, pointer and length
//   L  a list of optional tensors: two parameters
//   d  a dtype, as the integer of its aotp_dtype       D  an optional one, by pointer
//   s  a string                  r  a tensor result    n  an integer result that the wrapper sets
// An absent optional is OPERAND_NONE.
typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  const char *signature;
  bool (*lower)(Builder *b, Call *call);
} Lowering;

// NULL where there is none.
const Lowering *lowering_find(const char *name);

#endif
