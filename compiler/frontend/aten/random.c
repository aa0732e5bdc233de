// Random numbers. Inductor's own kernels draw from seeds, which randint_low_out makes in each run;
// the other rows are what it leaves to ATen.
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/frontend/aten/views.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"
#include "runtime/ops/complex_math.h"

#include <math.h>
#include <string.h>

// NULL if refused.
static const Tensor *build_generator(Builder *b) {
  Program *program = b->program;
  if (b->ops == &program->prepare) {
    build_refuse(b, "random numbers cannot be folded; export without use_runtime_constant_folding");
    return NULL;
  }
  if (!program->generator) {
    Sym size = sym_int(b->syms, 2);
    Tensor *generator = build_dense(b, AOTP_UINT64, 1, &size, NULL);
    generator->buffer->kind = BUFFER_GENERATOR;
    generator->buffer->name = "generator";
    generator->buffer->block = 0;
    program->generator = generator;
    program->model->draws_random = true;
  }
  return program->generator;
}

// Fills `out` by the kernel draw_`distribution` of random.cu. `second` may be NULL.
static bool build_draw(Builder *b, const char *distribution, const Tensor *out, const Tensor *first,
                       const Tensor *second) {
  if (!argument_ordinary(b, out) || !argument_ordinary(b, first) ||
      (second && !argument_ordinary(b, second)))
    return false;
  RandomOp op = {.distribution = distribution,
                 .out = out,
                 .generator = build_generator(b),
                 .a = build_broadcast(b, first, out->rank, out->shape),
                 .b = second ? build_broadcast(b, second, out->rank, out->shape) : NULL};
  if (b->diag->failed)
    return false;
  add_random(b, op);
  return true;
}

static bool build_integers(Builder *b, const Tensor *out, Sym low, Sym high) {
  const Tensor *first = build_number(b, operand_scalar(low));
  return build_draw(b, "integer", out, first, build_number(b, operand_scalar(high)));
}

static bool build_range(Builder *b, const Tensor *out, Sym low, Sym high) {
  bool is_wide = low->max < 0 && high->min > 0; // Their difference may overflow.
  return (is_wide || build_require(b, sym_binary(b->syms, SYM_LESS, low, high),
                                   "the range of random integers is empty")) &&
         build_integers(b, out, low, high);
}

// ---- New tensors ----

// The options end in (dtype, pin_memory) after a size, or in (dtype, pin_memory, memory_format)
// for the shape of the first argument. NULL if refused.
static const Tensor *result_make(Builder *b, Call *call, aotp_dtype otherwise) {
  const Operand *last = &call->args[call->arg_count - 1];
  const Tensor *like = call->args[0].tensor;
  call->results[0] = like ? build_formatted(b, like, argument_dtype(last - 2, like->dtype), last)
                          : build_shaped(b, argument_dtype(last - 1, otherwise), last - 2);
  return call->results[0];
}

// A complex normal number has a variance of 1 in all.
bool lower_rand(Builder *b, Call *call) {
  const Tensor *out = result_make(b, call, AOTP_FLOAT32);
  bool is_normal = starts_with(call->name, "randn");
  double second = out && is_normal && dtype_is_complex(out->dtype) ? sqrt(0.5) : 1;
  out = out && dtype_is_complex(out->dtype) ? view_as_real(b, out) : out;
  const Tensor *zero = build_real(b, 0);
  return out && argument_real(b, out) &&
         build_draw(b, is_normal ? "normal" : "uniform", out, zero, build_real(b, second));
}

// ([self,] [low,] high, ...)
bool lower_randint(Builder *b, Call *call) {
  const Operand *bounds = call->args + (call->args[0].tensor != NULL);
  bool has_low = strstr(call->name, "_low") != NULL;
  const Tensor *out = result_make(b, call, AOTP_INT64);
  return out && build_range(b, out, has_low ? bounds[0].scalar : sym_int(b->syms, 0),
                            bounds[has_low].scalar);
}

// (out, low, high, size)
bool lower_randint_out(Builder *b, Call *call) {
  const Tensor *out = call->args[0].tensor;
  const Operand *size = &call->args[3];
  if (size->count != (size_t)out->rank)
    return build_refuse(b, "its result has %d dimensions, not %zu", out->rank, size->count);
  for (int d = 0; d < out->rank; d++)
    if (!build_require_equal(b, out->shape[d], size->list[d], "the size of its result"))
      return false;
  return build_range(b, out, call->args[1].scalar, call->args[2].scalar);
}

// (n, dtype, pin_memory): the order of n keys of 64 bits.
bool lower_randperm(Builder *b, Call *call) {
  Operand size = operand_list(b, &call->args[0].scalar, 1);
  const Tensor *keys = build_shaped(b, AOTP_INT64, &size);
  Sym zero = sym_int(b->syms, 0);
  if (!keys || !build_integers(b, keys, zero, zero))
    return false;
  const Tensor *order = call->results[0] = build_strided(b, keys);
  if (!build_sort(b, build_strided(b, keys), order, keys, 0, zero))
    return false;
  aotp_dtype dtype = argument_dtype(&call->args[1], AOTP_INT64);
  if (dtype == AOTP_INT64)
    return true;
  call->results[0] = build_like(b, order, dtype);
  return build_copy(b, call->results[0], order);
}

// ---- Distributions ----

// The kernel is the name up to an underscore.
static const char *distribution_of(Builder *b, const Call *call) {
  const char *name = call->name;
  return equal(name, "log_normal") ? name : arena_copy(b->arena, name, strcspn(name, "_"));
}

// (self, parameters...): `self` gives the shape and type alone, and is the result if there is none.
bool lower_distribution(Builder *b, Call *call) {
  const Tensor *out = call->args[0].tensor;
  if (call->result_count > 0)
    out = call->results[0] = build_like(b, out, out->dtype);
  const Tensor *first = build_number(b, call->args[1]);
  return build_draw(b, distribution_of(b, call), out, first,
                    call->arg_count > 2 ? build_number(b, call->args[2]) : NULL);
}

// (parameters...), which are tensors or numbers.
bool lower_distribution_of(Builder *b, Call *call) {
  const Tensor *first = build_number(b, call->args[0]);
  const Tensor *second = call->arg_count > 1 ? build_number(b, call->args[1]) : NULL;
  Tensor shape = *first;
  if (second)
    shape_include(&shape, second);
  aotp_dtype dtype = (second && !call->args[0].tensor ? second : first)->dtype;
  call->results[0] = build_dense(b, dtype, shape.rank, shape.shape, NULL);
  bool is_gamma = equal(call->name, "_standard_gamma");
  return build_draw(b, is_gamma ? "gamma" : distribution_of(b, call), call->results[0], first,
                    second);
}

// The end of the integers that a type holds without gaps; it wraps around for int64.
static int64_t integers_end(aotp_dtype dtype) {
  static const int bits[] = {
      [AOTP_BOOL] = 1,    [AOTP_UINT8] = 8,    [AOTP_INT8] = 7,     [AOTP_UINT16] = 16,
      [AOTP_INT16] = 15,  [AOTP_UINT32] = 32,  [AOTP_INT32] = 31,   [AOTP_UINT64] = 63,
      [AOTP_INT64] = 63,  [AOTP_FLOAT16] = 11, [AOTP_BFLOAT16] = 8, [AOTP_FLOAT32] = 24,
      [AOTP_FLOAT64] = 53};
  return (int64_t)(((uint64_t)1 << bits[dtype]) + (dtype >= AOTP_FLOAT16));
}

// (self[, from][, to])
bool lower_random(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  if (!argument_ordinary(b, self))
    return false;
  const Tensor *out = call->results[0] = build_like(b, self, self->dtype);
  Sym low = call->arg_count > 2 ? call->args[1].scalar : sym_int(b->syms, 0);
  Sym high = call->args[call->arg_count - 1].scalar;
  return high ? build_range(b, out, low, high)
              : build_integers(b, out, low, sym_int(b->syms, integers_end(self->dtype)));
}

// (concentration): gamma variates, as shares of their row's sum.
bool lower_dirichlet(Builder *b, Call *call) {
  const Tensor *self = tensor_with_a_dim(b, call->args[0].tensor);
  const Tensor *gammas = build_dense(b, AOTP_FLOAT64, self->rank, self->shape, NULL);
  if (!argument_real(b, self) || !build_draw(b, "gamma", gammas, self, NULL))
    return false;
  Tensor rows = *gammas;
  rows.shape[rows.rank - 1] = sym_int(b->syms, 1);
  const Tensor *sums = build_dense(b, AOTP_FLOAT64, rows.rank, rows.shape, NULL);
  add_complex_reduce(b, (ComplexReduceOp){.out = sums,
                                          .input = gammas,
                                          .reduction = sym_int(b->syms, AOTP_REDUCE_SUM)});
  call->results[0] = build_dense(b, self->dtype, call->args[0].tensor->rank, self->shape, NULL);
  return build_function(b, "special.share", tensor_with_a_dim(b, call->results[0]), gammas, sums,
                        NULL);
}

// (input, p, train)
bool lower_native_dropout(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *input = call->args[0].tensor;
  Sym one = sym_float(syms, 1), kept = sym_sub(syms, one, call->args[1].scalar);
  if (call->args[2].scalar)
    kept = sym_select(syms, call->args[2].scalar, kept, one);
  const Tensor *chance = build_number(b, operand_scalar(kept));
  const Tensor *mask = call->results[1] = build_like(b, input, AOTP_BOOL);
  call->results[0] = build_like(b, input, input->dtype);
  return argument_real(b, input) && build_draw(b, "bernoulli", mask, chance, NULL) &&
         build_function(b, "special.dropout", call->results[0], input, mask, chance);
}

// (self, noise, lower, upper, training)
bool lower_rrelu(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor, *noise = call->args[1].tensor;
  const Tensor *out = call->results[0] = build_dense(b, self->dtype, self->rank, self->shape, NULL);
  const Tensor *new_noise = call->results[1] = build_like(b, noise, noise->dtype);
  if (!argument_real(b, self))
    return false;
  if (sym_is(call->args[4].scalar, 0)) {
    Sym sum = sym_add(syms, call->args[2].scalar, call->args[3].scalar);
    const Tensor *slope = build_number(b, operand_scalar(sym_mul(syms, sum, sym_float(syms, 0.5))));
    return build_copy(b, new_noise, noise) &&
           build_function(b, "special.leaky_relu", out, self, slope, NULL);
  }
  const Tensor *slopes = build_strided(b, out), *lower = build_number(b, call->args[2]);
  return build_draw(b, "uniform", slopes, lower, build_number(b, call->args[3])) &&
         build_function(b, "special.leaky_slope", new_noise, self, slopes, NULL) &&
         build_function(b, "special.leaky_relu", out, self, slopes, NULL);
}

// ---- Sampling ----

static bool build_categorical(Builder *b, const Tensor *out, const Tensor *weights) {
  const Tensor *generator = build_generator(b);
  if (generator)
    add_categorical(b, (CategoricalOp){.out = out, .generator = generator, .weights = weights});
  return generator != NULL;
}

// Each category's weight over an exponential time is its key, and the largest keys win. One sample
// with replacement is drawn first, as that checks the weights.
static bool build_race(Builder *b, const Tensor *out, const Tensor *weights) {
  aotp_dtype dtype = weights->dtype == AOTP_FLOAT64 ? AOTP_FLOAT64 : AOTP_FLOAT32;
  const Tensor *keys = build_dense(b, dtype, 2, weights->shape, NULL);
  Sym one = sym_int(b->syms, 1);
  return build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, out->shape[1], weights->shape[1]),
                       "without replacement there cannot be more samples than categories") &&
         build_categorical(b, build_dense(b, AOTP_INT64, 2, (Sym[]){out->shape[0], one}, NULL),
                           weights) &&
         build_draw(b, "race", keys, weights, NULL) &&
         build_sort(b, build_dense(b, dtype, 2, out->shape, NULL), out, keys, 1, one);
}

// (self, num_samples, replacement)
bool lower_multinomial(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor;
  Sym samples = call->args[1].scalar, zero = sym_int(syms, 0);
  if (self->rank != 1 && self->rank != 2)
    return build_refuse(b, "the weights must be a vector or a matrix");
  Sym categories = self->shape[self->rank - 1];
  Sym shape[] = {self->rank == 2 ? self->shape[0] : sym_int(syms, 1), samples};
  if (!argument_real(b, self) ||
      !build_require(
          b, sym_binary(syms, SYM_LESS, zero, sym_binary(syms, SYM_MIN, samples, categories)),
          "there must be at least one sample and one category"))
    return false;
  call->results[0] = build_dense(b, AOTP_INT64, self->rank, shape + 2 - self->rank, NULL);
  const Tensor *out = build_broadcast(b, call->results[0], 2, shape);
  const Tensor *weights = build_broadcast(b, self, 2, (Sym[]){shape[0], categories});
  bool replaces = sym_is(samples, 1) || !sym_is(call->args[2].scalar, 0);
  return (replaces ? build_categorical : build_race)(b, out, weights);
}
