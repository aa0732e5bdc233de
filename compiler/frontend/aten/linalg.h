// What the lowerings of linear algebra share. Those that return false or NULL have refused.
#ifndef ATEN_LINALG_H
#define ATEN_LINALG_H

#include "compiler/frontend/aten/lower.h"
#include "compiler/ir/matrices.h"

// One block factors a matrix, so a larger one would take seconds.
#define LINALG_LARGEST_SIDE 1024
#define LINALG_MOST_ELEMENTS (1 << 28)

// An absent one is `otherwise`.
bool linalg_flag(Operand given, bool otherwise);
// Matrices of float32 or float64, of any size.
bool linalg_check_type(Builder *b, const Tensor *matrices);
// And small enough to be factored.
bool linalg_check(Builder *b, const Tensor *a);
bool linalg_check_square(Builder *b, const Tensor *a);
// A view of `tensor` with the batch of `like`, before the `kept` dimensions that it ends in.
const Tensor *linalg_broadcast(Builder *b, const Tensor *tensor, int kept, const Tensor *like);
// Makes both the views that have the batch which they broadcast to.
bool linalg_broadcast_both(Builder *b, const Tensor **x, const Tensor **y);
// A vector of `length` and of `dtype` for each matrix of `like`, such as its pivots.
const Tensor *linalg_vectors(Builder *b, const Tensor *given, aotp_dtype dtype, Sym length,
                             const Tensor *like);
// What ATen returns for a result that was not asked for.
const Tensor *linalg_nothing(Builder *b, const Tensor *like);
// Fails the run, as PyTorch's function `name` would, if any of `info` is not 0.
bool linalg_check_info(Builder *b, const Tensor *info, const char *name);

#endif
