// Non-maximum suppression: goes through boxes in a given order, and keeps each that overlaps no box
// kept before it. It takes a panel of boxes at a time, so its scratch has a fixed size, and a box
// that was dropped is never compared again. The whole GPU compares a panel with itself and with the
// boxes kept so far; then one block decides.
#ifndef AOTP_OPS_NMS_H
#define AOTP_OPS_NMS_H

#include "runtime/ops/iterator.h"

#define AOTP_NMS_PANEL 1024
#define AOTP_NMS_GROUP 32 // Boxes that share a word, and a warp.
#define AOTP_NMS_GROUPS (AOTP_NMS_PANEL / AOTP_NMS_GROUP)

typedef struct {
  // For each box of the panel, the bits of those before it that it overlaps.
  uint32_t overlaps[AOTP_NMS_GROUPS][AOTP_NMS_PANEL];
  uint32_t dropped[AOTP_NMS_PANEL]; // By a box of an earlier panel.
} aotp_nms_scratch;

typedef struct {
  int64_t first, size; // Of the panel, in the order.
  int64_t box_bytes, corner_bytes;
  float threshold;
  int32_t dtype;
} aotp_nms_plan;

// `boxes` is [n, 4]; `order` and `kept` are dense int64 rows of n. Sets `count`, an int64, and that
// many of `kept`.
void aotp_nms(aotp_run *run, size_t compare_kernel, size_t decide_kernel, const aotp_view *boxes,
              const aotp_view *order, const aotp_view *kept, const aotp_view *count,
              const aotp_view *scratch, double threshold);

#endif
