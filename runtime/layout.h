// Where a tensor's elements lie, and copies between layouts. The library, the runner and the Python
// extension each compile this. Strides may be zero or negative.
#ifndef AOTP_LAYOUT_H
#define AOTP_LAYOUT_H

#include "runtime/aotp.h"

#include <stdbool.h>

void aotp_layout_set_row_major(aotp_tensor *tensor);
// The same tensor with its strides set, if they were not.
aotp_tensor aotp_layout_strided(const aotp_tensor *tensor);
size_t aotp_layout_count(const aotp_tensor *tensor);
// From the lowest element to the end of the highest: 0 if it is empty, SIZE_MAX past counting.
size_t aotp_layout_bytes(const aotp_tensor *tensor);

// Both take two tensors of one type and shape. Strides that cannot matter are not compared.
bool aotp_layout_same(const aotp_tensor *a, const aotp_tensor *b);
void aotp_layout_copy(const aotp_tensor *to, const aotp_tensor *from); // In host memory.

// ---- For tensors whose strides are set ----

// A copy, as the kernel of relayout.c takes it. The first axis is the one that changes fastest, and
// dimensions that follow on from each other on both sides are one axis.
typedef struct {
  uint64_t to, from, count;
  uint32_t element_bytes;
  uint32_t word_bytes; // 1, 2, 4 or 8: the most that both sides are aligned to.
  uint64_t axis_count; // At least 1.
  struct {
    int64_t size, to_bytes, from_bytes;
  } axes[AOTP_MAX_RANK];
} aotp_strided_copy;

uintptr_t aotp_layout_lowest(const aotp_tensor *tensor); // The address of its lowest element.
// Whether the spans of two tensors share a byte.
bool aotp_layout_meets(const aotp_tensor *a, const aotp_tensor *b);
// False only if no two elements share their memory.
bool aotp_layout_may_repeat(const aotp_tensor *tensor);
// Whether `to` has a place for each element that may differ in `from`, which has its shape.
bool aotp_layout_holds(const aotp_tensor *to, const aotp_tensor *from);
aotp_strided_copy aotp_layout_plan_copy(const aotp_tensor *to, const aotp_tensor *from);
// Of the first axis, if it has no gaps on either side; otherwise 0.
int64_t aotp_layout_row_bytes(const aotp_strided_copy *copy);

#endif
