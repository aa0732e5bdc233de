// Indexing with tensors, and the places of the elements that are not zero.
#ifndef ATEN_INDEX_H
#define ATEN_INDEX_H

#include "compiler/frontend/aten/lower.h"

typedef struct {
  const Tensor *ends;   // See aotp_prefix_sum.
  const Tensor *places; // A row of coordinates for each, in columns that are dense.
} Nonzero;

typedef struct {
  const Tensor *self;
  const Tensor *of_dim[AOTP_MAX_RANK]; // Integers, or NULL for a dimension that is kept whole.
  Tensor shape;                        // That they broadcast to.
} Indexing;

// Fills `x`, which has its `self`, from the indices of a call. Masks become integers.
bool indices_read(Builder *b, Indexing *x, const Tensor *const *indices, size_t count);
// The count of rows is read from the GPU.
bool build_nonzero(Builder *b, const Tensor *input, Nonzero *found);
const Tensor *tensor_column(Builder *b, const Tensor *matrix, int64_t column);
// index_select, into a new row-major tensor.
const Tensor *build_index_select(Builder *b, const Tensor *input, int dim, const Tensor *index);

#endif
