// Sums up a mask: a block of threads for each AOTP_ATTENTION_BLOCK queries by as many keys. A warp
// takes whole rows, and repeats the last query and key for those past the end.
#include "runtime/kernels/attention_scores.cuh"

extern "C" __global__ void __launch_bounds__(AOTP_ATTENTION_BLOCKS_THREADS)
    attention_blocks(uint8_t *blocks, const char *mask, aotp_attention_blocks_plan plan) {
  constexpr int WARPS = AOTP_ATTENTION_BLOCKS_THREADS / 32, BLOCK = AOTP_ATTENTION_BLOCK;
  uint32_t band = blockIdx.x / plan.columns, head = band / plan.rows;
  int first_key = blockIdx.x % plan.columns * BLOCK + threadIdx.x % 32;
  int first_query = band % plan.rows * BLOCK + threadIdx.x / 32;
  mask += head / plan.heads * plan.mask.batch + head % plan.heads * plan.mask.head;
  uint32_t bits[BLOCK / WARPS][BLOCK / 32];
#pragma unroll
  for (int i = 0; i < BLOCK / WARPS; i++)
#pragma unroll
    for (int j = 0; j < BLOCK / 32; j++) {
      const char *row = mask + min(first_query + i * WARPS, plan.queries - 1) * plan.mask.row;
      int key = min(first_key + j * 32, plan.keys - 1);
      bits[i][j] = plan.dtype == AOTP_FLOAT32 ? reinterpret_cast<const uint32_t *>(row)[key]
                                              : reinterpret_cast<const uint16_t *>(row)[key];
    }
  bool visible = false, strong = false, biased = false, anchored = true;
#pragma unroll
  for (int i = 0; i < BLOCK / WARPS; i++) {
    bool anchor = false;
#pragma unroll
    for (int j = 0; j < BLOCK / 32; j++) {
      float bias = float_from_bits(bits[i][j], plan.dtype);
      visible |= !bias_hides(bias, plan.rule);
      strong |= !bias_is_faint(bias);
      biased |= bias != 0;
      anchor |= bias_anchors(bias);
    }
    anchored &= __any_sync(~0u, anchor) != 0;
  }
  int flags = __syncthreads_or(visible) ? AOTP_BLOCK_VISIBLE : 0;
  flags |= __syncthreads_or(strong) ? AOTP_BLOCK_STRONG : 0;
  flags |= __syncthreads_or(biased) ? AOTP_BLOCK_BIASED : 0;
  flags |= __syncthreads_and(anchored) ? AOTP_BLOCK_ANCHORED : 0;
  if (threadIdx.x == 0)
    blocks[blockIdx.x] = flags;
}
