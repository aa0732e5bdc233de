// torchvision's operators on boxes: non-maximum suppression and the poolings of regions.
#include "compiler/frontend/aten/lower.h"

static bool check_rows(Builder *b, const Tensor *rows, int columns, const char *what) {
  return argument_rank(b, rows, 2, what) && argument_real(b, rows) &&
         build_require(b, sym_binary(b->syms, SYM_EQUAL, rows->shape[1], sym_int(b->syms, columns)),
                       "%s must have %d columns", what, columns);
}

// (dets, scores, iou_threshold)
bool lower_nms(Builder *b, Call *call) {
  const Tensor *boxes = call->args[0].tensor, *scores = call->args[1].tensor;
  if (!check_rows(b, boxes, 4, "the boxes") || !argument_rank(b, scores, 1, "the scores") ||
      !build_require_equal(b, boxes->shape[0], scores->shape[0], "the numbers of boxes and scores"))
    return false;
  const Tensor *order = build_dense(b, AOTP_INT64, 1, scores->shape, NULL);
  const Tensor *kept = build_dense(b, AOTP_INT64, 1, scores->shape, NULL);
  const Tensor *count = build_dense(b, AOTP_INT64, 0, NULL, NULL);
  if (!build_sort(b, build_dense(b, scores->dtype, 1, scores->shape, NULL), order, scores, 0,
                  sym_int(b->syms, 1)))
    return false;
  add_nms(b, (NmsOp){.boxes = boxes,
                     .order = order,
                     .kept = kept,
                     .count = count,
                     .threshold = call->args[2].scalar});
  Tensor *result = tensor_clone(b->arena, kept);
  call->results[0] = result;
  result->shape[0] = build_read_size(b, count, scores->shape[0]);
  return true;
}

// (input, rois, spatial_scale, pooled_height, pooled_width[, sampling_ratio[, aligned]])
static bool pool_regions(Builder *b, Call *call, bool interpolates, bool by_position) {
  Syms *syms = b->syms;
  const Operand *args = call->args;
  const Tensor *input = args[0].tensor, *regions = args[1].tensor;
  if (!argument_rank(b, input, 4, "the input") || !check_rows(b, regions, 5, "the regions") ||
      !argument_same_type(b, input, regions) ||
      !argument_count(b, args[3].scalar, "pooled_height") ||
      !argument_count(b, args[4].scalar, "pooled_width") ||
      !argument_count(b, sym_mul(syms, input->shape[2], input->shape[3]), "the pixels of an image"))
    return false;
  Sym bins = by_position ? sym_mul(syms, args[3].scalar, args[4].scalar) : sym_int(syms, 1);
  Sym shape[] = {regions->shape[0], sym_binary(syms, SYM_FLOOR_DIV, input->shape[1], bins),
                 args[3].scalar, args[4].scalar};
  if (!build_require(b, sym_binary(syms, SYM_EQUAL, sym_mul(syms, shape[1], bins), input->shape[1]),
                     "the channels must be a multiple of pooled_height * pooled_width"))
    return false;
  bool has_sources = by_position || !interpolates;
  call->results[0] = build_dense(b, input->dtype, 4, shape, NULL);
  call->results[1] = has_sources ? build_dense(b, AOTP_INT32, 4, shape, NULL) : NULL;
  add_pool_regions(
      b, (PoolRegionsOp){.out = call->results[0],
                         .sources = call->results[1],
                         .input = input,
                         .regions = regions,
                         .scale = args[2].scalar,
                         .interpolates = sym_int(syms, interpolates),
                         .by_position = sym_int(syms, by_position),
                         .samples = interpolates ? args[5].scalar : sym_int(syms, 0),
                         .aligned = has_sources ? sym_int(syms, interpolates) : args[6].scalar});
  return true;
}

bool lower_roi_align(Builder *b, Call *call) {
  return pool_regions(b, call, true, false);
}

bool lower_roi_pool(Builder *b, Call *call) {
  return pool_regions(b, call, false, false);
}

bool lower_ps_roi_align(Builder *b, Call *call) {
  return pool_regions(b, call, true, true);
}

bool lower_ps_roi_pool(Builder *b, Call *call) {
  return pool_regions(b, call, false, true);
}
