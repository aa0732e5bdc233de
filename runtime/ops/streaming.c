#include "runtime/ops/streaming.h"

// Leaves the kernels' 32-bit counts of bytes room for a piece more.
#define MAX_SIZE (INT32_MAX / 4 - 65536)

aotp_ptr aotp_data_of(const aotp_view *view) {
  return view ? view->data : 0;
}

static bool size_check(aotp_run *run, int64_t size) {
  if (size > MAX_SIZE)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "a product has a size of %lld, and may have at most %d",
              (long long)size, MAX_SIZE);
  return !aotp_failed(run);
}

bool aotp_streaming_init(aotp_run *run, aotp_streaming_params *params, int64_t rows, int64_t depth,
                         const aotp_view *a, const aotp_view *a_scales) {
  *params = (aotp_streaming_params){.a_pitch = a ? a->strides[0] * aotp_factor_bytes(a->dtype) : 0,
                                    .a_scale_stride = a_scales ? a_scales->strides[0] : 0,
                                    .rows = (int32_t)rows,
                                    .depth = (int32_t)depth,
                                    .is_constant = true};
  return size_check(run, rows) && size_check(run, depth);
}

bool aotp_streaming_add(aotp_run *run, aotp_streaming_params *params, int index,
                        const aotp_streamed_product *product, aotp_dtype out_dtype, int64_t group) {
  const aotp_view *weight = product->weight, *scales = product->scales, *bias = product->bias;
  const bool is_int4 = weight->dtype == AOTP_PACKED_INT4;
  const int64_t columns = weight->shape[0] * (is_int4 ? AOTP_STRIP_COLUMNS : 1);
  aotp_streamed_weight *w = &params->weights[index];
  w->weight_pitch = weight->strides[0] * (is_int4 ? 4 : aotp_factor_bytes(weight->dtype));
  w->columns = (int32_t)columns;
  w->out_dtype = (int32_t)out_dtype;
  if (product->out) {
    w->out_row = product->out->strides[0];
    w->out_column = product->out->strides[1];
  }
  if (scales) {
    w->scale_stride = scales->strides[0];
    w->scale_dtype = (int32_t)scales->dtype;
  }
  if (bias) {
    w->bias_row = bias->strides[0];
    w->bias_column = bias->strides[1];
    w->bias_dtype = (int32_t)bias->dtype;
  }
  while (group >> w->group_shift > 1)
    w->group_shift++;
  params->is_constant &= aotp_is_constant(run, weight->data) &&
                         (!is_int4 || aotp_is_constant(run, aotp_data_of(scales)));
  return size_check(run, columns);
}

void aotp_streaming_work(aotp_run *run, const aotp_streaming_params *params, aotp_dtype weight,
                         aotp_dtype input) {
  double columns = 0;
  for (int i = 0; i < AOTP_MATVEC_PRODUCTS; i++)
    columns += params->weights[i].columns;
  aotp_work(run,
            weight == AOTP_FLOAT32 ? AOTP_MATH_FLOAT32
            : input == AOTP_INT8   ? AOTP_MATH_INT8
                                   : AOTP_MATH_HALF,
            2 * columns * params->rows * params->depth, 0);
}
