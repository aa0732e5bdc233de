#include "runtime/ops/attention.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
// Of CUtensorMapDataType, CUtensorMapSwizzle and CUtensorMapL2promotion.
enum { MAP_UINT16 = 1, MAP_SWIZZLE_128 = 3, MAP_PROMOTE_128 = 2 };

#define BAND_BYTES (2 << 20) // Of keys and values, for 16 multiprocessors: their cache holds it.

typedef struct {
  aotp_run *run;
  const aotp_view *out, *query, *key, *value, *partials;
  aotp_ptr mask, blocks;
  int64_t all_heads, multiprocessors;
  int64_t head_size, row_bytes; // Of the kernel.
  aotp_attention_plan plan;
} Call;

static aotp_attention_strides strides_of(const aotp_view *view) {
  int64_t bytes[SIZE];
  for (int d = 0; d < SIZE; d++)
    bytes[d] = view->shape[d] == 1 ? 0 : view->strides[d] * (int64_t)aotp_dtype_bytes(view->dtype);
  return (aotp_attention_strides){bytes[BATCH], bytes[HEADS], bytes[LENGTH]};
}

static void head_size_set(Call *c, int64_t size) {
  c->head_size = size;
  c->row_bytes = size * (int64_t)aotp_dtype_bytes(c->out->dtype);
}

static bool tiles_may_differ(const Call *c) {
  return c->plan.diagonal < c->plan.keys || (c->blocks && c->plan.mask.row);
}

// Returns the number of blocks. Their order matters only where they may differ in length.
static int64_t tiles_plan(Call *c, int64_t block_queries) {
  aotp_attention_plan *plan = &c->plan;
  plan->query_tiles = (int32_t)aotp_ceil_div(plan->queries, block_queries);
  plan->block_queries = (int32_t)block_queries;
  plan->band_heads = 1;
  if (tiles_may_differ(c)) {
    int64_t head_bytes = 2 * aotp_max(plan->keys, 1) * c->row_bytes;
    int64_t heads = BAND_BYTES * aotp_ceil_div(c->multiprocessors, 16) / head_bytes;
    plan->band_heads = (uint32_t)aotp_min(aotp_max(heads, 1) * plan->heads_per_key, c->all_heads);
  }
  return c->all_heads * plan->query_tiles;
}

// ---- The portable kernels ----

// The warps of a block form a grid: each has its own queries and its own share of the keys.
typedef struct {
  int64_t query_warps, key_warps;
  int64_t shared_bytes;
} Block;

static Block block_of(const Call *c, bool wide, int64_t query_warps, int64_t key_warps) {
  int64_t stage_keys = key_warps * AOTP_ATTENTION_WARP_KEYS(wide, c->row_bytes);
  int64_t stage_count = c->plan.keys > stage_keys ? 2 : 1;
  int64_t queries = query_warps * AOTP_ATTENTION_WARP_QUERIES(wide);
  int64_t tile_bytes =
      (queries + stage_count * 2 * stage_keys) * AOTP_ATTENTION_PITCH_BYTES(c->row_bytes);
  int64_t partial_bytes =
      queries * key_warps * AOTP_ATTENTION_PARTIAL_FLOATS(c->head_size) * (int64_t)sizeof(float);
  return (Block){query_warps, key_warps, aotp_max(tile_bytes, wide ? 0 : partial_bytes)};
}

// Warps that share keys read less memory. But a small problem waits on its longest warp, so its
// warps divide the keys instead, and its queries spread over more multiprocessors.
static Block narrow_block(const Call *c) {
  int64_t warps_per_head = aotp_ceil_div(c->plan.queries, AOTP_ATTENTION_WARP_QUERIES(false));
  int64_t query_warps = AOTP_ATTENTION_WARPS;
  for (; query_warps > 1; query_warps /= 2) {
    int64_t half = query_warps / 2;
    if (half < warps_per_head &&
        c->all_heads * aotp_ceil_div(warps_per_head, half) > 2 * c->multiprocessors)
      break;
  }
  Block block = block_of(c, false, query_warps, AOTP_ATTENTION_WARPS / query_warps);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES && block.key_warps == AOTP_ATTENTION_WARPS)
    block = block_of(c, false, 2, 2);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES)
    block = block_of(c, false, AOTP_ATTENTION_WARPS, 1);
  if (block.shared_bytes > AOTP_ATTENTION_SHARED_BYTES)
    block = block_of(c, false, 2, 1);
  return block;
}

// It needs a block for every third multiprocessor, and queries for most of a block's warps.
static bool wide_is_quicker(const Call *c) {
  int64_t tile_queries = (int64_t)AOTP_ATTENTION_WARPS * AOTP_ATTENTION_WARP_QUERIES(true);
  int64_t blocks = c->all_heads * aotp_ceil_div(c->plan.queries, tile_queries);
  return c->plan.queries > AOTP_WIDE_LEAST_QUERIES && 3 * blocks >= c->multiprocessors;
}

static bool wide_can_reach(const Call *c) {
  return (c->plan.key.row | c->plan.value.row) <= UINT32_MAX;
}

static void portable_launch(Call *c, size_t kernel, bool wide) {
  Block block = wide ? block_of(c, true, AOTP_ATTENTION_WARPS, 1) : narrow_block(c);
  aotp_launch_shape shape = {
      {tiles_plan(c, block.query_warps * AOTP_ATTENTION_WARP_QUERIES(wide)), 1, 1},
      {32, (uint32_t)block.key_warps, (uint32_t)block.query_warps},
      (uint32_t)block.shared_bytes};
  aotp_arg args[] = {AOTP_WRITES(c->out->data), AOTP_READS(c->query->data),
                     AOTP_READS(c->key->data),  AOTP_READS(c->value->data),
                     AOTP_READS(c->mask),       AOTP_READS(c->blocks),
                     AOTP_STRUCT(c->plan)};
  aotp_launch(c->run, kernel, shape, args, AOTP_COUNT(args));
}

// ---- Hopper ----

static bool can_map(const aotp_view *view) {
  for (int d = 0; d < RANK; d++)
    if (view->shape[d] < 1 || (view->shape[d] > 1 && view->strides[d] < 1))
      return false;
  return true;
}

static aotp_tensor_map map_of(const aotp_view *view, uint32_t rows) {
  aotp_tensor_map map = {.view = {.data = view->data, .dtype = view->dtype, .rank = RANK},
                         .box = {1, 1, rows, 64},
                         .type = MAP_UINT16,
                         .swizzle = MAP_SWIZZLE_128,
                         .l2_promotion = MAP_PROMOTE_128};
  for (int d = 0; d < RANK; d++) {
    map.view.shape[d] = view->shape[d];
    map.view.strides[d] = d == SIZE ? 1 : view->shape[d] == 1 ? 8 : view->strides[d];
  }
  return map;
}

static aotp_arg map_argument(const aotp_tensor_map *map, uint32_t access) {
  return (aotp_arg){map, sizeof *map, AOTP_ARG_TENSOR_MAP | access};
}

// Its start takes longer than all of a small problem does in the narrow kernel.
static bool hopper_is_quicker(const Call *c) {
  enum { FEW_KEYS = 256 };
  int64_t tiles = c->all_heads * aotp_ceil_div(c->plan.queries, AOTP_HOPPER_QUERIES);
  return c->plan.keys > FEW_KEYS || 3 * tiles >= c->multiprocessors;
}

static int64_t hopper_room(const Call *c) {
  return c->multiprocessors * AOTP_HOPPER_RESIDENTS(c->head_size);
}

// Two blocks share a tile where the run would otherwise wait for its longest, with the GPU part
// idle.
static bool pairs_share_tiles(const Call *c, int64_t tiles) {
  enum { UNSHARED_STEPS = 4 };
  return c->plan.keys > UNSHARED_STEPS * AOTP_HOPPER_KEYS(c->head_size) &&
         (tiles_may_differ(c) ? tiles : 2 * tiles) <= hopper_room(c);
}

// A block takes several tiles if they see the same keys, it can keep those, and then all blocks run
// at once.
static int64_t block_tiles(const Call *c) {
  enum { MOST_TILES = 3 };
  const aotp_attention_plan *plan = &c->plan;
  int64_t head_blocks = hopper_room(c) / c->all_heads;
  if (!head_blocks || plan->diagonal < plan->keys || c->blocks ||
      plan->keys > AOTP_HOPPER_STAGES * AOTP_HOPPER_KEYS(c->head_size))
    return 1;
  int64_t tiles = aotp_ceil_div(aotp_ceil_div(plan->queries, AOTP_HOPPER_QUERIES), head_blocks);
  return tiles <= MOST_TILES ? tiles : 1;
}

static void hopper_launch(Call *c, size_t kernel) {
  uint32_t keys = AOTP_HOPPER_KEYS(c->head_size);
  int64_t tiles = tiles_plan(c, block_tiles(c) * AOTP_HOPPER_QUERIES);
  c->plan.splits = pairs_share_tiles(c, tiles) ? 2 : 1;
  aotp_launch_shape shape = {{aotp_ceil_div(tiles * c->plan.splits, 2) * 2, 1, 1},
                             {128, 1, 1},
                             (uint32_t)AOTP_HOPPER_ATTENTION_BYTES(c->head_size)};
  aotp_tensor_map maps[] = {map_of(c->out, AOTP_HOPPER_QUERIES),
                            map_of(c->query, AOTP_HOPPER_QUERIES), map_of(c->key, keys),
                            map_of(c->value, keys)};
  aotp_arg args[] = {map_argument(&maps[0], AOTP_ARG_WRITE),
                     map_argument(&maps[1], AOTP_ARG_READ),
                     map_argument(&maps[2], AOTP_ARG_READ),
                     map_argument(&maps[3], AOTP_ARG_READ),
                     AOTP_READS(c->mask),
                     AOTP_READS(c->blocks),
                     AOTP_STRUCT(c->plan)};
  aotp_launch(c->run, kernel, shape, args, AOTP_COUNT(args));
}

// ---- A few queries ----

static int64_t decode_tiles(Call *c) {
  aotp_attention_plan *plan = &c->plan;
  plan->query_tiles =
      (int32_t)aotp_ceil_div((int64_t)plan->queries * plan->heads_per_key, AOTP_DECODE_ROWS);
  return c->all_heads / plan->heads_per_key * plan->query_tiles;
}

static int64_t decode_chunks(const Call *c) {
  return aotp_max(aotp_ceil_div(c->plan.keys, AOTP_DECODE_WARP_KEYS(c->row_bytes)), 1);
}

// Enough to fill the GPU. A few keys are not worth a merge.
static int64_t decode_splits(const Call *c, int64_t tiles) {
  int64_t blocks = aotp_min(c->multiprocessors, AOTP_DECODE_MOST_BLOCKS);
  int64_t chunks = decode_chunks(c);
  if (c->plan.keys <= AOTP_DECODE_UNSPLIT_KEYS)
    return 1;
  return aotp_max(aotp_min(aotp_min(blocks / tiles, chunks / 4), AOTP_DECODE_MOST_SPLITS), 1);
}

static void decode_launch(Call *c, size_t kernel, int64_t tiles, int64_t splits,
                          aotp_ptr partials) {
  aotp_launch_shape shape = {{tiles * splits, 1, 1}, {32, AOTP_DECODE_WARPS, 1}, 0};
  c->plan.splits = (uint32_t)splits;
  aotp_arg args[] = {AOTP_WRITES(partials ? 0 : c->out->data),
                     AOTP_WRITES(partials),
                     AOTP_READS(c->query->data),
                     AOTP_READS(c->key->data),
                     AOTP_READS(c->value->data),
                     AOTP_READS(c->mask),
                     AOTP_STRUCT(c->plan)};
  aotp_launch(c->run, kernel, shape, args, AOTP_COUNT(args));
}

// A cluster saves the second kernel, unless it is too few blocks for so many keys.
static void few_queries_launch(Call *c, size_t decode, size_t merge, const size_t *cluster) {
  enum { CLUSTER_CHUNKS = 4 * AOTP_DECODE_WARPS * AOTP_DECODE_ROWS };
  int64_t tiles = decode_tiles(c), splits = decode_splits(c, tiles);
  aotp_attention_plan *plan = &c->plan;
  if (plan->key_size == c->head_size && plan->key.row == c->row_bytes &&
      plan->value_size == c->head_size && plan->value.row == c->row_bytes)
    plan->dense_keys = plan->keys;
  if (splits == 1) {
    decode_launch(c, decode, tiles, 1, 0);
  } else if (cluster && splits >= AOTP_DECODE_ROWS / 2 &&
             (splits <= AOTP_DECODE_ROWS || decode_chunks(c) <= CLUSTER_CHUNKS)) {
    decode_launch(c, *cluster, tiles, AOTP_DECODE_ROWS, 0);
  } else {
    decode_launch(c, decode, tiles, splits, c->partials->data);
    aotp_arg args[] = {AOTP_WRITES(c->out->data), AOTP_READS(c->partials->data),
                       AOTP_STRUCT(c->plan)};
    aotp_launch(c->run, merge, (aotp_launch_shape){{tiles, 1, 1}, {32, AOTP_DECODE_WARPS, 1}, 0},
                args, AOTP_COUNT(args));
  }
}

// ---- The ops ----

static aotp_attention_plan plan_of(const Call *c, int64_t causal) {
  int64_t heads = c->query->shape[HEADS];
  int64_t queries = c->query->shape[LENGTH], keys = c->key->shape[LENGTH];
  int64_t diagonals[] = {[AOTP_NOT_CAUSAL] = keys,
                         [AOTP_CAUSAL_FROM_FIRST] = 0,
                         [AOTP_CAUSAL_TO_LAST] = keys - queries};
  return (aotp_attention_plan){
      .out = strides_of(c->out),
      .query = strides_of(c->query),
      .key = strides_of(c->key),
      .value = strides_of(c->value),
      .heads = (int32_t)heads,
      .all_heads = (uint32_t)c->all_heads,
      .heads_per_key = (int32_t)(heads / c->key->shape[HEADS]),
      .heads_per_value = (int32_t)(heads / c->value->shape[HEADS]),
      .queries = (int32_t)queries,
      .keys = (int32_t)keys,
      .key_size = (int32_t)c->key->shape[SIZE],
      .value_size = (int32_t)c->value->shape[SIZE],
      .diagonal = (int32_t)diagonals[causal],
  };
}

static void mask_plan(Call *c, const aotp_view *mask, const aotp_view *blocks) {
  aotp_attention_plan *plan = &c->plan;
  c->mask = mask->data;
  plan->mask = strides_of(mask);
  plan->mask_dtype = (int32_t)mask->dtype;
  int64_t multiples =
      aotp_alignment(c->run, mask->data) | plan->mask.batch | plan->mask.head | plan->mask.row;
  plan->paired_keys = mask->dtype != AOTP_FLOAT32 && multiples % 4 == 0 ? plan->keys : 0;
  if (blocks && plan->keys > AOTP_ATTENTION_UNSUMMED_KEYS) {
    c->blocks = blocks->data;
    plan->blocks = strides_of(blocks);
  }
}

// As if the mask hid nothing, which only a run can tell.
static void work_state(const Call *c) {
  const aotp_attention_plan *plan = &c->plan;
  double middle = plan->diagonal + (plan->queries + 1) / 2.0;
  double seen = aotp_max_float(aotp_min_float(middle, plan->keys), 0);
  aotp_work(c->run, c->out->dtype == AOTP_FLOAT32 ? AOTP_MATH_TF32 : AOTP_MATH_HALF,
            2 * seen * (double)c->all_heads * plan->queries * (plan->key_size + plan->value_size),
            0);
}

void aotp_attention(aotp_run *run, const aotp_view *out, const aotp_view *query,
                    const aotp_view *key, const aotp_view *value, const aotp_view *mask,
                    const aotp_view *blocks, int64_t causal, double scale, int64_t rule,
                    int64_t head_size, int64_t kinds, size_t narrow, size_t wide, size_t hopper,
                    size_t decode, size_t merge, size_t cluster, const aotp_view *partials) {
  Call c = {run,
            out,
            query,
            key,
            value,
            partials,
            .all_heads = query->shape[BATCH] * query->shape[HEADS],
            .multiprocessors = aotp_run_device(run)->multiprocessors};
  if (c.all_heads == 0 || query->shape[LENGTH] == 0 || value->shape[SIZE] == 0)
    return;
  c.plan = plan_of(&c, causal);
  c.plan.scale = (float)scale;
  c.plan.rule = (int32_t)rule;
  if (mask && c.plan.keys)
    mask_plan(&c, mask, blocks);
  work_state(&c);
  head_size_set(&c, aotp_max(head_size, AOTP_ATTENTION_LEAST_FAST_HEAD));
  if (kinds & AOTP_ATTENTION_DECODE && c.plan.queries <= AOTP_DECODE_QUERIES) {
    bool has_cluster = kinds & AOTP_ATTENTION_SPLIT && aotp_kernel_usable(run, cluster);
    few_queries_launch(&c, decode, merge, has_cluster ? &cluster : NULL);
  } else if (kinds & AOTP_ATTENTION_HOPPER && aotp_kernel_usable(run, hopper) &&
             hopper_is_quicker(&c) && can_map(out) && can_map(query) && can_map(key) &&
             can_map(value)) {
    hopper_launch(&c, hopper);
  } else if (kinds & AOTP_ATTENTION_WIDE && wide_is_quicker(&c) && wide_can_reach(&c)) {
    portable_launch(&c, wide, true);
  } else {
    head_size_set(&c, head_size);
    portable_launch(&c, narrow, false);
  }
}

void aotp_attention_blocks(aotp_run *run, size_t kernel, const aotp_view *blocks,
                           const aotp_view *mask, int64_t rule) {
  aotp_attention_blocks_plan plan = {
      .mask = strides_of(mask),
      .heads = (int32_t)blocks->shape[HEADS],
      .queries = (int32_t)mask->shape[LENGTH],
      .keys = (int32_t)mask->shape[3],
      .rows = (int32_t)blocks->shape[LENGTH],
      .columns = (int32_t)blocks->shape[3],
      .dtype = (int32_t)mask->dtype,
      .rule = (int32_t)rule,
  };
  if (mask->shape[BATCH] == 0 || mask->shape[HEADS] == 0 || plan.queries == 0)
    return;
  aotp_launch_shape shape = {{blocks->shape[BATCH] * plan.heads * plan.rows * plan.columns, 1, 1},
                             {AOTP_ATTENTION_BLOCKS_THREADS, 1, 1},
                             0};
  aotp_arg args[] = {AOTP_WRITES(blocks->data), AOTP_READS(mask->data), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}

void aotp_attention_operand(aotp_run *run, size_t kernel, int64_t threads,
                            const aotp_epilogue *code) {
  aotp_launch_shape shape = {{aotp_ceil_div(threads, AOTP_ATTENTION_OPERAND_THREADS), 1, 1},
                             {AOTP_ATTENTION_OPERAND_THREADS, 1, 1},
                             0};
  aotp_launch_fused(run, kernel, shape, &AOTP_VALUE(int64_t, threads), 1, code);
}
