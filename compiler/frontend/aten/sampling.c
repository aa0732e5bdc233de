// Antialiased resizing and grid sampling. Inductor writes its own kernels for the other resizings.
#include "compiler/frontend/aten/lower.h"
#include "runtime/ops/grid_sample.h"

// (self, output_size, align_corners, scales_h, scales_w). The width goes first, as in ATen.
static bool resize(Builder *b, Call *call, int radius) {
  const Tensor *input = call->args[0].tensor;
  const Operand *sizes = &call->args[1];
  if (!argument_rank(b, input, 4, "the input") || !argument_real(b, input))
    return false;
  if (sizes->count != 2)
    return build_refuse(b, "output_size must hold 2 sizes");
  bool last = tensor_suggests_channels_last(b->syms, input);
  for (int axis = 1; axis >= 0; axis--) {
    Tensor resized = *input;
    resized.shape[2 + axis] = sizes->list[axis];
    if (!argument_count(b, input->shape[2 + axis], "the size of an image") ||
        !argument_count(b, sizes->list[axis], "output_size"))
      return false;
    Sym scale = call->args[3 + axis].scalar;
    call->results[0] =
        build_dense(b, input->dtype, 4, resized.shape, last ? (const int[]){0, 2, 3, 1} : NULL);
    add_resize(b, (ResizeOp){.out = call->results[0],
                             .input = input,
                             .dim = sym_int(b->syms, 2 + axis),
                             .radius = sym_int(b->syms, radius),
                             .align_corners = call->args[2].scalar,
                             .scale = scale ? scale : sym_float(b->syms, 0)});
    input = call->results[0];
  }
  return true;
}

bool lower_bilinear_antialiased(Builder *b, Call *call) {
  return resize(b, call, 1);
}

bool lower_bicubic_antialiased(Builder *b, Call *call) {
  return resize(b, call, 2);
}

// (input, grid), for an op that lacks only its tensors.
static bool grid_sample(Builder *b, Call *call, int rank, GridSampleOp op) {
  const Tensor *input = call->args[0].tensor, *given = call->args[1].tensor;
  if (!argument_rank(b, input, rank, "the input") || !argument_rank(b, given, rank, "the grid") ||
      !argument_real(b, input) || !argument_same_type(b, input, given) ||
      !build_require_equal(b, given->shape[0], input->shape[0], "the batch sizes") ||
      !build_require_equal(b, given->shape[rank - 1], sym_int(b->syms, rank - 2),
                           "the coordinates of a grid's point"))
    return false;
  if (op.mode->min < AOTP_GRID_LINEAR || op.mode->max > AOTP_GRID_CUBIC ||
      op.padding->min < AOTP_GRID_ZEROS || op.padding->max > AOTP_GRID_REFLECTION)
    return build_refuse(b, "it has an unknown mode or padding_mode");
  Tensor *grid = tensor_clone(b->arena, given);
  grid->strides[1] = given->strides[rank - 1];
  grid->shape[1] = sym_int(b->syms, rank - 2);
  Tensor sampled = *input;
  for (int d = 2; d < rank; d++) {
    if (!argument_count(b, input->shape[d], "the size of an image"))
      return false;
    sampled.shape[d] = grid->shape[d] = given->shape[d - 1];
    grid->strides[d] = given->strides[d - 1];
  }
  op.out = call->results[0] = build_dense(b, input->dtype, rank, sampled.shape, NULL);
  op.input = input;
  op.grid = grid;
  add_grid_sample(b, op);
  return true;
}

// What grid_sample becomes where cuDNN could do it.
bool lower_cudnn_grid_sampler(Builder *b, Call *call) {
  return grid_sample(b, call, 4,
                     (GridSampleOp){.mode = sym_int(b->syms, AOTP_GRID_LINEAR),
                                    .padding = sym_int(b->syms, AOTP_GRID_ZEROS),
                                    .align_corners = sym_int(b->syms, 1)});
}

// (input, grid, interpolation_mode, padding_mode, align_corners)
bool lower_grid_sampler_3d(Builder *b, Call *call) {
  return grid_sample(b, call, 5,
                     (GridSampleOp){.mode = call->args[2].scalar,
                                    .padding = call->args[3].scalar,
                                    .align_corners = call->args[4].scalar});
}
