#include "compiler/ir/model.h"

#include "runtime/hash.h"

#include <string.h>

#define WEIGHT_ALIGNMENT 256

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
