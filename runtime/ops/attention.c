#include "runtime/ops/attention.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

enum { BATCH, HEADS, LENGTH, SIZE };

// The warps of a block form a grid: each has its own queries and its own share of the keys.
typedef struct {
  int64_t query_warps, key_warps;
  int64_t shared_bytes;
} Block;

static Block block_of(int64_t query_warps, int64_t key_warps, int64_t head_size, int64_t row_bytes,
                      int64_t keys) {
  int64_t stage_keys = key_warps * AOTP_ATTENTION_WARP_KEYS(row_bytes);
  int64_t stage_count = keys > stage_keys ? 2 : 1;
  int64_t rows = query_warps * AOTP_ATTENTION_WARP_QUERIES + stage_count * 2 * stage_keys;
  int64_t tile_bytes = rows * AOTP_ATTENTION_PITCH_BYTES(row_bytes);
  int64_t partial_bytes = query_warps * key_warps * AOTP_ATTENTION_WARP_QUERIES *
                          AOTP_ATTENTION_PARTIAL_FLOATS(head_size) * (int64_t)sizeof(float);
  return (Block){query_warps, key_warps, tile_bytes > partial_bytes ? tile_bytes : partial_bytes};
}

// Warps that share keys read less memory. But a small problem waits on its longest warp, so its
// warps divide the keys instead, and its queries spread over more multiprocessors.
static Block block_choose(const aotp_run *run, const aotp_view *query, int64_t keys,
                          int64_t head_size) {
  int64_t row_bytes = head_size * (int64_t)aotp_dtype_bytes(query->dtype);
  int64_t warps_per_head = aotp_ceil_div(query->shape[LENGTH], AOTP_ATTENTION_WARP_QUERIES);
  int64_t heads = query->shape[BATCH] * query->shape[HEADS];
  int64_t query_warps = AOTP_ATTENTION_WARPS;
  for (; query_warps > 1; query_warps /= 2) {
    int64_t half = query_warps / 2;
    if (half < warps_per_head &&
        heads * aotp_ceil_div(warps_per_head, half) > aotp_run_device(run)->multiprocessors)
      break;
  }
  Block block =
      block_of(query_warps, AOTP_ATTENTION_WARPS / query_warps, head_size, row_bytes, keys);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES && block.key_warps == AOTP_ATTENTION_WARPS)
    block = block_of(2, 2, head_size, row_bytes, keys);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES)
    block = block_of(AOTP_ATTENTION_WARPS, 1, head_size, row_bytes, keys);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES)
    block = block_of(2, 1, head_size, row_bytes, keys);
  return block;
}

static aotp_attention_strides strides_of(const aotp_view *view) {
  int64_t bytes = (int64_t)aotp_dtype_bytes(view->dtype);
  return (aotp_attention_strides){view->strides[BATCH] * bytes, view->strides[HEADS] * bytes,
                                  view->strides[LENGTH] * bytes};
}

void aotp_attention(aotp_run *run, size_t kernel, int64_t head_size, const aotp_view *out,
                    const aotp_view *query, const aotp_view *key, const aotp_view *value,
                    const aotp_view *mask, int64_t causal, double scale) {
  int64_t heads = query->shape[HEADS];
  int64_t queries = query->shape[LENGTH];
  int64_t keys = key->shape[LENGTH];
  if (query->shape[BATCH] == 0 || heads == 0 || queries == 0 || value->shape[SIZE] == 0)
    return;
  Block block = block_choose(run, query, keys, head_size);
  int64_t diagonals[] = {[AOTP_NOT_CAUSAL] = keys,
                         [AOTP_CAUSAL_FROM_FIRST] = 0,
                         [AOTP_CAUSAL_TO_LAST] = keys - queries};
  aotp_attention_plan plan = {
      .out = strides_of(out),
      .query = strides_of(query),
      .key = strides_of(key),
      .value = strides_of(value),
      .heads = (int32_t)heads,
      .heads_per_key = (int32_t)(heads / key->shape[HEADS]),
      .heads_per_value = (int32_t)(heads / value->shape[HEADS]),
      .queries = (int32_t)queries,
      .keys = (int32_t)keys,
      .key_size = (int32_t)key->shape[SIZE],
      .value_size = (int32_t)value->shape[SIZE],
      .diagonal = (int32_t)diagonals[causal],
      .query_tiles =
          (int32_t)aotp_ceil_div(queries, block.query_warps * AOTP_ATTENTION_WARP_QUERIES),
      .scale = (float)scale,
  };
  if (mask) {
    plan.mask = strides_of(mask);
    plan.mask_column_bytes = mask->strides[3] * (int64_t)aotp_dtype_bytes(mask->dtype);
    plan.mask_dtype = (int32_t)mask->dtype;
    int64_t multiples =
        aotp_alignment(run, mask->data) | plan.mask.batch | plan.mask.head | plan.mask.row;
    plan.paired_keys = plan.mask_column_bytes == 2 && multiples % 4 == 0 ? plan.keys : 0;
  }
  aotp_launch_shape shape = {{query->shape[BATCH] * heads * plan.query_tiles, 1, 1},
                             {32, (uint32_t)block.key_warps, (uint32_t)block.query_warps},
                             (uint32_t)block.shared_bytes};
  aotp_arg args[] = {
      AOTP_WRITES(out->data),  AOTP_READS(query->data),           AOTP_READS(key->data),
      AOTP_READS(value->data), AOTP_READS(mask ? mask->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}
