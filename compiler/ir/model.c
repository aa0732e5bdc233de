#include "compiler/ir/model.h"

#include "compiler/support/text.h"
#include "runtime/dtype.h"
#include "runtime/hash.h"
#include "runtime/layout.h"

#include <inttypes.h>
#include <string.h>

#define WEIGHT_ALIGNMENT 256
#define MAX_BAKED_ELEMENTS 8

static uint64_t with_layout(const Model *model, uint64_t identity) {
  aotp_hash hash = {0};
  aotp_hash_add(&hash, &identity, sizeof identity);
  for (size_t i = 0; i < model->weights.count; i++) {
    const Weight *weight = &model->weights.items[i];
    if (weight->kind == AOTP_WEIGHT_DERIVED)
      continue;
    uint64_t facts[] = {weight->dtype, weight->offset_bytes, weight->from.size_bytes};
    aotp_hash_add(&hash, weight->name, strlen(weight->name) + 1);
    aotp_hash_add(&hash, facts, sizeof facts);
    aotp_hash_add(&hash, weight->shape, (size_t)weight->rank * sizeof *weight->shape);
  }
  return aotp_hash_value(&hash);
}

void model_lay_out_weights(Model *model) {
  for (size_t i = 0; i < model->weights.count; i++) {
    Weight *weight = &model->weights.items[i];
    if (weight->kind == AOTP_WEIGHT_DERIVED)
      continue;
    weight->offset_bytes = model->payload_bytes;
    model->payload_bytes +=
        (weight->from.size_bytes + WEIGHT_ALIGNMENT - 1) / WEIGHT_ALIGNMENT * WEIGHT_ALIGNMENT;
  }
  model->identity = with_layout(model, model->identity);
  if (model->identity_2)
    model->identity_2 = with_layout(model, model->identity_2);
}

uint64_t model_file_identity(const Model *model) {
  return model->identity_2 ? model->identity_2 : model->identity;
}

const Model *model_methods(const Model *model, size_t *count) {
  *count = model->method_count ? model->method_count : 1;
  return model->method_count ? model->methods : model;
}

const char *counts_text(Arena *arena, const int64_t *counts, int rank) {
  Text text = {.arena = arena};
  for (int dim = 0; dim < rank; dim++)
    text_format(&text, "%s%" PRId64, dim ? ", " : "", counts[dim]);
  return arena_format(arena, "[%s]", text_string(&text));
}

aotp_tensor weight_view(const Weight *weight) {
  aotp_tensor view = {.dtype = weight->dtype, .rank = weight->rank, .strided = weight->strided};
  memcpy(view.shape, weight->shape, sizeof view.shape);
  memcpy(view.strides, weight->strides, sizeof view.strides);
  return aotp_layout_strided(&view);
}

const char *weight_layout_text(Arena *arena, const Weight *weight) {
  const aotp_tensor view = weight_view(weight);
  Text text = {.arena = arena};
  text_format(&text, "%s%s with strides %s", aotp_dtype_name(view.dtype),
              counts_text(arena, view.shape, view.rank),
              counts_text(arena, view.strides, view.rank));
  if (aotp_layout_bytes(&view) < weight->from.size_bytes)
    text_format(&text, " from element %" PRId64 " of %" PRIu64 " bytes", weight->first_element,
                weight->from.size_bytes);
  return text.data;
}

bool may_be_baked(int rank, const int64_t *shape) {
  for (int dim = 0; dim < rank; dim++)
    if (shape[dim] > (rank == 1 ? MAX_BAKED_ELEMENTS : 1))
      return false;
  return true;
}

const char *intermediate_name(const Intermediate *value) {
  return value->modules.count ? value->modules.items[0] : value->node ? value->node : value->buffer;
}
