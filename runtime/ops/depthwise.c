#include "runtime/ops/depthwise.h"

#include "runtime/arithmetic.h"
#include "runtime/ops/depthwise_params.h"
#include "runtime/ops/gemm.h"

static aotp_image_strides image_strides(const aotp_view *view, int64_t bytes) {
  return (aotp_image_strides){aotp_stride_of(view, 0) * bytes,
                              (int32_t)(aotp_stride_of(view, view->rank - 2) * bytes),
                              (int32_t)(aotp_stride_of(view, view->rank - 1) * bytes)};
}

void aotp_depthwise(aotp_run *run, const aotp_view *out, const aotp_view *input,
                    const aotp_view *weight, const aotp_view *bias, int64_t stride,
                    const int64_t *padding, const aotp_view *sums, const aotp_epilogue *epilogue,
                    size_t kernel) {
  const int64_t bytes = out->dtype == AOTP_FLOAT32 ? 4 : 2, *shape = out->shape;
  const double outputs = (double)(shape[0] * shape[1]) * (double)(shape[2] * shape[3]);
  if (outputs == 0)
    return;
  if (outputs * (double)bytes / AOTP_CHUNK_BYTES > AOTP_GEMM_MAX_SIZE ||
      aotp_span_of(input, 1) > INT32_MAX / bytes || aotp_span_of(out, 1) > INT32_MAX / bytes) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "a depthwise convolution overflows a 32-bit index; use smaller inputs");
    return;
  }
  const int64_t chunks = shape[1] * bytes / AOTP_CHUNK_BYTES, width = aotp_slice_chunks(chunks);
  const int64_t slices = aotp_ceil_div(chunks, width), part_strips = AOTP_STRIP_THREADS / width;
  const int64_t parts =
      aotp_ceil_div(shape[2] * aotp_ceil_div(shape[3], AOTP_STRIP_PIXELS(stride)), part_strips);
  const aotp_depthwise_params params = {.chunks = aotp_divisor_of(width),
                                        .slices = aotp_divisor_of(slices),
                                        .parts = aotp_divisor_of(parts),
                                        .lines = aotp_divisor_of(shape[2]),
                                        .channels = (uint32_t)shape[1],
                                        .part_strips = (uint32_t)part_strips,
                                        .input_height = (int32_t)input->shape[3],
                                        .input_width = (int32_t)input->shape[4],
                                        .out_width = (int32_t)shape[3],
                                        .top = (int32_t)padding[0],
                                        .left = (int32_t)padding[1],
                                        .bias_bytes =
                                            bias ? (int32_t)(bias->strides[0] * bytes) : 0,
                                        .is_constant = aotp_is_constant(run, weight->data) &&
                                                       (!bias || aotp_is_constant(run, bias->data)),
                                        .input = image_strides(input, bytes),
                                        .out = image_strides(out, bytes)};
  const aotp_arg args[] = {AOTP_WRITES(out->data),
                           AOTP_READS(input->data),
                           AOTP_READS(weight->data),
                           AOTP_READS(bias ? bias->data : 0),
                           AOTP_WRITES(sums ? sums->data : 0),
                           AOTP_STRUCT(params)};
  const aotp_launch_shape grid = {{slices * parts * shape[0], 1, 1}, {AOTP_STRIP_THREADS, 1, 1}, 0};
  aotp_work(run, AOTP_MATH_FLOAT32, 2 * outputs * (double)(weight->shape[3] * weight->shape[4]), 0);
  aotp_launch_fused(run, kernel, grid, args, AOTP_COUNT(args), epilogue);
}
