// Turns each of ATen's products of int8, int4 and float8 into one quantised matmul.
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"
#include "runtime/ops/streaming_params.h"

static bool check_type(Builder *b, const Tensor *tensor, aotp_dtype dtype, const char *what) {
  return tensor->dtype == dtype ||
         build_refuse(b, "%s is %s, but must be %s", what, aotp_dtype_name(tensor->dtype),
                      aotp_dtype_name(dtype));
}

static bool check_matrix(Builder *b, const Tensor *tensor, aotp_dtype dtype, const char *what) {
  return argument_rank(b, tensor, 2, what) && check_type(b, tensor, dtype, what);
}

static bool check_float(Builder *b, aotp_dtype dtype, const char *what) {
  return dtype == AOTP_FLOAT16 || dtype == AOTP_BFLOAT16 || dtype == AOTP_FLOAT32 ||
         build_refuse(b, "%s is %s, but must be float16, bfloat16 or float32", what,
                      aotp_dtype_name(dtype));
}

static bool check_float8(Builder *b, const Tensor *tensor, const char *what) {
  return argument_rank(b, tensor, 2, what) &&
         (tensor->dtype == AOTP_FLOAT8_E4M3FN || tensor->dtype == AOTP_FLOAT8_E5M2 ||
          build_refuse(b, "%s is %s, but must be float8_e4m3fn or float8_e5m2", what,
                       aotp_dtype_name(tensor->dtype)));
}

static const Tensor *build_result(Builder *b, aotp_dtype dtype, Sym rows, Sym columns) {
  return build_dense(b, dtype, 2, (Sym[]){rows, columns}, NULL);
}

// For a weight of [columns, depth].
static bool build_product(Builder *b, QuantisedMatmulOp q) {
  if (!build_require_equal(b, q.a->shape[1], q.weight->shape[1], "the inner sizes") ||
      !argument_rank(b, q.out, 2, "the result") ||
      !build_require_equal(b, q.out->shape[0], q.a->shape[0], "the result's size") ||
      !build_require_equal(b, q.out->shape[1], q.weight->shape[0], "the result's size"))
    return false;
  q.group = sym_int(b->syms, 0);
  add_quantised_matmul(b, q);
  return true;
}

// (out, self, mat2)
bool lower_int_mm_out(Builder *b, Call *call) {
  const Tensor *out = call->args[0].tensor, *a = call->args[1].tensor,
               *right = call->args[2].tensor;
  return check_matrix(b, a, AOTP_INT8, "the left operand") &&
         check_matrix(b, right, AOTP_INT8, "the right operand") &&
         check_type(b, out, AOTP_INT32, "the result") &&
         build_product(b, (QuantisedMatmulOp){.out = out,
                                              .a = a,
                                              .weight = tensor_transposed(b->arena, right, 0, 1)});
}

// (self, mat2, scales)
bool lower_weight_int8_mm(Builder *b, Call *call) {
  QuantisedMatmulOp q = {
      .a = call->args[0].tensor, .weight = call->args[1].tensor, .scales = call->args[2].tensor};
  if (!argument_rank(b, q.a, 2, "the input") || !check_float(b, q.a->dtype, "the input") ||
      !check_matrix(b, q.weight, AOTP_INT8, "the weight") ||
      !argument_rank(b, q.scales, 1, "the scale") ||
      !check_float(b, q.scales->dtype, "the scale") ||
      !build_require_equal(b, q.scales->shape[0], q.weight->shape[0], "the number of scales"))
    return false;
  q.out = call->results[0] = build_result(b, q.a->dtype, q.a->shape[0], q.weight->shape[0]);
  return build_product(b, q);
}

// ---- int4 ----

static bool is_power_of_two_in(Sym value, int64_t least, int64_t most) {
  return sym_is_constant(value) && value->value >= least && value->value <= most &&
         (value->value & (value->value - 1)) == 0;
}

// [columns / 8, depth / (32 * words), 32, words]
static bool check_codes(Builder *b, const Tensor *codes, Sym depth) {
  if (codes->dtype != AOTP_PACKED_INT4 || codes->rank != 4 || !sym_is(codes->shape[2], 32) ||
      !is_power_of_two_in(codes->shape[3], 1, 4))
    return build_refuse(b,
                        "the weight is %s%s, which is not how _convert_weight_to_int4pack packs "
                        "for CUDA; quantise the model on a GPU",
                        aotp_dtype_name(codes->dtype),
                        sizes_text(b->arena, codes->shape, codes->rank));
  return build_require_equal(b, depth,
                             sym_times(b->syms, codes->shape[1], 32 * codes->shape[3]->value),
                             "the inner sizes");
}

// [depth / group, columns, 2]
static bool check_groups(Builder *b, const Tensor *scales, Sym group, Sym depth, Sym columns) {
  if (!is_power_of_two_in(group, 32, 256))
    return build_refuse(b, "groups have %s weights, but must have 32, 64, 128 or 256",
                        sym_text(b->arena, group));
  const char *what = "the table of scales and zeros";
  return argument_rank(b, scales, 3, what) && check_type(b, scales, AOTP_BFLOAT16, what) &&
         build_require_equal(b, sym_mul(b->syms, scales->shape[0], group), depth,
                             "the depth of the groups") &&
         build_require_equal(b, scales->shape[1], columns, "the number of scales") &&
         build_require_equal(b, scales->shape[2], sym_int(b->syms, 2), "the numbers of a group");
}

// (self, mat2, qGroupSize, qScaleAndZeros)
bool lower_weight_int4_mm(Builder *b, Call *call) {
  QuantisedMatmulOp q = {.a = call->args[0].tensor,
                         .weight = call->args[1].tensor,
                         .group = call->args[2].scalar,
                         .scales = call->args[3].tensor};
  if (!check_matrix(b, q.a, AOTP_BFLOAT16, "the input") || !check_codes(b, q.weight, q.a->shape[1]))
    return false;
  Sym columns = sym_times(b->syms, q.weight->shape[0], AOTP_STRIP_COLUMNS);
  if (!check_groups(b, q.scales, q.group, q.a->shape[1], columns))
    return false;
  q.out = call->results[0] = build_result(b, AOTP_BFLOAT16, q.a->shape[0], columns);
  add_quantised_matmul(b, q);
  return true;
}

// ---- float8 ----

// One number, or a vector along `dim` of the result, as a vector of `size`. NULL if refused.
static const Tensor *scales_along(Builder *b, const Tensor *scales, int dim, Sym size) {
  if (!check_type(b, scales, AOTP_FLOAT32, "a scale"))
    return NULL;
  Tensor vector = {scales->buffer, scales->offset_bytes, scales->dtype, 1,
                   {size},         {sym_int(b->syms, 0)}};
  if (sym_is(tensor_elements(b->syms, scales), 1))
    return tensor_clone(b->arena, &vector);
  int along = scales->rank == 2 ? dim : 0;
  if (scales->rank > 2 || (scales->rank == 2 && !sym_is(scales->shape[1 - dim], 1))) {
    build_refuse(b, "a scale has shape %s, but must be one for the tensor or one for each %s",
                 sizes_text(b->arena, scales->shape, scales->rank), dim ? "column" : "row");
    return NULL;
  }
  vector.strides[0] = scales->strides[along];
  return build_require_equal(b, scales->shape[along], size, "the number of scales")
             ? tensor_clone(b->arena, &vector)
             : NULL;
}

// `q` has ATen's operands as they were given. Without `out`, the result is new and of `dtype`.
static bool build_scaled(Builder *b, Call *call, QuantisedMatmulOp q, Sym dtype) {
  if (!check_float8(b, q.a, "the left operand") || !check_float8(b, q.weight, "the right operand"))
    return false;
  Sym shape[] = {q.a->shape[0], q.weight->shape[1]};
  if (!q.out)
    q.out = call->results[0] =
        build_result(b, dtype ? (aotp_dtype)dtype->value : q.a->dtype, shape[0], shape[1]);
  q.weight = tensor_transposed(b->arena, q.weight, 0, 1);
  return check_float(b, q.out->dtype, "the result") &&
         (!dtype || check_type(b, q.out, (aotp_dtype)dtype->value, "the result")) &&
         (q.a_scales = scales_along(b, q.a_scales, 0, shape[0])) &&
         (q.scales = scales_along(b, q.scales, 1, shape[1])) &&
         (!q.bias || (check_float(b, q.bias->dtype, "the bias") &&
                      (q.bias = build_broadcast(b, q.bias, 2, shape)))) &&
         build_product(b, q);
}

// (self, mat2, scale_a, scale_b, bias, scale_result, out_dtype, use_fast_accum). ATen uses
// scale_result only for a result in float8. Sums are never the fast ones, which keep fewer bits.
static bool scaled_mm(Builder *b, Call *call, const Tensor *out, const Operand *args) {
  QuantisedMatmulOp q = {.out = out,
                         .a = args[0].tensor,
                         .weight = args[1].tensor,
                         .a_scales = args[2].tensor,
                         .scales = args[3].tensor,
                         .bias = args[4].tensor};
  return build_scaled(b, call, q, args[6].scalar);
}

bool lower_scaled_mm(Builder *b, Call *call) {
  return scaled_mm(b, call, NULL, call->args);
}

bool lower_scaled_mm_out(Builder *b, Call *call) {
  return scaled_mm(b, call, call->args[0].tensor, call->args + 1);
}

// (scales, recipes, swizzles). NULL if refused.
static const Tensor *scales_of_recipe(Builder *b, const Operand *args) {
  enum { TENSOR_WISE, ROW_WISE };
  bool is_plain = args[0].count == 1 && args[0].tensors[0] && args[1].count == 1 &&
                  (sym_is(args[1].list[0], TENSOR_WISE) || sym_is(args[1].list[0], ROW_WISE));
  for (size_t i = 0; i < args[2].count; i++)
    is_plain &= sym_is(args[2].list[i], 0);
  if (is_plain)
    return args[0].tensors[0];
  build_refuse(b, "its scales are for blocks, but must be TensorWise or RowWise, with no swizzle");
  return NULL;
}

// (self, mat2, scale_a, recipe_a, swizzle_a, scale_b, recipe_b, swizzle_b, bias, out_dtype,
//  contraction_dim, use_fast_accum)
bool lower_scaled_mm_v2(Builder *b, Call *call) {
  const Operand *args = call->args, *dims = &args[10];
  if (dims->count && !(dims->count == 2 && sym_is(dims->list[0], 1) && sym_is(dims->list[1], 0)))
    return build_refuse(b, "contraction_dim is not that of a plain product");
  QuantisedMatmulOp q = {.a = args[0].tensor, .weight = args[1].tensor, .bias = args[8].tensor};
  return (q.a_scales = scales_of_recipe(b, &args[2])) &&
         (q.scales = scales_of_recipe(b, &args[5])) && build_scaled(b, call, q, args[9].scalar);
}
