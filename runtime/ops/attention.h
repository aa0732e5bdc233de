// Fused attention over [batch, heads, length, size] views. The kernel and the compiler include this
// file too.
#ifndef AOTP_OPS_ATTENTION_H
#define AOTP_OPS_ATTENTION_H

#include "runtime/program.h"

#define AOTP_ATTENTION_SHARED_BYTES (99 * 1024)
#define AOTP_ATTENTION_LARGEST_HEAD 256
#define AOTP_ATTENTION_WARPS 4         // The most in a block.
#define AOTP_ATTENTION_WARP_QUERIES 16 // The rows of one tensor-core product.
// A module is built for rows of `row_bytes`, and pads shorter ones with zeros.
#define AOTP_ATTENTION_WARP_KEYS(row_bytes) ((row_bytes) > 512 ? 16 : 32)
// In shared memory; the padding spreads a column over the banks.
#define AOTP_ATTENTION_PITCH_BYTES(row_bytes) ((row_bytes) + 16)
#define AOTP_ATTENTION_PARTIAL_FLOATS(head_size) ((head_size) + 8)

// Which keys a query sees: all, or those up to a diagonal that starts at the first query and key,
// or that ends at the last.
enum { AOTP_NOT_CAUSAL, AOTP_CAUSAL_FROM_FIRST, AOTP_CAUSAL_TO_LAST };

typedef struct {
  int64_t batch, head, row;
} aotp_attention_strides; // In bytes.

typedef struct {
  aotp_attention_strides out, query, key, value, mask;
  int64_t mask_column_bytes;
  int32_t heads, heads_per_key, heads_per_value;
  int32_t queries, keys, key_size, value_size;
  int32_t diagonal; // Query i sees the keys up to i + diagonal.
  int32_t query_tiles;
  int32_t mask_dtype; // 0 without a mask.
  float scale;
  int32_t paired_keys; // All if 16-bit mask elements can be read two at a time, otherwise 0.
} aotp_attention_plan;

// The rows of `out`, `query`, `key` and `value` are dense and 16-byte aligned, and are padded to a
// multiple of that, with zeros where they are read. `mask` is NULL or [batch, heads, queries,
// keys]. `head_size` is the one that the kernel was built for.
void aotp_attention(aotp_run *run, size_t kernel, int64_t head_size, const aotp_view *out,
                    const aotp_view *query, const aotp_view *key, const aotp_view *value,
                    const aotp_view *mask, int64_t causal, double scale);

#endif
