// What the launches of matrix-vector and quantised products share.
#ifndef AOTP_STREAMING_H
#define AOTP_STREAMING_H

#include "runtime/ops/streaming_params.h"
#include "runtime/program.h"

// out = a @ weight.T * a_scales * scales + bias
typedef struct {
  const aotp_view *out;    // [rows, columns], or NULL where nothing is stored.
  const aotp_view *weight; // [columns, depth] in aligned lines, or dense AOTP_PACKED_INT4.
  // [columns], or NULL. Of int4, dense and aligned [depth / group, columns, 2]: each code stands
  // for (code - 8) * first + second.
  const aotp_view *scales;
  const aotp_view *bias; // [rows, columns], or NULL.
} aotp_streamed_product;

aotp_ptr aotp_data_of(const aotp_view *view); // 0 for NULL.
// `a` is [rows, depth] in aligned lines and `a_scales` is float32 [rows]; either may be NULL.
// False, with the run failed, if a size is too large.
bool aotp_streaming_init(aotp_run *run, aotp_streaming_params *params, int64_t rows, int64_t depth,
                         const aotp_view *a, const aotp_view *a_scales);
// Describes weight `index` of the launch, but for its share of the blocks.
bool aotp_streaming_add(aotp_run *run, aotp_streaming_params *params, int index,
                        const aotp_streamed_product *product, aotp_dtype out_dtype, int64_t group);
// States the arithmetic of the next launch.
void aotp_streaming_work(aotp_run *run, const aotp_streaming_params *params, aotp_dtype weight,
                         aotp_dtype input);

#endif
