#include "runtime/ops/hopper_gemm.h"

#include "runtime/ops/gemm_variants.h"

// The driver's enumerations. A copy of TF32 rounds, where the tensor cores would cut bits off.
enum { MAP_16_BITS = 1, MAP_TF32 = 11, SWIZZLE_128 = 3, PROMOTE_128 = 2 };
// What a map of pixels with two axes holds.
enum { MOST_CORNER = 127, MOST_OFFSET = 255 };
enum { BAND_COLUMNS = 2048, PANEL_COLUMNS = 64 };

static int64_t element_bytes(const aotp_gemm_params *p) {
  return p->dtype == AOTP_FLOAT32 ? 4 : 2;
}

// How far the last window starts from the input's last pixel.
static int64_t upper_corner(const aotp_axis *axis) {
  return axis->origin + ((int64_t)axis->outputs.value - 1) * axis->step - (axis->inputs - 1);
}

static bool axis_fits(const aotp_axis *axis) {
  const int64_t reach = ((int64_t)axis->taps.value - 1) * axis->tap_step;
  return axis->step <= AOTP_HOPPER_MOST_STEP && reach >= 0 && reach <= MOST_OFFSET &&
         axis->origin >= -MOST_CORNER && axis->origin <= MOST_CORNER &&
         upper_corner(axis) >= -MOST_CORNER && upper_corner(axis) <= MOST_CORNER;
}

// Its taps must follow each other evenly, as B's last coordinate.
static bool convolution_fits(const aotp_gemm_params *p) {
  const aotp_axis *deep = &p->axes[0], *down = &p->axes[1], *across = &p->axes[2];
  return p->batches.value == 1 && deep->outputs.value == 1 && deep->taps.value == 1 &&
         deep->origin == 0 && axis_fits(down) && axis_fits(across) &&
         (down->taps.value == 1 || across->taps.value == 1 ||
          down->weight_stride == (int64_t)across->weight_stride * across->taps.value);
}

// One that differs from row to row is loaded in pairs, which a turned tile does not hold.
static bool bias_fits(const aotp_run *run, const aotp_gemm_job *job, aotp_hopper_tile tile) {
  const aotp_strides bias = job->params.bias;
  return bias.row == 0 ||
         (!AOTP_HOPPER_IS_TURNED(tile) && element_bytes(&job->params) == 2 && bias.column == 1 &&
          (bias.row | bias.batch) % 2 == 0 && aotp_alignment(run, job->bias) >= 4);
}

bool aotp_hopper_takes(const aotp_run *run, const aotp_gemm_job *job, aotp_hopper_tile tile) {
  const aotp_gemm_params *p = &job->params;
  const int64_t chunk = AOTP_CHUNK_BYTES / element_bytes(p);
  const uint32_t out = p->channels && p->flags & AOTP_GEMM_OUT_BY_ROWS
                           ? AOTP_GEMM_OUT_BY_ROWS
                           : AOTP_GEMM_OUT_EVEN | AOTP_GEMM_OUT_CHUNKS;
  if ((p->flags & (out | AOTP_GEMM_OUT_BY_ROWS | AOTP_GEMM_OUT_FLOAT)) != out ||
      p->columns % chunk != 0 || p->depth == 0 || p->alpha != 1 || !bias_fits(run, job, tile) ||
      (double)p->batches.value * p->rows * p->columns > 64.0 * 32 * AOTP_GEMM_MAX_SIZE / 8)
    return false;
  if (p->channels)
    return convolution_fits(p);
  return p->a.row >= p->depth && p->b.row && p->b.column; // Nothing is broadcast.
}

static aotp_tensor_map map_of(const aotp_gemm_params *p, aotp_view view) {
  view.dtype = (aotp_dtype)p->dtype;
  view.strides[view.rank - 1] = 1;
  for (int dim = 0; dim < view.rank - 1; dim++)
    if (view.shape[dim] == 1) // Its stride is arbitrary, and must still be aligned.
      view.strides[dim] = AOTP_CHUNK_BYTES;
  aotp_tensor_map map = {view, {1, 1, 1, 1, 1}, MAP_16_BITS, SWIZZLE_128, PROMOTE_128};
  map.type = p->dtype == AOTP_FLOAT32 ? MAP_TF32 : MAP_16_BITS;
  map.box[view.rank - 1] = AOTP_HOPPER_STAGE_BYTES / (uint32_t)element_bytes(p);
  return map;
}

// Of `layers` matrices, from which a copy takes `box_lines` lines.
static aotp_tensor_map matrix_map(const aotp_gemm_params *p, aotp_ptr data, int64_t layers,
                                  int64_t layer_stride, int64_t lines, int64_t line_stride,
                                  int64_t length, int box_lines) {
  aotp_tensor_map map = map_of(p, (aotp_view){.data = data,
                                              .rank = 3,
                                              .shape = {layer_stride ? layers : 1, lines, length},
                                              .strides = {layer_stride, line_stride}});
  map.box[1] = (uint32_t)box_lines;
  return map;
}

static aotp_pixel_map pixel_map(const aotp_gemm_job *job, int rows) {
  const aotp_gemm_params *p = &job->params;
  const aotp_axis *down = &p->axes[1], *across = &p->axes[2];
  const int64_t images = p->rows / down->outputs.value / across->outputs.value;
  const aotp_view view = {.data = job->a,
                          .rank = 4,
                          .shape = {images, down->inputs, across->inputs, p->channels},
                          .strides = {p->a.row, down->input_stride, across->input_stride}};
  return (aotp_pixel_map){
      map_of(p, view),
      {down->origin, across->origin},
      {(int32_t)upper_corner(down), (int32_t)upper_corner(across)},
      {down->step ? (uint32_t)down->step : 1, across->step ? (uint32_t)across->step : 1},
      (uint32_t)rows};
}

static aotp_tensor_map b_map(const aotp_gemm_job *job, aotp_hopper_tile tile) {
  const aotp_gemm_params *p = &job->params;
  const aotp_axis *down = &p->axes[1], *across = &p->axes[2];
  const int lines = tile.columns / tile.cluster;
  if (p->channels)
    return matrix_map(p, job->b, (int64_t)down->taps.value * across->taps.value,
                      across->taps.value > 1 ? across->weight_stride : down->weight_stride,
                      p->columns, p->b.column, p->channels, lines);
  if (p->b.row != 1) // It is dense along its columns.
    return matrix_map(p, job->b, p->batches.value, p->b.batch, p->depth, p->b.row, p->columns,
                      PANEL_COLUMNS);
  return matrix_map(p, job->b, p->batches.value, p->b.batch, p->columns, p->b.column, p->depth,
                    lines);
}

static aotp_hopper_plan plan_tiles(const aotp_gemm_params *p, aotp_hopper_tile tile) {
  const int64_t down = aotp_ceil_div(p->rows, (int64_t)tile.rows * tile.cluster);
  const int64_t across = aotp_ceil_div(p->columns, tile.columns);
  int64_t band = across * tile.columns <= 2 * BAND_COLUMNS ? across : BAND_COLUMNS / tile.columns;
  while (band > 1 && across % band != 0)
    band--;
  const int64_t tap_bytes = (p->channels ? p->channels : p->depth) * element_bytes(p);
  return (aotp_hopper_plan){aotp_divisor_of(band),
                            aotp_divisor_of(down),
                            aotp_divisor_of(aotp_ceil_div(across, band)),
                            (uint32_t)(down * across * p->batches.value),
                            (int32_t)aotp_ceil_div(tap_bytes, AOTP_HOPPER_STAGE_BYTES),
                            p->channels != 0};
}

void aotp_hopper_launch(aotp_run *run, const aotp_gemm_job *job, size_t kernel,
                        aotp_hopper_tile tile) {
  const aotp_gemm_params *p = &job->params;
  const aotp_hopper_plan plan = plan_tiles(p, tile);
  aotp_pixel_map a = {0};
  if (plan.gathers)
    a = pixel_map(job, tile.rows);
  else
    a.map =
        matrix_map(p, job->a, p->batches.value, p->a.batch, p->rows, p->a.row, p->depth, tile.rows);
  const aotp_tensor_map b = b_map(job, tile);

  // No more clusters than make the same number of turns, which leaves room for other kernels.
  const int64_t multiprocessors = aotp_share_of(aotp_run_device(run)->multiprocessors, job->share);
  const int64_t room = aotp_ceil_div(multiprocessors * tile.residents, tile.cluster);
  const int64_t clusters = aotp_ceil_div(plan.tiles, aotp_ceil_div(plan.tiles, room));
  const aotp_launch_shape shape = {{clusters * tile.cluster, 1, 1},
                                   {(uint32_t)AOTP_HOPPER_THREADS(tile), 1, 1},
                                   (uint32_t)AOTP_HOPPER_BLOCK_BYTES(tile)};
  const aotp_arg args[] = {AOTP_WRITES(job->out),
                           {&a, sizeof a, AOTP_ARG_TENSOR_MAP | AOTP_ARG_READ},
                           {&b, sizeof b, AOTP_ARG_TENSOR_MAP | AOTP_ARG_READ},
                           AOTP_READS(job->bias),
                           AOTP_STRUCT(*p),
                           AOTP_STRUCT(plan)};
  aotp_launch_fused(run, kernel, shape, args, AOTP_COUNT(args), job->epilogue);
}
