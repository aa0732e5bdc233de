#include "runtime/tensors.h"

#include "runtime/dtype.h"
#include "runtime/layout.h"
#include "runtime/shapes.h"

#include <stdio.h>
#include <string.h>

#define REFUSE(instance, ...) aotp_refuse(&(instance)->session, AOTP_ERROR_ARGUMENT, __VA_ARGS__)

typedef struct {
  char text[AOTP_MAX_RANK * 22 + 3];
} SizesText;

static SizesText sizes_text(const int64_t *sizes, int rank) {
  SizesText list = {"["};
  size_t used = 1;
  for (int dim = 0; dim < rank && dim < AOTP_MAX_RANK; dim++)
    used += (size_t)snprintf(list.text + used, sizeof list.text - used, dim ? ", %lld" : "%lld",
                             (long long)sizes[dim]);
  list.text[used] = ']';
  return list;
}

static const aotp_tensor_info *tensor_info(const aotp_instance *instance, size_t index) {
  const aotp_signature *signature = &instance->program->signature;
  return index < signature->input_count ? &signature->inputs[index]
                                        : &signature->outputs[index - signature->input_count];
}

// From the input shapes in `instance->tensors`.
static bool plan(aotp_instance *instance) {
  aotp_message why;
  aotp_shapes shapes = {.inputs = instance->tensors,
                        .outputs = instance->tensors + instance->program->signature.input_count,
                        .sizes = instance->sizes,
                        .why = &why};
  if (!aotp_shapes_derive(instance->program, &shapes))
    return REFUSE(instance, "%s", why.text);
  instance->workspace_bytes = (size_t)shapes.workspace_bytes;
  for (size_t i = 0; i < instance->tensor_count; i++)
    instance->tensor_bytes[i] = aotp_layout_bytes(&instance->tensors[i]);
  return true;
}

static bool count_check(aotp_instance *instance, const char *what, const void *given, size_t count,
                        size_t expected) {
  count = given ? count : 0;
  return count == expected || REFUSE(instance, "%s takes %zu %s, not %zu",
                                     instance->program->signature.name, expected, what, count);
}

bool aotp_tensors_plan(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count) {
  size_t expected = instance->program->signature.input_count;
  if (!count_check(instance, "inputs", inputs, input_count, expected))
    return false;
  if (inputs)
    memcpy(instance->tensors, inputs, expected * sizeof *inputs);
  return plan(instance);
}

bool aotp_tensors_plan_largest(aotp_instance *instance) {
  for (size_t i = 0; i < instance->program->signature.input_count; i++) {
    const aotp_tensor_info *info = tensor_info(instance, i);
    aotp_tensor *input = &instance->tensors[i];
    input->rank = info->rank;
    for (int dim = 0; dim < info->rank; dim++) {
      input->shape[dim] = info->shape[dim] == AOTP_DYNAMIC ? info->max[dim] : info->shape[dim];
      if (input->shape[dim] == INT64_MAX)
        return REFUSE(instance, "dimension %d of %s has no upper bound; give the largest shapes",
                      dim, info->name);
    }
  }
  return plan(instance);
}

static bool tensor_check(aotp_instance *instance, size_t index, const aotp_tensor *given) {
  const aotp_tensor *expected = &instance->tensors[index];
  const char *name = tensor_info(instance, index)->name;
  if (given->dtype != expected->dtype)
    return REFUSE(instance, "%s has type %s, where it must be %s", name,
                  aotp_dtype_name(given->dtype), aotp_dtype_name(expected->dtype));
  if (given->rank != expected->rank ||
      memcmp(given->shape, expected->shape, (size_t)expected->rank * sizeof(int64_t)) != 0) {
    SizesText is = sizes_text(given->shape, given->rank);
    SizesText must = sizes_text(expected->shape, expected->rank);
    return REFUSE(instance, "%s has shape %s, where it must be %s", name, is.text, must.text);
  }
  return given->data || instance->tensor_bytes[index] == 0 ||
         REFUSE(instance, "the data of %s is NULL", name);
}

bool aotp_tensors_check(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count,
                        const aotp_tensor *outputs, size_t output_count) {
  const aotp_signature *signature = &instance->program->signature;
  if (!instance->program->run)
    return REFUSE(instance, "%s has no run function", signature->name);
  bool ok = aotp_tensors_plan(instance, inputs, input_count) &&
            count_check(instance, "outputs", outputs, output_count, signature->output_count);
  for (size_t i = 0; ok && i < signature->input_count; i++)
    ok = tensor_check(instance, i, &inputs[i]);
  for (size_t i = 0; ok && i < signature->output_count; i++)
    ok = tensor_check(instance, signature->input_count + i, &outputs[i]);
  return ok;
}

static bool tensor_bind(aotp_instance *instance, size_t index, const aotp_tensor *given) {
  const aotp_tensor *expected = &instance->tensors[index];
  const char *name = tensor_info(instance, index)->name;
  if (!aotp_layout_same(given, expected)) {
    const aotp_tensor strided = aotp_layout_strided(given);
    SizesText is = sizes_text(strided.strides, given->rank);
    SizesText must = sizes_text(expected->strides, given->rank);
    return REFUSE(instance, "%s has strides %s, where they must be %s", name, is.text, must.text);
  }
  if (instance->tensor_bytes[index] && (uintptr_t)given->data % AOTP_ALIGNMENT != 0)
    return REFUSE(instance, "the data of %s is not aligned to %d bytes", name, AOTP_ALIGNMENT);
  instance->bases[AOTP_SPACE_TENSORS + index] = (uintptr_t)given->data;
  return true;
}

static bool ranges_overlap(CuAddress a, size_t a_bytes, CuAddress b, size_t b_bytes) {
  return a_bytes && b_bytes && a < b + b_bytes && b < a + a_bytes;
}

static bool overlap_check(aotp_instance *instance) {
  const CuAddress *at = instance->bases + AOTP_SPACE_TENSORS;
  const size_t *bytes = instance->tensor_bytes;
  for (size_t i = 0; i < instance->tensor_count; i++) {
    const aotp_tensor_info *info = tensor_info(instance, i);
    if (instance->options.workspace &&
        ranges_overlap(at[i], bytes[i], (uintptr_t)instance->options.workspace,
                       instance->workspace_bytes))
      return REFUSE(instance, "%s overlaps the workspace", info->name);
    instance->spans[i] =
        (aotp_span){at[i], at[i] + bytes[i], (uint32_t)i,
                    i >= instance->program->signature.input_count || info->written};
  }
  size_t written, other;
  return !aotp_spans_collide(instance->spans, instance->tensor_count, &written, &other) ||
         REFUSE(instance, "%s overlaps %s; what a run writes needs memory of its own",
                tensor_info(instance, written)->name, tensor_info(instance, other)->name);
}

bool aotp_tensors_bind(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count,
                       const aotp_tensor *outputs, size_t output_count) {
  bool ok = aotp_tensors_check(instance, inputs, input_count, outputs, output_count);
  input_count = instance->program->signature.input_count;
  for (size_t i = 0; ok && i < instance->tensor_count; i++)
    ok = tensor_bind(instance, i, i < input_count ? &inputs[i] : &outputs[i - input_count]);
  return ok && overlap_check(instance);
}

bool aotp_tensors_on_gpu(aotp_instance *instance) {
  bool ok = true;
  for (size_t i = 0; ok && i < instance->tensor_count; i++)
    ok = !instance->tensor_bytes[i] ||
         aotp_pointer_check_gpu(&instance->session, &instance->seen[i],
                                instance->bases[AOTP_SPACE_TENSORS + i],
                                tensor_info(instance, i)->name);
  return ok;
}

bool aotp_tensors_on_host(aotp_instance *instance, const aotp_tensor *inputs,
                          const aotp_tensor *outputs) {
  const size_t input_count = instance->program->signature.input_count;
  bool ok = true;
  for (size_t i = 0; ok && i < instance->tensor_count; i++) {
    const aotp_tensor *given = i < input_count ? &inputs[i] : &outputs[i - input_count];
    ok = !instance->tensor_bytes[i] ||
         aotp_pointer_check_host(&instance->session, &instance->seen[i], (uintptr_t)given->data,
                                 tensor_info(instance, i)->name);
  }
  return ok;
}

aotp_tensor aotp_result_view(const aotp_instance *instance, size_t output,
                             const aotp_tensor *room) {
  aotp_tensor view = aotp_layout_strided(room);
  if (instance->program->signature.reads_scalars)
    memcpy(view.shape, instance->results[output].shape, sizeof view.shape);
  return view;
}

static bool result_check(aotp_instance *instance, size_t output, const aotp_tensor *room) {
  const aotp_signature *signature = &instance->program->signature;
  const aotp_tensor *result = &instance->results[output];
  bool fits = room->rank == signature->outputs[output].rank &&
              (!signature->reads_scalars || room->dtype == result->dtype);
  for (int dim = 0; fits && signature->reads_scalars && dim < room->rank; dim++)
    fits = result->shape[dim] <= room->shape[dim];
  return fits || REFUSE(instance, "%s is not as the latest run was given it",
                        signature->outputs[output].name);
}

aotp_status aotp_instance_results(aotp_instance *instance, const aotp_tensor *outputs,
                                  size_t output_count, aotp_tensor *results) {
  bool ok = aotp_instance_enter(instance) &&
            count_check(instance, "outputs", results ? outputs : NULL, output_count,
                        instance->program->signature.output_count);
  for (size_t i = 0; ok && results && i < instance->program->signature.output_count; i++)
    if ((ok = result_check(instance, i, &outputs[i])))
      results[i] = aotp_result_view(instance, i, &outputs[i]);
  return aotp_instance_leave(instance);
}
