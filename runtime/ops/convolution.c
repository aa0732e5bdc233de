// A transposed convolution runs as one ordinary convolution per phase: the outputs whose places
// leave the same remainders by the strides are reached by the same taps.
#include "runtime/ops/convolution.h"

#include "runtime/ops/vendor_convolution.h"

typedef aotp_convolution_args Convolution;

// The outputs first_output, first_output + output_step, ... and the taps likewise.
typedef struct {
  int64_t outputs, first_output, output_step;
  int64_t taps, first_tap, tap_period;
  int64_t origin, step, tap_step; // As in aotp_axis.
} Phase;

static int axis_count(const Convolution *c) {
  return c->out->rank - 2;
}

static int64_t element_bytes(const Convolution *c) {
  return c->out->dtype == AOTP_FLOAT32 ? 4 : 2;
}

static int64_t phases_along(const Convolution *c, int axis) {
  const int64_t outputs = c->out->shape[2 + axis];
  if (!c->transposed)
    return 1;
  return c->stride[axis] < outputs ? c->stride[axis] : outputs;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static Phase phase_of(const Convolution *c, int axis, int64_t remainder) {
  const int64_t outputs = c->out->shape[2 + axis], taps = c->weight->shape[3 + axis];
  const int64_t stride = c->stride[axis], padding = c->padding[axis], dilation = c->dilation[axis];
  if (!c->transposed)
    return (Phase){outputs, 0, 1, taps, 0, 1, -padding, stride, dilation};

  // Input i reaches output i * stride - padding + tap * dilation.
  const int64_t common = common_divisor(stride, dilation), period = stride / common;
  int64_t tap = 0;
  while (tap < taps && (remainder + padding - tap * dilation) % stride != 0)
    tap++;
  return (Phase){.outputs = (outputs - remainder + stride - 1) / stride,
                 .first_output = remainder,
                 .output_step = stride,
                 .taps = (taps - tap + period - 1) / period,
                 .first_tap = tap < taps ? tap : 0,
                 .tap_period = period,
                 .origin = (remainder + padding - tap * dilation) / stride,
                 .step = 1,
                 .tap_step = -dilation / common};
}

static void set_axis(aotp_gemm_job *job, const Convolution *c, int axis, Phase phase) {
  const int64_t out_stride = aotp_stride_of(c->out, 2 + axis);
  const int64_t weight_stride = aotp_stride_of(c->weight, 3 + axis);
  job->out += (aotp_ptr)(phase.first_output * out_stride * element_bytes(c));
  job->b += (aotp_ptr)(phase.first_tap * weight_stride * element_bytes(c));
  job->params.axes[AOTP_SPATIAL_AXES - axis_count(c) + axis] = (aotp_axis){
      .outputs = aotp_divisor_of(phase.outputs),
      .taps = aotp_divisor_of(phase.taps ? phase.taps : 1),
      .inputs = (int32_t)c->input->shape[3 + axis],
      .origin = (int32_t)phase.origin,
      .step = (int32_t)phase.step,
      .tap_step = (int32_t)phase.tap_step,
      .input_stride = (int32_t)aotp_stride_of(c->input, 3 + axis),
      .weight_stride = phase.taps > 1 ? (int32_t)(weight_stride * phase.tap_period) : 0,
      .out_stride = phase.outputs > 1 ? (int32_t)(out_stride * phase.output_step) : 0,
  };
}

static void set_operands(aotp_gemm_job *job, const Convolution *c) {
  aotp_gemm_params *p = &job->params;
  const int64_t channel_stride = aotp_stride_of(c->out, 1);
  job->out = c->out->data;
  job->a = c->input->data;
  job->b = c->weight->data;
  job->epilogue = c->epilogue;
  p->channels = (int32_t)c->input->shape[2];
  p->out = (aotp_strides){p->batches.value > 1 ? p->columns * channel_stride : 0,
                          aotp_stride_of(c->out, 0), channel_stride};
  p->a = (aotp_strides){aotp_stride_of(c->input, 1), aotp_stride_of(c->input, 0), 0};
  p->b = (aotp_strides){aotp_stride_of(c->weight, 0), 0, aotp_stride_of(c->weight, 1)};
  if (c->bias) {
    job->bias = c->bias->data;
    p->beta = 1;
    p->bias = (aotp_strides){p->columns * c->bias->strides[0], 0, c->bias->strides[0]};
  }
}

static bool job_of_phase(aotp_run *run, aotp_gemm_job *job, const Convolution *c, int64_t index) {
  const int64_t chunk = AOTP_CHUNK_BYTES / element_bytes(c);
  const int64_t tap_depth = (c->input->shape[2] + chunk - 1) / chunk * chunk;
  int64_t rows = c->out->shape[0], depth = tap_depth;
  Phase phases[AOTP_SPATIAL_AXES];
  const int axes = axis_count(c);
  for (int axis = 0; axis < axes; axis++) {
    phases[axis] = phase_of(c, axis, index % phases_along(c, axis));
    index /= phases_along(c, axis);
    rows *= phases[axis].outputs;
    depth *= phases[axis].taps;
  }
  if (!aotp_gemm_job_init(run, job, c->out->dtype, c->weight->shape[0], rows, c->weight->shape[1],
                          depth))
    return false;
  job->params.tap_depth = aotp_divisor_of(tap_depth);
  job->params.flags = tap_depth != c->input->shape[2] ? AOTP_GEMM_RAGGED : 0;
  set_operands(job, c);
  for (int axis = 0; axis < axes; axis++)
    set_axis(job, c, axis, phases[axis]);
  return true;
}

// Within an image the kernels count in 32 bits, and places that lie in the padding wrap around.
static bool fits_indices(const Convolution *c) {
  bool fits = aotp_span_of(c->out, 2) <= INT32_MAX && aotp_span_of(c->input, 2) <= INT32_MAX &&
              aotp_span_of(c->weight, 2) <= INT32_MAX;
  int64_t tap_offset = c->input->shape[2];
  for (int axis = 0; axis < axis_count(c); axis++) {
    const int64_t extent = c->weight->shape[3 + axis] * c->dilation[axis];
    const int64_t stride = aotp_stride_of(c->input, 3 + axis);
    fits = fits && c->input->shape[3 + axis] + 2 * c->padding[axis] + extent <= INT32_MAX / 2 &&
           stride <= INT32_MAX && (extent - c->dilation[axis]) * stride <= INT32_MAX - tap_offset;
    if (fits)
      tap_offset += (extent - c->dilation[axis]) * stride;
  }
  return fits;
}

// The phases that are left to the built-in kernels.
static int64_t begin(aotp_run *run, const Convolution *c) {
  for (int dim = 0; dim < c->out->rank; dim++)
    if (c->out->shape[dim] == 0)
      return 0;
  if (!fits_indices(c))
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "an image of a convolution overflows a 32-bit index; use smaller inputs");
  if (aotp_failed(run))
    return 0;
#ifdef AOTP_USE_CUDNN
  if (!c->epilogue && aotp_vendor_convolution(run, c))
    return 0;
#endif
  int64_t phases = 1;
  for (int axis = 0; axis < axis_count(c); axis++)
    phases *= phases_along(c, axis);
  return phases;
}

static void launch_depthwise(aotp_run *run, aotp_gemm_job *job, size_t kernel, int64_t width) {
  aotp_gemm_params *p = &job->params;
  const int64_t channels = (int64_t)p->batches.value * p->columns / width;
  if (channels > AOTP_GEMM_MAX_SIZE / p->rows) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "the output of a depthwise convolution overflows a 32-bit index; use smaller inputs");
    return;
  }
  const bool by_rows = p->out.column != 1 && !job->epilogue;
  p->flags = by_rows ? AOTP_GEMM_OUT_BY_ROWS : 0;
  p->inner_tiles = aotp_divisor_of(by_rows ? p->rows : channels);
  p->outer_tiles = aotp_divisor_of(by_rows ? channels : p->rows);
  aotp_gemm_launch_plain(run, job, kernel, channels * p->rows);
}

void aotp_convolution(aotp_run *run, const aotp_view *out, const aotp_view *input,
                      const aotp_view *weight, const aotp_view *bias, const int64_t *stride,
                      const int64_t *padding, const int64_t *dilation, int64_t transposed,
                      const aotp_variant *variants, size_t sum, const aotp_view *partials,
                      int64_t arithmetic, size_t kernel, int64_t depthwise_width,
                      const aotp_epilogue *epilogue) {
  const Convolution c = {out,     input,    weight,          bias,    stride,
                         padding, dilation, transposed != 0, epilogue};
  const aotp_gemm_kernels kernels = {variants, sum, partials, (aotp_gemm_arithmetic)arithmetic};
  const int64_t phases = begin(run, &c);
  aotp_gemm_job job;
  for (int64_t phase = 0; phase < phases && job_of_phase(run, &job, &c, phase); phase++)
    if (depthwise_width)
      launch_depthwise(run, &job, kernel, depthwise_width);
    else
      aotp_gemm_launch(run, &job, &kernels);
}
