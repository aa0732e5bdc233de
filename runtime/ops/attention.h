// Fused attention over [batch, heads, length, size] views. The kernels and the compiler include
// this file too.
#ifndef AOTP_OPS_ATTENTION_H
#define AOTP_OPS_ATTENTION_H

#include "runtime/program.h"
#ifndef __cplusplus
#include "runtime/ops/epilogue.h"
#endif

// Which keys a query sees: all, or those up to a diagonal that starts at the first query and key,
// or that ends at the last.
enum { AOTP_NOT_CAUSAL, AOTP_CAUSAL_FROM_FIRST, AOTP_CAUSAL_TO_LAST };

// What a row gives whose keys are all masked.
enum {
  AOTP_SOFTMAX_FUSED,   // Zeros, and the least float32 or bfloat16 masks as minus infinity does.
  AOTP_SOFTMAX_GUARDED, // Zeros, and only minus infinity masks.
  AOTP_SOFTMAX_PLAIN,   // NaN, and only minus infinity masks.
};

// The kernels that an op has, of which each run picks one.
enum {
  AOTP_ATTENTION_NARROW = 1,
  AOTP_ATTENTION_WIDE = 2,
  AOTP_ATTENTION_HOPPER = 4,
  AOTP_ATTENTION_DECODE = 8,
  AOTP_ATTENTION_SPLIT = 16, // For DECODE: the cluster kernel, the merge and its partials.
};

// A module is built for one head size, of `row_bytes`, and pads shorter rows with zeros.
#define AOTP_ATTENTION_LARGEST_HEAD 256
#define AOTP_ATTENTION_LEAST_FAST_HEAD 64 // These two bound the modules of all but NARROW.
#define AOTP_ATTENTION_LARGEST_FAST_HEAD 128

// ---- attention.cu and attention_wide.cu ----

#define AOTP_ATTENTION_SHARED_BYTES (99 * 1024)
#define AOTP_ATTENTION_WARPS 4 // The most in a block.
#define AOTP_ATTENTION_WARP_QUERIES(wide) ((wide) ? 32 : 16)
#define AOTP_WIDE_LEAST_QUERIES 64
#define AOTP_WIDE_KEYS(row_bytes) ((row_bytes) > 128 ? 32 : 64)
#define AOTP_ATTENTION_WARP_KEYS(wide, row_bytes)                                                  \
  ((wide) ? AOTP_WIDE_KEYS(row_bytes) : (row_bytes) > 512 ? 16 : 32)
// In shared memory; the padding spreads a column over the banks.
#define AOTP_ATTENTION_PITCH_BYTES(row_bytes) ((row_bytes) + 16)
#define AOTP_ATTENTION_PARTIAL_FLOATS(head_size) ((head_size) + 8)

// ---- attention_hopper.cu ----

#define AOTP_HOPPER_QUERIES 64
#define AOTP_HOPPER_KEYS(head_size) ((head_size) > 64 ? 64 : 128)
#define AOTP_HOPPER_STAGES 2
#define AOTP_HOPPER_RESIDENTS(head_size) ((head_size) > 64 ? 2 : 3) // Blocks on a multiprocessor.
#define AOTP_HOPPER_ATTENTION_BYTES(head_size)                                                     \
  (128 +                                                                                           \
   2 * (head_size) * (AOTP_HOPPER_QUERIES + 2 * AOTP_HOPPER_STAGES * AOTP_HOPPER_KEYS(head_size)))

// ---- attention_decode.cu ----

#define AOTP_DECODE_QUERIES 8 // The most.
#define AOTP_DECODE_ROWS 8    // Of a block; and the blocks of a cluster.
#define AOTP_DECODE_WARPS 8
#define AOTP_DECODE_WARP_KEYS(row_bytes) (4096 / (row_bytes))
#define AOTP_DECODE_PARTIAL_FLOATS(head_size) ((head_size) + 4)
#define AOTP_DECODE_UNSPLIT_KEYS 256
#define AOTP_DECODE_MOST_SPLITS 32
#define AOTP_DECODE_MOST_BLOCKS 256 // Where keys are split.

// ---- attention_blocks.cu ----

#define AOTP_ATTENTION_BLOCK 64          // Queries, and keys.
#define AOTP_ATTENTION_UNSUMMED_KEYS 128 // So few are quicker to take than to look up.
#define AOTP_ATTENTION_OPERAND_THREADS 256
#define AOTP_ATTENTION_BLOCKS_THREADS 256
// What a block of a mask holds. attention_scores.cuh has the terms.
enum {
  AOTP_BLOCK_VISIBLE = 1,  // An element that does not hide its key.
  AOTP_BLOCK_STRONG = 2,   // One that is not faint.
  AOTP_BLOCK_BIASED = 4,   // One that is not zero.
  AOTP_BLOCK_ANCHORED = 8, // An anchor in every row.
};

typedef struct {
  int64_t batch, head, row;
} aotp_attention_strides; // In bytes.

typedef struct {
  aotp_attention_strides mask;
  int32_t heads, queries, keys;
  int32_t rows, columns; // Of blocks.
  int32_t dtype, rule, unused;
} aotp_attention_blocks_plan;

typedef struct {
  aotp_attention_strides out, query, key, value, mask, blocks;
  int32_t heads, heads_per_key, heads_per_value;
  int32_t queries, keys, key_size, value_size;
  int32_t diagonal;                   // Query i sees the keys up to i + diagonal.
  int32_t query_tiles, block_queries; // Blocks for a head, and the queries of each.
  int32_t mask_dtype;                 // 0 without a mask.
  float scale;
  int32_t paired_keys; // All if 16-bit mask elements can be read two at a time, otherwise 0.
  int32_t rule;
  uint32_t all_heads;
  int32_t
      dense_keys; // All if keys and values fill the kernel's rows and have no gaps, otherwise 0.
  uint32_t band_heads; // See place_find.
  uint32_t splits;     // Of the keys, among blocks.
} aotp_attention_plan;

// The rows of `out`, `query`, `key` and `value` are dense and 16-byte aligned, and are padded to a
// multiple of that, with zeros where they are read. `mask` is NULL or [batch, heads, queries,
// keys] with dense rows, and `blocks` NULL or its summary. `head_size` is that of the NARROW
// kernel.
void aotp_attention(aotp_run *run, const aotp_view *out, const aotp_view *query,
                    const aotp_view *key, const aotp_view *value, const aotp_view *mask,
                    const aotp_view *blocks, int64_t causal, double scale, int64_t rule,
                    int64_t head_size, int64_t kinds, size_t narrow, size_t wide, size_t hopper,
                    size_t decode, size_t merge, size_t cluster, const aotp_view *partials);

// `blocks` is dense bytes: [batch, heads, blocks of queries, blocks of keys]. Any of the first
// three may be 1 where the mask's stride is 0.
void aotp_attention_blocks(aotp_run *run, size_t kernel, const aotp_view *blocks,
                           const aotp_view *mask, int64_t rule);

#ifndef __cplusplus
// Launches a kernel that the tool made, which computes a mask, or rotates queries or keys.
void aotp_attention_operand(aotp_run *run, size_t kernel, int64_t threads,
                            const aotp_epilogue *code);
#endif

#endif
