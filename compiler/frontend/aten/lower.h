// Turns ATen fallbacks into ops. A lowering checks ATen's arguments, makes the results with the
// strides that ATen gives them, and adds ops; it knows nothing of kernels.
#ifndef ATEN_LOWER_H
#define ATEN_LOWER_H

#include "compiler/frontend/aten/copy.h"

#define CALL_MAX_ARGS 24

// `args` has one operand per letter of the row's signature in fallbacks.def, other than the
// results and the letters x and X.
typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  Operand args[CALL_MAX_ARGS];
  size_t arg_count, result_count;
  bool states_strides; // The wrapper says what strides it assumes of results, as from PyTorch 2.13.
  // One per 'r' of the signature, or per item of a list of results, for the lowering to set. One
  // left NULL is refused by name if the model goes on to use it.
  const Tensor *results[CALL_MAX_ARGS];
} Call;

typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  const char *signature;
  bool (*lower)(Builder *b, Call *call);
} Lowering;

#define FALLBACK(name, signature, lower) bool lower(Builder *b, Call *call);
#include "compiler/frontend/aten/fallbacks.def"

// NULL where there is none.
const Lowering *lowering_find(const char *name);

// ---- arguments.c: each check refuses the call when it fails ----

// A dimension of `tensor`, counted from the end if negative. A scalar has the one dimension that
// tensor_with_a_dim gives it.
bool argument_dim(Builder *b, const Tensor *tensor, Sym given, int *dim);
// `what` names the argument, as "the input".
bool argument_rank(Builder *b, const Tensor *tensor, int rank, const char *what);
// It is from 1 to INT32_MAX.
bool argument_count(Builder *b, Sym count, const char *what);
// `tensor`, unless NULL, has the type of `first`.
bool argument_same_type(Builder *b, const Tensor *first, const Tensor *tensor);
// A bit for each dimension in a list, or for the one integer.
bool argument_dims(Builder *b, const Tensor *tensor, const Operand *given, unsigned *dims);
// Its type passes dtype_is_ordinary.
bool argument_ordinary(Builder *b, const Tensor *tensor);
// Its type is int32 or int64.
bool argument_index(Builder *b, const Tensor *tensor);
// Its type is a float of 16 bits or more.
bool argument_real(Builder *b, const Tensor *tensor);
// `first` is a float of 16 bits or more, and `tensor`, unless NULL, is the same.
bool argument_factors(Builder *b, const Tensor *first, const Tensor *tensor);
// A scalar as one row of one element; any other tensor as it is.
const Tensor *tensor_with_a_dim(Builder *b, const Tensor *tensor);

// ---- complex_math.c, convolution.c, memory_format.c, sort.c ----

// A view in which dimension `dim` becomes two: the groups, and the `size` items of each.
Tensor *convolution_groups_split(Builder *b, const Tensor *tensor, int dim, Sym groups, Sym size);
// For a convolution that cuDNN can do; ATen's other kernels always give row-major results. Both
// tensors have the same rank, from 3 to 5.
bool convolution_is_channels_last(Syms *syms, const Tensor *input, const Tensor *weight);
// Tensor.suggest_memory_format(), for a rank of 4 or 5.
bool tensor_suggests_channels_last(Syms *syms, const Tensor *tensor);
// The rows of cumsum and cumprod, for a complex result.
bool lower_complex_scan(Builder *b, Call *call);
// Keeps as many elements of each sorted row as `values` has room for.
bool build_sort(Builder *b, const Tensor *values, const Tensor *indices, const Tensor *input,
                int dim, Sym descending);

#endif
