// What a wrapper declares about its model: the constructor's constants, the inputs that
// check_input_N describes, and which folded constant each output of the folding graph is.
#ifndef WRAPPER_DECLARED_H
#define WRAPPER_DECLARED_H

#include "compiler/frontend/wrapper/wrapper.h"
#include "runtime/aotp.h"

#define MAX_TENSORS 100000 // Of inputs, of outputs, and of constants.
#define UNSTATED (-1)

// No tensor has a size past this, and PyTorch prints many a size with no bound as one near 2^63.
static inline int64_t upper_bound_of(int64_t stated) {
  return stated > (int64_t)1 << 40 ? INT64_MAX : stated;
}

typedef struct {
  const char *at;
  const char *name, *original_name;
  aotp_dtype dtype;
  int rank, stride_count;
  int64_t shape[AOTP_MAX_RANK], strides[AOTP_MAX_RANK];
  int64_t offset; // In elements, within its storage.
  int64_t storage_bytes;
  bool folded, on_cpu, is_buffer;
} DeclaredConstant;

typedef struct {
  const char *at;
  const char *name;
  aotp_dtype dtype;
  int rank;
  int64_t shape[AOTP_MAX_RANK], strides[AOTP_MAX_RANK]; // UNSTATED where they are symbolic.
  int64_t min[AOTP_MAX_RANK], max[AOTP_MAX_RANK];       // UNSTATED and INT64_MAX without a bound.
  bool on_cpu;
} DeclaredInput;

typedef struct {
  size_t input_count, output_count, constant_count;
  DeclaredInput *inputs;
  DeclaredConstant *constants;
  LIST(size_t) folded; // The constant for each output of _const_run_impl; SIZE_MAX for none.
  const char *input_spec, *output_spec; // PyTorch's trees of them, as JSON; or NULL.
} Declared;

bool declared_read(Wrapper *wrapper, Declared *declared);
// The type that `expr` names, as cached_torch_dtype_X or aoti_torch_dtype_X(). Returns false for
// any other expression; `dtype` is 0, with an error, for a type that we do not have.
bool declared_dtype(const Wrapper *wrapper, const Expr *expr, aotp_dtype *dtype);

// In declared_inputs.c.
bool declared_input_read(Wrapper *wrapper, size_t index, DeclaredInput *input);

#endif
