#include "runtime/ops/gemm.h"

#include "runtime/dtype.h"
#include "runtime/hash.h"
#include "runtime/ops/gemm_variants.h"
#include "runtime/ops/hopper_gemm.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

aotp_divisor aotp_divisor_of(int64_t value) {
  uint32_t shift = 0;
  while ((INT64_C(1) << shift) < value)
    shift++;
  const uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
  return (aotp_divisor){(uint32_t)value, (uint32_t)((excess << 32) / (uint64_t)value + 1), shift};
}

int64_t aotp_stride_of(const aotp_view *view, int dim) {
  return view->shape[dim] > 1 ? view->strides[dim] : 0;
}

aotp_strides aotp_matrix_strides(const aotp_view *view) {
  return (aotp_strides){view->rank == 3 ? aotp_stride_of(view, 0) : 0,
                        aotp_stride_of(view, view->rank - 2), aotp_stride_of(view, view->rank - 1)};
}

int64_t aotp_span_of(const aotp_view *view, int first_dim) {
  int64_t span = 1;
  for (int dim = first_dim; dim < view->rank; dim++)
    span += (view->shape[dim] - 1) * aotp_stride_of(view, dim);
  return span;
}

bool aotp_gemm_job_init(aotp_run *run, aotp_gemm_job *job, aotp_dtype dtype, int64_t batches,
                        int64_t rows, int64_t columns, int64_t depth) {
  if (batches > AOTP_GEMM_MAX_SIZE || rows > AOTP_GEMM_MAX_SIZE || columns > AOTP_GEMM_MAX_SIZE ||
      depth > AOTP_GEMM_MAX_SIZE) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "%" PRId64 " products of %" PRId64 " x %" PRId64 " by %" PRId64 " x %" PRId64
              " overflow a 32-bit index; use smaller inputs",
              batches, rows, depth, depth, columns);
    return false;
  }
  memset(job, 0, sizeof *job);
  aotp_gemm_params *p = &job->params;
  p->dtype = (int32_t)dtype;
  p->batches = aotp_divisor_of(batches);
  p->rows = (int32_t)rows;
  p->columns = (int32_t)columns;
  p->depth = (int32_t)depth;
  p->alpha = 1;
  for (int i = 0; i < AOTP_SPATIAL_AXES; i++) {
    p->axes[i].outputs = p->axes[i].taps = aotp_divisor_of(1);
    p->axes[i].inputs = 1;
  }
  return true;
}

// Where the pixels of all images follow each other evenly, no row need be taken apart.
static void join_output_axes(aotp_gemm_params *p) {
  int64_t pixel_stride = 0, pixels = 1;
  for (int i = AOTP_SPATIAL_AXES - 1; i >= 0; i--) {
    const aotp_axis *axis = &p->axes[i];
    if (pixels == 1)
      pixel_stride = axis->out_stride;
    if (axis->outputs.value > 1 && axis->out_stride != pixels * pixel_stride)
      return;
    pixels *= axis->outputs.value;
  }
  if (pixels > 1 && p->rows > pixels && p->out.row != pixels * pixel_stride)
    return;
  p->flags |= AOTP_GEMM_OUT_EVEN;
  if (pixels > 1)
    p->out.row = pixel_stride;
}

void aotp_gemm_plan_output(const aotp_run *run, aotp_gemm_job *job) {
  aotp_gemm_params *p = &job->params;
  if (job->epilogue)
    p->out.column = 1; // Its other strides are 0, so it counts as even and aligned.
  int64_t strides = p->out.batch | p->out.row;
  for (int i = 0; i < AOTP_SPATIAL_AXES; i++)
    strides |= p->axes[i].out_stride;
  const uint32_t vec4_bytes = p->dtype == AOTP_FLOAT32 || p->flags & AOTP_GEMM_OUT_FLOAT ? 16 : 8;
  if (p->out.column != 1)
    p->flags |= AOTP_GEMM_OUT_BY_ROWS;
  else if (strides % 4 == 0 && aotp_alignment(run, job->out) >= vec4_bytes)
    p->flags |= AOTP_GEMM_OUT_VECTORS;
  if (p->out.column == 1 && strides % (p->dtype == AOTP_FLOAT32 ? 4 : 8) == 0 &&
      aotp_alignment(run, job->out) >= AOTP_CHUNK_BYTES)
    p->flags |= AOTP_GEMM_OUT_CHUNKS;
  join_output_axes(p);
}

static void launch(aotp_run *run, const aotp_gemm_job *job, size_t kernel,
                   aotp_launch_shape shape) {
  const aotp_arg args[] = {AOTP_WRITES(job->out), AOTP_READS(job->a), AOTP_READS(job->b),
                           AOTP_READS(job->bias), AOTP_STRUCT(job->params)};
  aotp_launch_fused(run, kernel, shape, args, AOTP_COUNT(args), job->epilogue);
}

void aotp_gemm_launch_plain(aotp_run *run, const aotp_gemm_job *job, size_t kernel, int64_t items) {
  const int64_t blocks = aotp_ceil_div(items, AOTP_PLAIN_THREADS);
  launch(run, job, kernel, (aotp_launch_shape){{blocks, 1, 1}, {AOTP_PLAIN_THREADS, 1, 1}, 0});
}

static void launch_split(aotp_run *run, const aotp_gemm_job *job, size_t kernel,
                         const aotp_gemm_kernels *kernels, aotp_launch_shape shape) {
  const aotp_gemm_params *p = &job->params;
  const int64_t row_vec4s = aotp_ceil_div(p->columns, 4), vec4s = p->rows * row_vec4s;
  aotp_gemm_job first = *job;
  first.out = kernels->partials->data;
  first.bias = 0;
  first.epilogue = NULL;
  first.params.alpha = 1;
  first.params.beta = 0;
  first.params.bias = (aotp_strides){0};
  first.params.out = (aotp_strides){4 * vec4s, 4 * row_vec4s, 1};
  first.params.split_stride = 4 * vec4s * p->batches.value;
  first.params.flags &= ~(uint32_t)AOTP_GEMM_OUT_BY_ROWS;
  first.params.flags |= AOTP_GEMM_OUT_FLOAT | AOTP_GEMM_OUT_VECTORS | AOTP_GEMM_OUT_EVEN;
  launch(run, &first, kernel, shape);

  const aotp_launch_shape sum = {{aotp_ceil_div(vec4s, AOTP_PLAIN_THREADS), p->batches.value, 1},
                                 {AOTP_PLAIN_THREADS, 1, 1},
                                 0};
  const aotp_arg args[] = {AOTP_WRITES(job->out), AOTP_READS(first.out), AOTP_READS(job->bias),
                           AOTP_STRUCT(job->params)};
  aotp_launch_fused(run, kernels->sum, sum, args, AOTP_COUNT(args), job->epilogue);
}

static aotp_launch_shape plan_grid(aotp_gemm_params *p, aotp_gemm_work work, aotp_tile tile,
                                   int64_t splits) {
  const int64_t stages = aotp_ceil_div(work.depth_bytes, tile.stage_bytes);
  p->split_stages = (int32_t)aotp_ceil_div(stages, splits);
  p->splits = stages ? (int32_t)aotp_ceil_div(stages, p->split_stages) : 1;

  // The blocks that run together share the larger operand, which is then read from memory once.
  const bool columns_first = work.rows > work.columns;
  const int64_t down = aotp_ceil_div(work.rows, tile.rows);
  const int64_t across = aotp_ceil_div(work.columns, tile.columns);
  p->flags |= columns_first ? AOTP_GEMM_COLUMNS_FIRST : 0;
  p->inner_tiles = aotp_divisor_of(columns_first ? across : down);
  p->outer_tiles = aotp_divisor_of(columns_first ? down : across);

  const int warps = tile.row_warps * tile.column_warps * tile.depth_warps;
  return (aotp_launch_shape){{down * across * work.batches * p->splits, 1, 1},
                             {32 * (uint32_t)warps, 1, 1},
                             aotp_tile_shared_bytes(tile, p->split_stages)};
}

// As a tuning file names the work and the variants.
static size_t ask_for_variant(aotp_run *run, const aotp_gemm_job *job,
                              const aotp_variant *const *usable, size_t count, size_t usual) {
  const aotp_gemm_params *p = &job->params;
  char work[128], names[AOTP_MOST_VARIANTS][128];
  const char *listed[AOTP_MOST_VARIANTS];
  aotp_hash all = {0};
  for (size_t i = 0; i < count; i++) {
    const char *name = aotp_this_program.kernels[usable[i]->kernel].name;
    snprintf(names[i], sizeof names[i], usable[i]->splits > 1 ? "%s/%d" : "%s", name,
             (int)usable[i]->splits);
    listed[i] = names[i];
    aotp_hash_add(&all, names[i], strlen(names[i]));
  }
  snprintf(work, sizeof work, "%s %s %" PRIu32 "x%" PRId32 "x%" PRId32 "x%" PRId32 " %08" PRIx32,
           p->channels ? "convolution" : "matmul", aotp_dtype_name((aotp_dtype)p->dtype),
           p->batches.value, p->rows, p->columns, p->depth, (uint32_t)aotp_hash_value(&all));
  return aotp_choose(run, work, listed, count, usual);
}

static const aotp_variant *pick_variant(aotp_run *run, const aotp_gemm_job *job,
                                        aotp_gemm_work work, const aotp_variant *variants) {
  const aotp_variant *usable[AOTP_MOST_VARIANTS] = {variants};
  size_t count = 0, best = 0;
  double least = 0;
  const int multiprocessors = aotp_share_of(aotp_run_device(run)->multiprocessors, job->share);
  for (const aotp_variant *v = variants; v->splits; v++) {
    if (aotp_row_is_hopper(v->row) && !(aotp_kernel_usable(run, v->kernel) &&
                                        aotp_hopper_takes(run, job, aotp_hopper_tile_at(v->row))))
      continue;
    const double cost = aotp_variant_cost(work, v->row, v->splits, multiprocessors);
    if (count == 0 || cost < least) {
      least = cost;
      best = count;
    }
    usable[count++] = v;
  }
  return usable[count > 1 && aotp_may_choose(run) ? ask_for_variant(run, job, usable, count, best)
                                                  : best];
}

// Split floats count as the one product that they stand for.
static void state_work(aotp_run *run, const aotp_gemm_job *job, aotp_gemm_arithmetic arithmetic) {
  const aotp_gemm_params *p = &job->params;
  const aotp_math math = p->dtype != AOTP_FLOAT32               ? AOTP_MATH_HALF
                         : arithmetic == AOTP_GEMM_TENSOR_CORES ? AOTP_MATH_TF32
                                                                : AOTP_MATH_FLOAT32;
  const double depth = p->channels ? (double)p->depth / p->tap_depth.value * p->channels : p->depth;
  aotp_work(run, math, 2.0 * p->batches.value * p->rows * p->columns * depth, 0);
}

void aotp_gemm_launch(aotp_run *run, aotp_gemm_job *job, const aotp_gemm_kernels *kernels) {
  aotp_gemm_params *p = &job->params;
  const aotp_gemm_work work = {p->batches.value,
                               p->rows,
                               p->columns,
                               (int64_t)p->depth * (p->dtype == AOTP_FLOAT32 ? 4 : 2),
                               p->channels && p->depth ? p->depth / p->tap_depth.value : 1,
                               (int)kernels->arithmetic,
                               job->epilogue ? job->epilogue->instructions : 0,
                               job->share};
  aotp_gemm_plan_output(run, job);
  if (aotp_is_constant(run, job->b))
    p->flags |= AOTP_GEMM_B_CONSTANT;
  if (kernels->arithmetic == AOTP_GEMM_SPLIT_FLOATS)
    p->flags |= AOTP_GEMM_SPLITS_FLOATS;
  const aotp_variant *variant = pick_variant(run, job, work, kernels->variants);
  state_work(run, job, kernels->arithmetic);
  if (aotp_row_is_hopper(variant->row)) {
    aotp_hopper_launch(run, job, variant->kernel, aotp_hopper_tile_at(variant->row));
    return;
  }
  const aotp_launch_shape shape = plan_grid(p, work, aotp_tile_at(variant->row), variant->splits);
  if (variant->splits > 1)
    launch_split(run, job, variant->kernel, kernels, shape);
  else
    launch(run, job, variant->kernel, shape);
}
