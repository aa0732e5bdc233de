// Where a tensor's elements lie, and copies between layouts. Strides are always set, and may be
// zero or negative.
#ifndef AOTP_PYTHON_LAYOUT_H
#define AOTP_PYTHON_LAYOUT_H

#include "runtime/aotp.h"

#include <stdbool.h>

// A copy, as kernels/relayout.ptx takes it. The first axis is the one that changes fastest.
typedef struct {
  uint64_t to, from, count;
  uint32_t element_bytes;
  uint32_t word_bytes; // 1, 2, 4 or 8: the most that both sides are aligned to.
  uint64_t axis_count; // At least 1.
  struct {
    int64_t size, to_bytes, from_bytes;
  } axes[AOTP_MAX_RANK];
} Walk;

void aotp_layout_set_row_major(aotp_tensor *tensor);
size_t aotp_layout_count(const aotp_tensor *tensor);
// From the lowest element to the end of the highest; 0 for an empty tensor.
size_t aotp_layout_bytes(const aotp_tensor *tensor);
// Whether the spans of two tensors share a byte.
bool aotp_layout_meets(const aotp_tensor *a, const aotp_tensor *b);
// False only if no two elements share their memory.
bool aotp_layout_may_repeat(const aotp_tensor *tensor);

// The rest take two tensors of one type and shape.
bool aotp_layout_same(const aotp_tensor *a, const aotp_tensor *b);
// Whether `to` has a place for each element that may differ in `from`.
bool aotp_layout_holds(const aotp_tensor *to, const aotp_tensor *from);
Walk aotp_layout_walk(const aotp_tensor *to, const aotp_tensor *from);
void aotp_layout_copy_on_host(const aotp_tensor *to, const aotp_tensor *from);

#endif
