// What matmuls and convolutions share: putting operands into a layout that the GEMM kernels can
// fetch, and choosing those kernels.
#include "compiler/passes/select/select.h"

#include "runtime/dtype.h"
#include "runtime/ops/gemm_cost.h"

#include <math.h>

// Neither the GPU nor dynamic sizes are known yet, so an op gets the two kernels that do best over
// a few guesses, and each run takes the better one.
#define LARGE_GPU_MULTIPROCESSORS 132
#define SMALL_GPU_MULTIPROCESSORS 16
#define MAX_GUESSES 5
#define MAX_SPLITS 64

typedef struct {
  aotp_gemm_work work;
  int multiprocessors;
} Guess;

typedef struct {
  int tiles[2];
  int64_t splits; // Of the first.
} Choice;

int64_t gemm_chunk_elements(aotp_dtype dtype) {
  return AOTP_CHUNK_BYTES / (int64_t)aotp_dtype_bytes(dtype);
}

bool gemm_can_fetch(const Tensor *tensor, int dim) {
  bool can = sym_divisible(tensor->offset_bytes, AOTP_CHUNK_BYTES);
  for (int d = 0; d < tensor->rank; d++) {
    if (sym_is(tensor->shape[d], 0))
      return true;
    if (!sym_is(tensor->shape[d], 1))
      can =
          can && (d == dim ? sym_is(tensor->strides[d], 1)
                           : sym_divisible(tensor->strides[d], gemm_chunk_elements(tensor->dtype)));
  }
  return can;
}

bool gemm_lies_by_rows(const Tensor *right) {
  int depth = right->rank - 2, columns = right->rank - 1;
  if (gemm_can_fetch(right, depth))
    return false;
  return gemm_can_fetch(right, columns) ||
         (sym_is(right->strides[columns], 1) && !sym_is(right->shape[columns], 1));
}

const Tensor *gemm_pack(Builder *b, const Tensor *tensor, const int *order) {
  int line = order[tensor->rank - 1];
  if (gemm_can_fetch(tensor, line))
    return tensor;

  // What is broadcast is copied once.
  Tensor *from = tensor_clone(b->arena, tensor);
  for (int d = 0; d < tensor->rank; d++)
    if (d != line && sym_is(tensor->strides[d], 0))
      from->shape[d] = sym_binary(b->syms, SYM_MIN, tensor->shape[d], sym_int(b->syms, 1));
  Tensor padded = *from;
  padded.shape[line] = sym_round_up(b->syms, from->shape[line], gemm_chunk_elements(from->dtype));
  Tensor *to = tensor_clone(b->arena, build_dense(b, from->dtype, from->rank, padded.shape, order));
  to->shape[line] = from->shape[line];
  add_copy(b, (CopyOp){.to = to, .from = from});

  Tensor *packed = tensor_clone(b->arena, to);
  for (int d = 0; d < tensor->rank; d++) {
    packed->shape[d] = tensor->shape[d];
    if (d != line && sym_is(tensor->strides[d], 0))
      packed->strides[d] = tensor->strides[d];
  }
  return packed;
}

static int64_t guess_size(Syms *syms, Sym size, double scale) {
  double guess = (double)sym_estimate(syms, size) * (sym_is_constant(size) ? 1 : scale);
  if (!sym_is_constant(size))
    guess = fmin(guess, (double)size->max);
  return (int64_t)fmax(1, fmin(guess, INT32_MAX));
}

static Guess guess_at(Syms *syms, const GemmWork *work, double scale, int multiprocessors) {
  int64_t depth = aotp_ceil_div(guess_size(syms, work->depth, scale), work->phases);
  return (Guess){{.batches = guess_size(syms, work->batches, scale),
                  .rows = aotp_ceil_div(guess_size(syms, work->rows, scale), work->phases),
                  .columns = guess_size(syms, work->columns, scale),
                  .depth_bytes = depth * (int64_t)aotp_dtype_bytes(work->dtype),
                  .tensor_cores = work->tensor_cores},
                 multiprocessors};
}

static bool is_fixed(const GemmWork *work) {
  return sym_is_constant(work->batches) && sym_is_constant(work->rows) &&
         sym_is_constant(work->columns) && sym_is_constant(work->depth);
}

static double cost_of(const Guess *guess, int tile, int64_t splits) {
  return aotp_gemm_cost(guess->work, aotp_tile_at(tile), splits, guess->multiprocessors);
}

// The sum of logarithms weighs a small size's slowdown as much as a large one's.
static double choice_cost(Choice choice, const Guess *guesses, size_t count) {
  double cost = 0;
  for (const Guess *guess = guesses; guess < guesses + count; guess++)
    cost += log(
        fmin(cost_of(guess, choice.tiles[0], choice.splits), cost_of(guess, choice.tiles[1], 1)));
  return cost;
}

static Choice choose_for_dynamic_sizes(Syms *syms, const GemmWork *work) {
  const Guess guesses[MAX_GUESSES] = {guess_at(syms, work, 1.0 / 64, LARGE_GPU_MULTIPROCESSORS),
                                      guess_at(syms, work, 1.0 / 8, LARGE_GPU_MULTIPROCESSORS),
                                      guess_at(syms, work, 1, LARGE_GPU_MULTIPROCESSORS),
                                      guess_at(syms, work, 16, LARGE_GPU_MULTIPROCESSORS),
                                      guess_at(syms, work, 1, SMALL_GPU_MULTIPROCESSORS)};
  Choice best = {{0, 0}, 1};
  for (int first = 0; first < AOTP_TILE_COUNT; first++)
    for (int second = first; second < AOTP_TILE_COUNT; second++) {
      Choice choice = {{first, second}, 1};
      if (choice_cost(choice, guesses, MAX_GUESSES) < choice_cost(best, guesses, MAX_GUESSES))
        best = choice;
    }
  return best;
}

static Choice choose_for_fixed_sizes(Syms *syms, const GemmWork *work) {
  const Guess large = guess_at(syms, work, 1, LARGE_GPU_MULTIPROCESSORS);
  const Guess small = guess_at(syms, work, 1, SMALL_GPU_MULTIPROCESSORS);
  Choice best = {{0, 0}, 1};
  for (int id = 0; id < AOTP_TILE_COUNT; id++) {
    // Splitting is for filling a GPU that would stand idle, which also bounds the partial sums.
    double blocks = aotp_tile_blocks(large.work, aotp_tile_at(id));
    int64_t most = work->may_split ? (int64_t)fmin(MAX_SPLITS, large.multiprocessors / blocks) : 1;
    for (int64_t splits = 1; splits == 1 || splits <= most; splits++)
      if (cost_of(&large, id, splits) < cost_of(&large, best.tiles[0], best.splits))
        best = (Choice){{id, best.tiles[1]}, splits};
    if (cost_of(&small, id, 1) < cost_of(&small, best.tiles[1], 1))
      best.tiles[1] = id;
  }
  return best;
}

static const BuiltinKernel *tile_kernel(Builder *b, const GemmWork *work, int id) {
  aotp_tile tile = aotp_tile_at(id);
  const char *name = arena_format(b->arena, "%s_%s_%dx%d", work->form, aotp_dtype_name(work->dtype),
                                  tile.rows, tile.columns);
  return kernel_named(b, name, name, aotp_tile_shared_bytes(tile, tile.stages));
}

GemmKernels gemm_choose(Builder *b, const GemmWork *work) {
  Syms *syms = b->syms;
  Choice choice =
      is_fixed(work) ? choose_for_fixed_sizes(syms, work) : choose_for_dynamic_sizes(syms, work);
  GemmKernels chosen = {.kernel = tile_kernel(b, work, choice.tiles[0]),
                        .other_kernel = tile_kernel(b, work, choice.tiles[1])};
  if (choice.splits > 1) {
    Sym shape[] = {sym_int(syms, choice.splits), work->batches, work->rows,
                   sym_round_up(syms, work->columns, 4)};
    chosen.sum = kernel_named(b, "tile_sum", "tile_sum", 0);
    chosen.partials = build_dense(b, AOTP_FLOAT32, COUNT(shape), shape, NULL);
  }
  const BuiltinKernel **last = chosen.sum ? &chosen.sum : &chosen.kernel;
  *last = kernel_fused(b, *last, work->epilogue);
  chosen.other_kernel = kernel_fused(b, chosen.other_kernel, work->epilogue);
  return chosen;
}
