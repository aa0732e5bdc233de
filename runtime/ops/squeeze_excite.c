#include "runtime/ops/squeeze_excite.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"
#include "runtime/ops/gemm.h"
#include "runtime/ops/squeeze_excite_params.h"

enum { SQUEEZE_THREADS = 512, EXCITE_BLOCKS = 3 }; // Aimed at; the blocks on each multiprocessor.

static aotp_layer_params layer_of(aotp_run *run, const aotp_view *weight, const aotp_view *bias) {
  return (aotp_layer_params){(int32_t)weight->shape[1], (int32_t)weight->strides[0],
                             (int32_t)weight->strides[1], bias ? (int32_t)bias->strides[0] : 0,
                             aotp_is_constant(run, weight->data) &&
                                 (!bias || aotp_is_constant(run, bias->data))};
}

static bool fits(aotp_run *run, double elements) {
  if (elements > INT32_MAX)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "a tensor overflows a 32-bit index; use smaller inputs");
  return elements > 0 && elements <= INT32_MAX;
}

void aotp_squeeze(aotp_run *run, const aotp_view *out, const aotp_view *sums,
                  const aotp_view *weight, const aotp_view *bias, int64_t count,
                  const aotp_epilogue *epilogue, size_t kernel) {
  const int64_t images = out->shape[0], outputs = out->shape[1], quads = sums->shape[2] / 4;
  if (!fits(run, (double)images * (double)outputs))
    return;
  int64_t groups = aotp_ceil_div(SQUEEZE_THREADS / 2, quads);
  groups *= sums->shape[1] > 8 * groups && 2 * groups * quads <= AOTP_SQUEEZE_MOST_THREADS ? 2 : 1;
  const aotp_squeeze_params params = {.layer = layer_of(run, weight, bias),
                                      .quads = aotp_divisor_of(quads),
                                      .outputs = aotp_divisor_of(outputs),
                                      .groups = (uint32_t)groups,
                                      .parts = (uint32_t)sums->shape[1],
                                      .part_stride = (uint32_t)sums->strides[1],
                                      .image_stride = (uint32_t)sums->strides[0],
                                      .out_image_stride = (uint32_t)out->strides[0],
                                      .out_stride = (uint32_t)out->strides[1],
                                      .count = (float)count};
  const aotp_launch_shape shape = {
      {images * outputs, 1, 1}, {(uint32_t)aotp_ceil_div(groups * quads, 32) * 32, 1, 1}, 0};
  const aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(sums->data), AOTP_READS(weight->data),
                           AOTP_READS(bias ? bias->data : 0), AOTP_STRUCT(params)};
  aotp_launch_fused(run, kernel, shape, args, AOTP_COUNT(args), epilogue);
}

void aotp_excite(aotp_run *run, const aotp_view *input, const aotp_view *weight,
                 const aotp_view *bias, int64_t rows, const aotp_epilogue *epilogue,
                 size_t kernel) {
  const int64_t images = input->shape[0], columns = weight->shape[0];
  if (!fits(run, (double)images * (double)rows * (double)columns))
    return;
  const int64_t chunks = columns * (int64_t)aotp_dtype_bytes(input->dtype) / AOTP_CHUNK_BYTES;
  const int64_t width = aotp_slice_chunks(chunks), slices = aotp_ceil_div(chunks, width);
  const int64_t row_step = AOTP_EXCITE_THREADS / width;
  const int64_t wanted =
      (int64_t)EXCITE_BLOCKS * aotp_run_device(run)->multiprocessors / (slices * images);
  const int64_t band_rows = row_step * aotp_ceil_div(rows, row_step * (wanted ? wanted : 1));
  const int64_t bands = aotp_ceil_div(rows, band_rows);
  const aotp_excite_params params = {.layer = layer_of(run, weight, bias),
                                     .chunks = aotp_divisor_of(width),
                                     .slices = aotp_divisor_of(slices),
                                     .bands = aotp_divisor_of(bands),
                                     .columns = (uint32_t)columns,
                                     .rows = (uint32_t)rows,
                                     .row_step = (uint32_t)row_step,
                                     .band_rows = (uint32_t)band_rows,
                                     .image_stride = (uint32_t)input->strides[0],
                                     .input_stride = (uint32_t)input->strides[1]};
  const aotp_launch_shape shape = {{slices * bands * images, 1, 1}, {AOTP_EXCITE_THREADS, 1, 1}, 0};
  const aotp_arg args[] = {AOTP_READS(input->data), AOTP_READS(weight->data),
                           AOTP_READS(bias ? bias->data : 0), AOTP_STRUCT(params)};
  aotp_launch_fused(run, kernel, shape, args, AOTP_COUNT(args), epilogue);
}
