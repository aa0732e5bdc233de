// The two steps of runtime/ops/nms.h, computing in REAL.
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"
#include "runtime/ops/nms.h"

struct alignas(16) Box {
  REAL left, top, right, bottom;
};

__device__ inline Box box_load(const char *boxes, const aotp_nms_plan &plan, int64_t index) {
  auto corner = [&](int i) {
    return real_load(boxes + index * plan.box_bytes + i * plan.corner_bytes, plan.dtype);
  };
  return {corner(0), corner(1), corner(2), corner(3)};
}

// Never fused with a sum.
__device__ inline REAL product(REAL a, REAL b) {
  return sizeof(REAL) == 8 ? __dmul_rn(a, b) : __fmul_rn(a, b);
}

// A last bit decides for boxes at the threshold, so this rounds just where torchvision's compiled
// CUDA kernel does: that fuses the later box's area into the sum, and has a float32 threshold.
__device__ inline bool overlap(const Box &early, const Box &late, const aotp_nms_plan &plan) {
  auto length = [&](REAL low, REAL high) { return real_round(high - low, plan.dtype); };
  REAL width = length(fmax(early.left, late.left), fmin(early.right, late.right));
  REAL height = length(fmax(early.top, late.top), fmin(early.bottom, late.bottom));
  REAL shared = product(fmax(width, REAL(0)), fmax(height, REAL(0)));
  if (shared == 0 && plan.threshold >= 0)
    return false;
  REAL both = fma(late.right - late.left, length(late.top, late.bottom),
                  product(early.right - early.left, length(early.top, early.bottom)));
  return shared / (both - shared) > plan.threshold;
}

// The bits of the boxes that `box` overlaps among the first `count` of `indices`, or a group of
// them. The whole block calls it.
__device__ inline uint32_t group_overlaps(const char *boxes, const aotp_nms_plan &plan,
                                          const int64_t *indices, int64_t count, const Box &box) {
  __shared__ Box group[AOTP_NMS_GROUP];
  int size = min(count, int64_t(AOTP_NMS_GROUP));
  if (threadIdx.x < size)
    group[threadIdx.x] = box_load(boxes, plan, indices[threadIdx.x]);
  __syncthreads();
  uint32_t bits = 0;
#pragma unroll 4
  for (int i = 0; i < size; i++)
    bits |= uint32_t(overlap(group[i], box, plan)) << i;
  __syncthreads();
  return bits;
}

extern "C" __global__ void nms_compare(aotp_nms_scratch *scratch, const char *boxes,
                                       const int64_t *order, const int64_t *kept,
                                       const int64_t *count, aotp_nms_plan plan) {
  int at = thread_place(), start = blockIdx.y * AOTP_NMS_GROUP;
  int groups = (plan.size + AOTP_NMS_GROUP - 1) / AOTP_NMS_GROUP;
  bool own = blockIdx.y < groups;
  if (own && start >= (blockIdx.x + 1) * blockDim.x)
    return;
  order += plan.first;
  Box box = box_load(boxes, plan, order[min(at, int(plan.size) - 1)]);
  if (own) {
    uint32_t bits = group_overlaps(boxes, plan, order + start, plan.size - start, box);
    if (at >= start)
      scratch->overlaps[blockIdx.y][at] =
          at - start < AOTP_NMS_GROUP ? bits & ((1u << (at - start)) - 1) : bits;
    return;
  }
  int64_t end = *count, step = (gridDim.y - groups) * AOTP_NMS_GROUP;
  for (int64_t i = start - groups * AOTP_NMS_GROUP; i < end; i += step)
    if (group_overlaps(boxes, plan, kept + i, end - i, box))
      scratch->dropped[at] = 1;
}

// Settles a group, a box to a lane. Each round makes at least one more box's answer final.
__device__ inline uint32_t group_decide(bool alive, uint32_t overlaps) {
  uint32_t before, survivors = __ballot_sync(~0u, alive);
  do {
    before = survivors;
    survivors = __ballot_sync(~0u, alive && !(overlaps & before));
  } while (survivors != before);
  return survivors;
}

// A thread for each box of the panel. The warps decide in turn.
extern "C" __global__ void __launch_bounds__(AOTP_NMS_PANEL)
    nms_decide(int64_t *kept, int64_t *count, aotp_nms_scratch *scratch, const int64_t *order,
               aotp_nms_plan plan) {
  __shared__ uint32_t survivors[AOTP_NMS_GROUPS];
  int at = threadIdx.x, own = at / AOTP_NMS_GROUP, size = plan.size;
  uint32_t overlaps[AOTP_NMS_GROUPS];
#pragma unroll
  for (int group = 0; group < AOTP_NMS_GROUPS; group++)
    overlaps[group] = at < size && group <= own ? scratch->overlaps[group][at] : 0;
  int64_t earlier = plan.first ? *count : 0;
  bool alive = at < size && !(plan.first && scratch->dropped[at]);
  scratch->dropped[at] = 0;

  int place = 0, total = 0;
#pragma unroll
  for (int group = 0; group < AOTP_NMS_GROUPS; group++) {
    if (group * AOTP_NMS_GROUP >= size)
      break;
    if (group == own) {
      uint32_t bits = group_decide(alive, overlaps[group]);
      place = total + __popc(bits & ((1u << at % AOTP_NMS_GROUP) - 1));
      if (at % AOTP_NMS_GROUP == 0)
        survivors[group] = bits;
    }
    __syncthreads();
    alive = alive && !(overlaps[group] & survivors[group]);
    total += __popc(survivors[group]);
  }
  if (alive)
    kept[earlier + place] = order[plan.first + at];
  if (at == 0)
    *count = earlier + total;
}
