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
  const aotp_signature *signature = &instance->method.signature;
  return index < signature->input_count ? &signature->inputs[index]
                                        : &signature->outputs[index - signature->input_count];
}

// From the input shapes in `instance->tensors`.
static bool plan(aotp_instance *instance) {
  aotp_message why;
  aotp_shapes shapes = {.inputs = instance->tensors,
                        .outputs = instance->tensors + instance->method.signature.input_count,
                        .sizes = instance->sizes,
                        .why = &why};
  if (!aotp_shapes_derive(&instance->method, &shapes))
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
                                     instance->method.signature.name, expected, what, count);
}

bool aotp_tensors_plan(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count) {
  size_t expected = instance->method.signature.input_count;
  if (!count_check(instance, "inputs", inputs, input_count, expected))
    return false;
  if (inputs)
    memcpy(instance->tensors, inputs, expected * sizeof *inputs);
  return plan(instance);
}

bool aotp_tensors_plan_largest(aotp_instance *instance) {
  for (size_t i = 0; i < instance->method.signature.input_count; i++) {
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
  const aotp_signature *signature = &instance->method.signature;
  if (!instance->method.run)
    return REFUSE(instance, "%s has no run function", signature->name);
  bool ok = aotp_tensors_plan(instance, inputs, input_count) &&
            count_check(instance, "outputs", outputs, output_count, signature->output_count);
  for (size_t i = 0; ok && i < signature->input_count; i++)
    ok = tensor_check(instance, i, &inputs[i]);
  for (size_t i = 0; ok && i < signature->output_count; i++)
    ok = tensor_check(instance, signature->input_count + i, &outputs[i]);
  return ok;
}

const aotp_tensor *aotp_given_at(const aotp_instance *instance, aotp_given given, size_t index) {
  const size_t input_count = instance->method.signature.input_count;
  return index < input_count ? &given.inputs[index] : &given.outputs[index - input_count];
}

bool aotp_tensor_is_written(const aotp_instance *instance, size_t index) {
  return index >= instance->method.signature.input_count || tensor_info(instance, index)->written;
}

// A model exported with a broadcast input reads one element for all that share its place.
static bool broadcast_check(aotp_instance *instance, size_t index, const aotp_tensor *strided) {
  for (int dim = 0; dim < strided->rank; dim++)
    if (strided->shape[dim] > 1 && instance->tensors[index].strides[dim] == 0 &&
        strided->strides[dim] != 0)
      return REFUSE(instance, "%s was exported with stride 0 in dimension %d, and must be given so",
                    tensor_info(instance, index)->name, dim);
  return true;
}

// For a tensor that will be copied from or to another layout.
static bool strides_check(aotp_instance *instance, size_t index, const aotp_tensor *strided) {
  const aotp_tensor *expected = &instance->tensors[index];
  if (!broadcast_check(instance, index, strided))
    return false;
  if (aotp_layout_holds(expected, strided) && aotp_layout_bytes(strided) <= INT64_MAX &&
      (!aotp_tensor_is_written(instance, index) || aotp_layout_holds(strided, expected)))
    return true;
  SizesText is = sizes_text(strided->strides, strided->rank);
  SizesText must = sizes_text(expected->strides, strided->rank);
  return REFUSE(instance,
                "%s has strides %s and the model %s, and a copy between them would put several "
                "elements in one place",
                tensor_info(instance, index)->name, is.text, must.text);
}

bool aotp_tensor_fits(const aotp_instance *instance, size_t index, const aotp_tensor *given) {
  return !instance->tensor_bytes[index] || ((uintptr_t)given->data % AOTP_ALIGNMENT == 0 &&
                                            aotp_layout_same(given, &instance->tensors[index]));
}

static bool span_find(aotp_instance *instance, size_t index, const aotp_tensor *given) {
  aotp_span *span = &instance->spans[index];
  *span =
      (aotp_span){(uintptr_t)given->data, (uintptr_t)given->data + instance->tensor_bytes[index],
                  (uint32_t)index, aotp_tensor_is_written(instance, index)};
  if (!aotp_tensor_fits(instance, index, given)) {
    const aotp_tensor strided = aotp_layout_strided(given);
    if (!strides_check(instance, index, &strided))
      return false;
    span->begin = aotp_layout_lowest(&strided);
    span->end = span->begin + aotp_layout_bytes(&strided);
  }
  const uintptr_t workspace = (uintptr_t)instance->options.workspace;
  return !workspace || !instance->workspace_bytes || span->begin == span->end ||
         span->end <= workspace || workspace + instance->workspace_bytes <= span->begin ||
         REFUSE(instance, "%s overlaps the workspace", tensor_info(instance, index)->name);
}

bool aotp_tensors_apart(aotp_instance *instance, aotp_given given) {
  for (size_t i = 0; i < instance->tensor_count; i++)
    if (!span_find(instance, i, aotp_given_at(instance, given, i)))
      return false;
  size_t written, other;
  return !aotp_spans_collide(instance->spans, instance->tensor_count, &written, &other) ||
         REFUSE(instance, "%s overlaps %s; what a run writes needs memory of its own",
                tensor_info(instance, written)->name, tensor_info(instance, other)->name);
}

bool aotp_tensors_on_gpu(aotp_instance *instance, aotp_given given) {
  bool ok = true;
  for (size_t i = 0; ok && i < instance->tensor_count; i++)
    ok = !instance->tensor_bytes[i] ||
         aotp_pointer_check_gpu(&instance->session, &instance->seen[i],
                                (uintptr_t)aotp_given_at(instance, given, i)->data,
                                tensor_info(instance, i)->name);
  return ok;
}

bool aotp_tensors_on_host(aotp_instance *instance, aotp_given given) {
  bool ok = true;
  for (size_t i = 0; ok && i < instance->tensor_count; i++) {
    const aotp_tensor strided = aotp_layout_strided(aotp_given_at(instance, given, i));
    ok = !instance->tensor_bytes[i] ||
         (broadcast_check(instance, i, &strided) &&
          aotp_pointer_check_host(&instance->session, &instance->seen[i], (uintptr_t)strided.data,
                                  tensor_info(instance, i)->name));
  }
  return ok;
}

aotp_tensor aotp_result_view(const aotp_instance *instance, size_t output,
                             const aotp_tensor *room) {
  aotp_tensor view = aotp_layout_strided(room);
  if (instance->method.signature.reads_scalars)
    memcpy(view.shape, instance->results[output].shape, sizeof view.shape);
  return view;
}

static bool result_check(aotp_instance *instance, size_t output, const aotp_tensor *room) {
  const aotp_signature *signature = &instance->method.signature;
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
                        instance->method.signature.output_count);
  for (size_t i = 0; ok && results && i < instance->method.signature.output_count; i++)
    if ((ok = result_check(instance, i, &outputs[i])))
      results[i] = aotp_result_view(instance, i, &outputs[i]);
  return aotp_instance_leave(instance);
}
