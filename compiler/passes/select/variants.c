// Chooses the GEMM kernels that a matmul or a convolution carries. Neither the GPU nor dynamic
// sizes are known yet, so it gets the best for each of a few guesses, less those that add little,
// and each run takes the one that suits it.
#include "compiler/passes/select/select.h"

#include "runtime/dtype.h"
#include "runtime/ops/gemm_variants.h"

#include <math.h>

enum { LARGE_GPU = 132, SMALL_GPU = 16 }; // Multiprocessors.
enum { MOST_GUESSES = 9, MOST_SPLITS = 64 };
// A variant stays if some guess would take this much longer without it. Dynamic sizes are rougher
// guesses.
#define FIXED_GAIN 1.02
#define DYNAMIC_GAIN 1.2
// The next best, if within this, is kept for --tune to try; but not where there is little to gain.
#define RIVAL_COST 1.12
#define LEAST_RIVALLED_NS 5000

typedef struct {
  aotp_gemm_work work;
  int multiprocessors;
  bool has_hopper, may_split;
} Guess;

typedef struct {
  const GemmWork *work;
  Guess guesses[MOST_GUESSES];
  Variant kept[AOTP_MOST_VARIANTS];
  size_t guess_count, count;
} Choice;

bool hopper_can_store(const Tensor *out, int dim, const Epilogue *epilogue) {
  return epilogue || (gemm_can_fetch(out, dim) &&
                      sym_divisible(out->shape[dim], gemm_chunk_elements(out->dtype)));
}

static int64_t guess_size(Syms *syms, Sym size, double scale) {
  double guess = (double)sym_estimate(syms, size) * (sym_is_constant(size) ? 1 : scale);
  if (!sym_is_constant(size))
    guess = fmin(guess, (double)size->max);
  return (int64_t)fmax(1, fmin(guess, INT32_MAX));
}

static bool is_fixed(const GemmWork *work) {
  return sym_is_constant(work->batches) && sym_is_constant(work->rows) &&
         sym_is_constant(work->columns) && sym_is_constant(work->depth);
}

static void guess_add(Choice *c, Syms *syms, double scale, int multiprocessors, bool has_hopper) {
  const GemmWork *work = c->work;
  const int share = work->share ? (int)work->share->value : 0;
  int64_t depth = aotp_ceil_div(guess_size(syms, work->depth, scale), work->phases);
  c->guesses[c->guess_count++] =
      (Guess){{.batches = guess_size(syms, work->batches, scale),
               .rows = aotp_ceil_div(guess_size(syms, work->rows, scale), work->phases),
               .columns = guess_size(syms, work->columns, scale),
               .depth_bytes = depth * (int64_t)aotp_dtype_bytes(work->dtype),
               .taps = work->taps > 1 ? work->taps : 1,
               .arithmetic = work->arithmetic,
               .epilogue_instructions = work->epilogue ? (int)work->epilogue->cost : 0,
               .share = share},
              aotp_share_of(multiprocessors, share),
              has_hopper && work->suits_hopper,
              work->may_split && is_fixed(work) && multiprocessors == LARGE_GPU};
}

static double cost_of(const Guess *guess, Variant variant) {
  if (aotp_row_is_hopper(variant.row) && !guess->has_hopper)
    return INFINITY;
  return aotp_variant_cost(guess->work, variant.row, variant.splits, guess->multiprocessors);
}

static bool can_take(const GemmWork *work, int row) {
  int needed = work->dtype == AOTP_FLOAT32 ? AOTP_HOPPER_FLOATS
               : work->by_rows             ? AOTP_HOPPER_BY_ROWS
                                           : 0;
  if (!aotp_row_is_hopper(row))
    return true;
  const aotp_hopper_tile tile = aotp_hopper_tile_at(row);
  return (tile.forms & needed) == needed && !(work->has_matrix_bias && AOTP_HOPPER_IS_TURNED(tile));
}

// Splitting is for filling a GPU that would stand idle, which also bounds the partial sums.
static int most_splits(const Guess *guess, int row) {
  if (aotp_row_is_hopper(row) || !guess->may_split)
    return 1;
  double blocks = aotp_tile_blocks(guess->work, aotp_tile_at(row));
  return (int)fmax(1, fmin(MOST_SPLITS, guess->multiprocessors / blocks));
}

static Variant best_for(const Choice *c, const Guess *guess, int but_row) {
  Variant best = {.row = but_row == 0, .splits = 1};
  for (int row = 0; row < AOTP_GEMM_ROWS; row++)
    for (int splits = 1; row != but_row && splits <= most_splits(guess, row); splits++) {
      Variant variant = {.row = row, .splits = splits};
      if (can_take(c->work, row) && cost_of(guess, variant) < cost_of(guess, best))
        best = variant;
    }
  return best;
}

static void keep(Choice *c, Variant variant) {
  for (size_t i = 0; i < c->count; i++)
    if (c->kept[i].row == variant.row && c->kept[i].splits == variant.splits)
      return;
  c->kept[c->count++] = variant;
}

static bool is_worth_keeping(const Choice *c, size_t index, double gain) {
  for (const Guess *guess = c->guesses; guess < c->guesses + c->guess_count; guess++) {
    double without = INFINITY;
    for (size_t i = 0; i < c->count; i++)
      if (i != index)
        without = fmin(without, cost_of(guess, c->kept[i]));
    if (without > gain * cost_of(guess, c->kept[index]))
      return true;
  }
  return false;
}

static void keep_the_best(Choice *c, double gain) {
  for (size_t i = 0; i < c->guess_count; i++)
    keep(c, best_for(c, &c->guesses[i], -1));
  for (size_t i = c->count; i-- > 0;)
    if (!is_worth_keeping(c, i, gain))
      c->kept[i] = c->kept[--c->count];
}

static void keep_a_rival(Choice *c, const Guess *guess) {
  Variant best = best_for(c, guess, -1), rival = best_for(c, guess, best.row);
  if (rival.splits == 1 && cost_of(guess, best) >= LEAST_RIVALLED_NS &&
      cost_of(guess, rival) < RIVAL_COST * cost_of(guess, best))
    keep(c, rival);
}

static void choose(Choice *c, Syms *syms) {
  static const double scales[] = {1, 1.0 / 64, 1.0 / 8, 16};
  const bool fixed = is_fixed(c->work);
  guess_add(c, syms, 1, SMALL_GPU, false);
  for (size_t i = 0; i < (fixed ? 1 : COUNT(scales)); i++) {
    guess_add(c, syms, scales[i], LARGE_GPU, true);
    guess_add(c, syms, scales[i], LARGE_GPU, false);
  }
  keep_the_best(c, fixed ? FIXED_GAIN : DYNAMIC_GAIN);
  for (size_t i = 0; fixed && i < 2; i++)
    keep_a_rival(c, &c->guesses[i]);
}

static const BuiltinKernel *row_kernel(Builder *b, const GemmWork *work, int row) {
  const char *dtype = aotp_dtype_name(work->dtype);
  if (aotp_row_is_hopper(row)) {
    aotp_hopper_tile tile = aotp_hopper_tile_at(row);
    const char *name = arena_format(b->arena, "hopper%s_%s_%dx%d", work->by_rows ? "_by_rows" : "",
                                    dtype, tile.rows * tile.cluster, tile.columns);
    return kernel_named(b, name, name, (uint32_t)AOTP_HOPPER_BLOCK_BYTES(tile));
  }
  aotp_tile tile = aotp_tile_at(row);
  const char *name =
      arena_format(b->arena, "%s_%s_%dx%d", work->form, dtype, tile.rows, tile.columns);
  return kernel_named(b, name, name, aotp_tile_shared_bytes(tile, tile.stages));
}

GemmKernels gemm_choose(Builder *b, const GemmWork *work) {
  Choice c = {.work = work};
  choose(&c, b->syms);
  int splits = 1;
  for (Variant *v = c.kept; v < c.kept + c.count; v++) {
    v->kernel = kernel_fused(b, row_kernel(b, work, v->row), v->splits > 1 ? NULL : work->epilogue);
    splits = v->splits > splits ? v->splits : splits;
  }
  GemmKernels chosen = {
      .variants = {.kind = OPERAND_VARIANTS,
                   .count = c.count,
                   .variants = arena_copy(b->arena, c.kept, c.count * sizeof *c.kept)},
      .arithmetic = work->arithmetic ? sym_int(b->syms, work->arithmetic) : NULL};
  if (splits > 1) {
    Sym shape[] = {sym_int(b->syms, splits), work->batches, work->rows,
                   sym_round_up(b->syms, work->columns, 4)};
    chosen.sum = kernel_fused(b, kernel_named(b, "tile_sum", "tile_sum", 0), work->epilogue);
    chosen.partials = build_dense(b, AOTP_FLOAT32, COUNT(shape), shape, NULL);
  }
  return chosen;
}
