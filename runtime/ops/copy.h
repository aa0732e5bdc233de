// Copies and fills between views of one shape, with any strides.
#ifndef AOTP_OPS_COPY_H
#define AOTP_OPS_COPY_H

#include "runtime/ops/iterator.h"

#define AOTP_TRANSPOSE_TILE 64

void aotp_copy(aotp_run *run, size_t strided_kernel, size_t transposed_kernel, const aotp_view *to,
               const aotp_view *from);
void aotp_convert(aotp_run *run, size_t kernel, const aotp_view *to, const aotp_view *from);
void aotp_fill_integer(aotp_run *run, size_t kernel, const aotp_view *to, int64_t value);
void aotp_fill_float(aotp_run *run, size_t kernel, const aotp_view *to, double value);

#endif
