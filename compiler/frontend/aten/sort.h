// sort and topk. Both are stable, which is one of the orders that PyTorch allows itself for ties.
#ifndef ATEN_SORT_H
#define ATEN_SORT_H

#include "compiler/frontend/aten/lower.h"

// Keeps as many elements of each sorted row as `values` has room for.
bool build_sort(Builder *b, const Tensor *values, const Tensor *indices, const Tensor *input,
                int dim, Sym descending);

#endif
