// Averages and maxima over windows of the last two or three dimensions.
#ifndef AOTP_OPS_POOL_H
#define AOTP_OPS_POOL_H

#include "runtime/ops/iterator.h"

#define AOTP_POOL_AXES 3

// What an average is divided by, unless it is a number given.
enum { AOTP_POOL_COUNT_INSIDE = 0, AOTP_POOL_COUNT_PADDED = -1 };

typedef struct {
  aotp_iterator_dim dim; // The size is the output's; strides of output, input and indices.
  int64_t input_size;
  int64_t window, step, padding; // No window: adaptive.
} aotp_pool_axis;

typedef struct {
  aotp_iterator inner, outer; // The batch and the channels, inside and outside the axes in memory.
  aotp_pool_axis axes[AOTP_POOL_AXES];
  int64_t count;   // Of outputs.
  int64_t divisor; // Or AOTP_POOL_COUNT_*.
  int32_t dtype;
  int32_t lanes; // That share an output: 1 or 32.
} aotp_pool_plan;

// `windows` has a size, a step and a padding for each axis.
void aotp_average_pool(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t axis_count, const int64_t *windows, int64_t divisor);
// Maxima with their `indices`, or averages where that is NULL.
void aotp_adaptive_pool(aotp_run *run, size_t kernel, const aotp_view *out,
                        const aotp_view *indices, const aotp_view *input, int64_t axis_count);

#endif
