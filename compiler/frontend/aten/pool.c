// The poolings whose windows are too large for Inductor to write a kernel.
#include "runtime/ops/pool.h"
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
static Sym at_most(Syms *syms, Sym a, Sym b) {
  return sym_binary(syms, SYM_LESS_EQUAL, a, b);
}

// The kernel counts a plane in 32 bits.
static bool check_input(Builder *b, const Tensor *input, int axis_count) {
  Syms *syms = b->syms;
  if (input->rank != axis_count + 1 && input->rank != axis_count + 2)
    return build_refuse(b, "this pooling takes a tensor of %d or %d dimensions", axis_count + 1,
                        axis_count + 2);
  Sym plane = sym_int(syms, 1);
  for (int d = input->rank - axis_count; d < input->rank; d++)
    plane = sym_mul(syms, plane, input->shape[d]);
  Sym holds = sym_binary(syms, SYM_AND, at_most(syms, sym_int(syms, 1), plane),
                         at_most(syms, plane, sym_int(syms, INT32_MAX)));
  return build_require(b, holds, "a channel must have 1 to %d elements to be pooled", INT32_MAX) &&
         argument_real(b, input);
}

// Only a batch of images keeps channels last.
static const Tensor *build_pooled(Builder *b, const Tensor *input, aotp_dtype dtype, int axis_count,
                                  const Sym *sizes) {
  Tensor pooled = *input;
  for (int axis = 0; axis < axis_count; axis++)
    pooled.shape[input->rank - axis_count + axis] = sizes[axis];
  bool last = axis_count == 2 && input->rank == 4 && tensor_suggests_channels_last(b->syms, input);
  return build_dense(b, dtype, input->rank, pooled.shape, last ? (const int[]){0, 2, 3, 1} : NULL);
}

// (self, output_size)
bool lower_adaptive_pool(Builder *b, Call *call) {
  int axis_count = ends_with(call->name, "3d") ? 3 : 2;
  const Tensor *input = call->args[0].tensor;
  const Operand *sizes = &call->args[1];
  if (!check_input(b, input, axis_count))
    return false;
  if (sizes->count != (size_t)axis_count)
    return build_refuse(b, "output_size must hold %d sizes", axis_count);
  for (int axis = 0; axis < axis_count; axis++)
    if (!build_require(b, at_most(b->syms, sym_int(b->syms, 0), sizes->list[axis]),
                       "output_size must not be negative"))
      return false;
  call->results[0] = build_pooled(b, input, input->dtype, axis_count, sizes->list);
  if (starts_with(call->name, "adaptive_max"))
    call->results[1] = build_pooled(b, input, AOTP_INT64, axis_count, sizes->list);
  add_adaptive_pool(b, (AdaptivePoolOp){.out = call->results[0],
                                        .indices = call->results[1],
                                        .input = input,
                                        .axes = sym_int(b->syms, axis_count)});
  return true;
}

// A list has one item for each axis, or one for all.
static bool axis_item(Builder *b, const Operand *list, int axis, int axis_count, Sym *item) {
  if (list->count != 1 && list->count != (size_t)axis_count)
    return build_refuse(b, "kernel_size, stride and padding must hold 1 or %d sizes", axis_count);
  *item = list->list[list->count == 1 ? 0 : axis];
  return true;
}

enum { WINDOW, STEP, PADDING, WINDOW_ITEMS };

// Rounding up adds a last, partial window, unless that would start in the padding.
static bool window_count(Builder *b, Sym size, const Sym *window, Sym ceil_mode, Sym *count) {
  Syms *syms = b->syms;
  Sym one = sym_int(syms, 1);
  Sym padding = sym_times(syms, window[PADDING], 2);
  Sym holds = sym_binary(
      syms, SYM_AND, at_most(syms, one, sym_binary(syms, SYM_MIN, window[WINDOW], window[STEP])),
      sym_binary(syms, SYM_AND, at_most(syms, sym_int(syms, 0), padding),
                 at_most(syms, padding, window[WINDOW])));
  if (!build_require(
          b, holds, "a window and its stride must be positive, and its padding at most half of it"))
    return false;
  Sym room = sym_sub(syms, sym_add(syms, size, padding), window[WINDOW]);
  Sym down = sym_binary(syms, SYM_FLOOR_DIV, room, window[STEP]);
  Sym up = sym_binary(syms, SYM_FLOOR_DIV, sym_plus(syms, sym_add(syms, room, window[STEP]), -1),
                      window[STEP]);
  Sym too_far =
      at_most(syms, sym_add(syms, size, window[PADDING]), sym_mul(syms, up, window[STEP]));
  *count = sym_plus(syms, sym_select(syms, ceil_mode, sym_sub(syms, up, too_far), down), 1);
  return build_require(b, at_most(syms, one, *count), "a pooling window is larger than its input");
}

// (self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
bool lower_average_pool(Builder *b, Call *call) {
  int axis_count = ends_with(call->name, "3d") ? 3 : 2;
  Syms *syms = b->syms;
  const Operand *args = call->args;
  const Tensor *input = args[0].tensor;
  if (!check_input(b, input, axis_count))
    return false;
  Sym windows[AOTP_POOL_AXES * WINDOW_ITEMS] = {0};
  Sym sizes[AOTP_POOL_AXES] = {0};
  Sym *window = windows;
  for (int axis = 0; axis < axis_count; axis++, window += WINDOW_ITEMS)
    if (!axis_item(b, &args[1], axis, axis_count, &window[WINDOW]) ||
        !axis_item(b, &args[args[2].count ? 2 : 1], axis, axis_count, &window[STEP]) ||
        !axis_item(b, &args[3], axis, axis_count, &window[PADDING]) ||
        !window_count(b, input->shape[input->rank - axis_count + axis], window, args[4].scalar,
                      &sizes[axis]))
      return false;
  Sym divisor = args[6].scalar;
  if (args[6].kind == OPERAND_NONE)
    divisor = sym_select(syms, args[5].scalar, sym_int(syms, AOTP_POOL_COUNT_PADDED),
                         sym_int(syms, AOTP_POOL_COUNT_INSIDE));
  else if (!build_require(b, at_most(syms, sym_int(syms, 1), divisor),
                          "divisor_override must be positive"))
    return false;
  call->results[0] = build_pooled(b, input, input->dtype, axis_count, sizes);
  add_average_pool(b,
                   (AveragePoolOp){.out = call->results[0],
                                   .input = input,
                                   .axes = sym_int(syms, axis_count),
                                   .windows = operand_list(b, windows, (size_t)(window - windows)),
                                   .divisor = divisor});
  return true;
}
