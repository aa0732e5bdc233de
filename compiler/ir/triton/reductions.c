// Reductions. A persistent kernel reduces a block that holds the whole row. A looped one folds each
// block into an accumulator, and reduces that afterwards:
//   _tmp3 = tl.full([XBLOCK, R0_BLOCK], 0, tl.float32)
//   for r0_offset in tl.range(0, r0_numel, R0_BLOCK):
//       tmp4 = _tmp3 + tmp2
//       _tmp3 = tl.where(r0_mask & xmask, tmp4, _tmp3)
//   tmp3 = tl.sum(_tmp3, 1)[:, None]
#include "compiler/ir/triton/reader.h"

#include <math.h>

static bool is_neutral(Fold fold, const BodyNode *node) {
  double neutral = fold == FOLD_MAX ? -INFINITY : fold == FOLD_MIN ? INFINITY : 0;
  if (node->op == BODY_INTEGER)
    return neutral == 0 && sym_is(node->integer, 0);
  return node->op == BODY_REAL && node->real == neutral;
}

static bool is_number(const TritonValue *value, int64_t number) {
  return value->node && value->kind <= TRITON_NODE && value->node->op == BODY_INTEGER &&
         sym_is(value->node->integer, number);
}

bool triton_step(Reader *r, Fold fold, TritonValue carried, TritonValue term, TritonValue *result) {
  if (carried.kind != TRITON_CARRIED || !is_neutral(fold, carried.start->node))
    return false;
  aotp_dtype type = carried.start->node->type;
  *result = (TritonValue){TRITON_STEPPED, triton_node(r, &term, type), .start = carried.start,
                          .fold = fold};
  return triton_common_type(carried.start, &term) == type &&
         (type == AOTP_BOOL) == (fold == FOLD_ANY);
}

static const BodyNode *reduced(Body *body, Fold fold, const BodyNode *a) {
  static const BodyOp ops[] = {BODY_REDUCE_SUM, BODY_REDUCE_MAX, BODY_REDUCE_MIN, BODY_REDUCE_ANY};
  if (fold <= FOLD_ANY)
    return body_node(body, (BodyNode){ops[fold], a->type, .a = a});
  if (fold == FOLD_COUNT)
    return body_cast(body, a->type, body_integer(body, AOTP_INT64, body->sizes[AXIS_R]));
  if (fold == FOLD_MEAN)
    return body_binary(body, BODY_DIVIDE, reduced(body, FOLD_SUM, a), reduced(body, FOLD_COUNT, a));
  const BodyNode *centre = reduced(body, fold == FOLD_SQUARES ? FOLD_MEAN : FOLD_MAX, a);
  const BodyNode *apart = body_binary(body, BODY_SUBTRACT, a, centre);
  return reduced(body, FOLD_SUM,
                 fold == FOLD_SQUARES
                     ? body_binary(body, BODY_MULTIPLY, apart, apart)
                     : body_node(body, (BodyNode){BODY_CALL, a->type, apart, .function = "exp"}));
}

bool triton_finish(Reader *r, TritonValue *stepped) {
  if (stepped->kind != TRITON_STEPPED)
    return false;
  if (stepped->is_whole)
    *stepped = triton_value(reduced(r->body, stepped->fold, stepped->node));
  else
    stepped->kind = TRITON_LANES;
  return true;
}

static const Fold softmax_folds[] = {FOLD_MAX, FOLD_SUM_OF_EXP};
static const Fold welford_folds[] = {FOLD_MEAN, FOLD_SQUARES, FOLD_COUNT};

static TritonValue *tuple_new(Reader *r, size_t count, TritonValue *tuple) {
  TritonValue *items = NEW_ARRAY(r->names.arena, TritonValue, count);
  *tuple = (TritonValue){TRITON_TUPLE, .items = items, .count = count};
  return items;
}

static bool tuple_step(Reader *r, const Fold *folds, size_t count, const TritonValue *carried,
                       TritonValue term, bool is_whole, TritonValue *result) {
  TritonValue *items = tuple_new(r, count, result);
  for (size_t i = 0; i < count; i++) {
    if (!triton_step(r, folds[i], carried[i], term, &items[i]))
      return false;
    items[i].is_whole = is_whole;
  }
  return body_type_is_float(items[0].node->type);
}

static bool tuple_reduce(Reader *r, const Fold *folds, size_t count, const TritonValue *lanes,
                         TritonValue *result) {
  TritonValue *items = tuple_new(r, count, result);
  for (size_t i = 0; i < count; i++) {
    if (lanes[i].kind != TRITON_LANES || lanes[i].fold != folds[i] || lanes[i].node != lanes->node)
      return false;
    items[i] = triton_value(reduced(r->body, folds[i], lanes->node));
  }
  return is_number(&lanes[count], r->rank - 1);
}

static bool block_reduce(Reader *r, Fold fold, const TritonCall *call, TritonValue *result) {
  const TritonValue *value = &call->args[0];
  bool is_row = value->kind == TRITON_NODE && (!value->filler || is_neutral(fold, value->filler));
  if (call->count != 2 || !is_number(&call->args[1], r->rank - 1) ||
      !(is_row || (value->kind == TRITON_LANES && value->fold == fold)))
    return false;
  aotp_dtype type = value->node->type;
  if (ends_with(call->name, "fmax2"))
    *result = triton_value(
        body_node(r->body, (BodyNode){BODY_REDUCE_MAX, type, value->node, .function = "fmax"}));
  else
    *result = triton_value(reduced(r->body, fold, value->node));
  return fold == FOLD_ANY ? type == AOTP_BOOL
                          : type == AOTP_FLOAT32 || type == AOTP_FLOAT64 || type == AOTP_INT64;
}

bool triton_reduction(Reader *r, const TritonCall *call, TritonValue *result) {
  const char *name = call->name;
  const TritonValue *args = call->args;
  if (!r->body->is_reduction)
    return false;
  if (equal(name, "triton_helpers.online_softmax_combine"))
    return tuple_step(r, softmax_folds, 2, args, args[2], false, result);
  if (equal(name, "triton_helpers.online_softmax_reduce_scalar_combine"))
    return is_number(&args[3], 1) && is_number(&args[4], r->rank - 1) &&
           tuple_step(r, softmax_folds, 2, args, args[2], true, result);
  if (equal(name, "triton_helpers.welford_reduce"))
    return args[4].kind == TRITON_IGNORED &&
           tuple_step(r, welford_folds, 3, args + 1, args[0], false, result);
  if (r->in_loop)
    return false;
  if (equal(name, "triton_helpers.online_softmax_reduce"))
    return tuple_reduce(r, softmax_folds, 2, args, result);
  if (equal(name, "triton_helpers.welford"))
    return tuple_reduce(r, welford_folds, 3, args, result);
  if (is_one_of(name, "triton_helpers.max2", "triton_helpers.fmax2"))
    return block_reduce(r, FOLD_MAX, call, result);
  if (equal(name, "triton_helpers.min2"))
    return block_reduce(r, FOLD_MIN, call, result);
  if (equal(name, "triton_helpers.any"))
    return block_reduce(r, FOLD_ANY, call, result);
  return equal(name, "tl.sum") && block_reduce(r, FOLD_SUM, call, result);
}
