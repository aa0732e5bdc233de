// The model's constants become its weights: stored ones from the package, and folded ones that the
// wrapper's second graph computes at load.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/package/pickled_weights.h"
#include "runtime/dtype.h"

#include <ctype.h>
#include <string.h>

#define CPU_PADDING 64

static uint64_t padded(uint64_t bytes, uint64_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

static uint64_t stored_bytes(const Model *model, uint64_t padding) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < model->weights.count; i++)
    if (model->weights.items[i].kind != AOTP_WEIGHT_DERIVED)
      bytes += padded(model->weights.items[i].from.size_bytes, padding);
  return bytes;
}

static bool pickled_locate(Interpreter *in, const Source *config) {
  LIST(PickledWeight) stored = {0};
  for (size_t i = 0; i < in->declared->constant_count; i++) {
    const DeclaredConstant *constant = &in->declared->constants[i];
    Weight *weight = &in->program->model->weights.items[i];
    if (weight->kind != AOTP_WEIGHT_DERIVED && weight->from.size_bytes > 0)
      PUSH(in->arena, &stored,
           (PickledWeight){weight->name, constant->rank, constant->strides, constant->offset,
                           &weight->from});
  }
  return pickled_weights_locate(in->arena, in->files->package, config, stored.items, stored.count,
                                in->b.diag);
}

// PyTorch packs whole storages in order, and pads each if any of them is on the CPU.
bool constants_locate(Interpreter *in) {
  Model *model = in->program->model;
  uint64_t packed_bytes = stored_bytes(model, 1);
  MemberRange all;
  if (packed_bytes == 0)
    return true;
  const Source *config = torch_files_weights_config(in->files);
  if (config)
    return pickled_locate(in, config);
  if (!torch_files_weights(in->arena, in->files, &all, in->b.diag))
    return false;
  uint64_t padding = all.size_bytes == packed_bytes ? 1 : CPU_PADDING;
  if (all.size_bytes != stored_bytes(model, padding))
    return diag_file_error(in->b.diag, all.member->path,
                           "it holds %llu bytes of weights, and the wrapper declares %llu; the "
                           "package is damaged, or its files come from different exports",
                           (unsigned long long)all.size_bytes, (unsigned long long)packed_bytes);
  for (size_t i = 0; i < model->weights.count; i++) {
    Weight *weight = &model->weights.items[i];
    if (weight->kind == AOTP_WEIGHT_DERIVED)
      continue;
    weight->from = (MemberRange){all.member, all.offset_bytes, weight->from.size_bytes};
    all.offset_bytes += padded(weight->from.size_bytes, padding);
  }
  return true;
}

// The wrapper's own word for it is "Unknown" for many a parameter, and "Buffer" for some constants.
static WeightOrigin origin_of(const DeclaredConstant *constant) {
  static const char *const made_up[] = {"_tensor_constant", "lifted_tensor_", "constant",
                                        FROZEN_PREFIX};
  const char *name = constant->original_name ? constant->original_name : constant->name;
  const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
  for (size_t i = 0; i < COUNT(made_up); i++)
    if (starts_with(last, made_up[i]) && isdigit((unsigned char)last[strlen(made_up[i])]))
      return constant->is_buffer && equal(made_up[i], "constant") ? ORIGIN_BUFFER : ORIGIN_CONSTANT;
  return constant->is_buffer ? ORIGIN_BUFFER : ORIGIN_PARAMETER;
}

static bool constant_declare(Interpreter *in, size_t index) {
  Syms *syms = in->syms;
  const DeclaredConstant *constant = &in->declared->constants[index];
  int64_t offset_bytes = constant->offset * (int64_t)aotp_dtype_bytes(constant->dtype);
  Tensor *tensor = NEW(in->arena, Tensor);
  *tensor = (Tensor){.offset_bytes = sym_int(syms, constant->folded ? 0 : offset_bytes),
                     .dtype = constant->dtype,
                     .rank = constant->rank};
  for (int dim = 0; dim < tensor->rank; dim++) {
    tensor->shape[dim] = sym_int(syms, constant->shape[dim]);
    tensor->strides[dim] = sym_int(syms, constant->strides[dim]);
  }
  Sym bytes =
      constant->folded ? tensor_span_bytes(syms, tensor) : sym_int(syms, constant->storage_bytes);
  tensor->buffer = program_add_buffer(in->program, constant->name, BUFFER_WEIGHT, bytes);
  tensor->buffer->index = index;
  tensor->buffer->from_cpu = constant->on_cpu;
  tensor->buffer->made_as = tensor;
  in->constants[index] = value_tensor(tensor);

  Weight weight = {.name = constant->original_name ? constant->original_name : constant->name,
                   .dtype = constant->dtype,
                   .rank = constant->rank,
                   .strided = true,
                   .first_element = constant->offset,
                   .origin = origin_of(constant),
                   .kind = constant->folded ? AOTP_WEIGHT_DERIVED : AOTP_WEIGHT_SHARED,
                   .from.size_bytes = (uint64_t)bytes->value};
  memcpy(weight.shape, constant->shape, sizeof weight.shape);
  memcpy(weight.strides, constant->strides, sizeof weight.strides);
  PUSH(in->arena, &in->program->model->weights, weight);
  identity_add(&in->identity, constant->strides, sizeof constant->strides);
  identity_add(&in->identity, &offset_bytes, sizeof offset_bytes);
  in->b.loc.at = constant->at;
  return build_require_inside(&in->b, tensor) &&
         ((!syms->fault && bytes->value <= (int64_t)1 << 40) ||
          fail(in, constant->at, "this constant is past the limit of 1 TiB"));
}

bool constants_declare(Interpreter *in) {
  in->constants = NEW_ARRAY(in->arena, Value, in->declared->constant_count);
  for (size_t i = 0; i < in->declared->constant_count; i++)
    if (!constant_declare(in, i))
      return false;
  return true;
}

bool folded_bind(Interpreter *in) {
  const char *at = in->graph->close->at;
  in->b.loc.at = at;
  in->b.label = "folded constant";
  for (size_t i = 0; i < in->declared->folded.count; i++) {
    size_t index = in->declared->folded.items[i];
    const Tensor *result;
    if (index == SIZE_MAX || !in->declared->constants[index].folded)
      return fail(in, at, "output %zu of the folding graph is no folded constant", i);
    if (!as_tensor(in, in->outputs[i].value, at, &result) ||
        !tensor_move(in, in->constants[index].tensor, result, 0))
      return false;
  }
  in->b.label = NULL;
  for (size_t i = 0; i < in->declared->constant_count; i++)
    if (in->declared->constants[i].folded && !in->constants[i].tensor->buffer->touched &&
        !sym_is(in->constants[i].tensor->buffer->size_bytes, 0))
      return fail(in, in->declared->constants[i].at, "nothing computes this folded constant");
  return true;
}
