#include "runtime/shapes.h"

#include "runtime/api.h"
#include "runtime/layout.h"
#include "runtime/methods.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void aotp_shapes_refuse(aotp_shapes *shapes, const char *format, ...) {
  if (!shapes->refused && shapes->why) {
    va_list args;
    va_start(args, format);
    vsnprintf(shapes->why->text, sizeof shapes->why->text, format, args);
    va_end(args);
  }
  shapes->refused = true;
}

static void size_check(aotp_shapes *shapes, const aotp_tensor_info *info, int dim, long long size) {
  long long fixed = info->shape[dim], min = info->min[dim], max = info->max[dim];
  if (fixed != AOTP_DYNAMIC && size != fixed)
    aotp_shapes_refuse(shapes, "%s has size %lld in dimension %d, where it must be %lld",
                       info->name, size, dim, fixed);
  else if (fixed == AOTP_DYNAMIC && size < min && max == INT64_MAX)
    aotp_shapes_refuse(shapes, "%s has size %lld in dimension %d, where it must be at least %lld",
                       info->name, size, dim, min);
  else if (fixed == AOTP_DYNAMIC && (size < min || size > max))
    aotp_shapes_refuse(shapes, "%s has size %lld in dimension %d, where %lld to %lld is allowed",
                       info->name, size, dim, min, max);
}

static void input_check(aotp_shapes *shapes, const aotp_tensor_info *info, aotp_tensor *input) {
  if (input->rank != info->rank) {
    aotp_shapes_refuse(shapes, "%s has %d dimensions, where it must have %d", info->name,
                       input->rank, info->rank);
    return;
  }
  for (int dim = 0; dim < info->rank; dim++)
    size_check(shapes, info, dim, input->shape[dim]);
  input->dtype = info->dtype;
  aotp_layout_set_row_major(input);
}

static void output_describe(const aotp_tensor_info *info, aotp_tensor *output) {
  output->dtype = info->dtype;
  output->rank = info->rank;
  memcpy(output->shape, info->shape, sizeof output->shape);
  aotp_layout_set_row_major(output);
}

// Generated code knows an input only by its number.
static void names_add(const aotp_signature *signature, aotp_message *why) {
  const aotp_message reason = *why;
  for (size_t i = 0; i < signature->input_count; i++) {
    char numbered[32];
    const int size = snprintf(numbered, sizeof numbered, "input%zu", i);
    const char *at = strstr(reason.text, numbered), *name = signature->inputs[i].name;
    while (at && at[size] >= '0' && at[size] <= '9')
      at = strstr(at + size, numbered);
    const size_t used = strlen(why->text);
    if (at && strcmp(name, numbered) != 0)
      snprintf(why->text + used, sizeof why->text - used, "; %s is %s", numbered, name);
  }
}

bool aotp_shapes_derive(const aotp_method_info *method, aotp_shapes *shapes) {
  const aotp_signature *signature = &method->signature;
  for (size_t i = 0; i < signature->input_count; i++)
    input_check(shapes, &signature->inputs[i], &shapes->inputs[i]);
  if (shapes->refused)
    return false;
  for (size_t i = 0; i < signature->output_count; i++)
    output_describe(&signature->outputs[i], &shapes->outputs[i]);
  shapes->workspace_bytes = (int64_t)method->workspace_bytes;
  if (method->shapes)
    method->shapes(shapes);
  if (shapes->refused && shapes->why)
    names_add(signature, shapes->why);
  return !shapes->refused;
}

aotp_status aotp_program_method_shapes(const aotp_program *program, const char *name,
                                       aotp_tensor *inputs, size_t input_count,
                                       aotp_tensor *outputs, size_t output_count,
                                       size_t *workspace_bytes, aotp_message *why) {
  const size_t index = aotp_method_find(program, name, why);
  if (index == aotp_method_count(program))
    return AOTP_ERROR_ARGUMENT;
  const aotp_method_info method = aotp_method_at(program, index);
  const aotp_signature *signature = &method.signature;
  aotp_shapes shapes = {.inputs = inputs, .outputs = outputs, .why = why};
  if (input_count != signature->input_count || output_count != signature->output_count ||
      (input_count && !inputs) || (output_count && !outputs)) {
    aotp_shapes_refuse(&shapes, "%s takes %zu inputs and %zu outputs, not %zu and %zu",
                       signature->name, signature->input_count, signature->output_count,
                       inputs ? input_count : 0, outputs ? output_count : 0);
    return AOTP_ERROR_ARGUMENT;
  }
  int64_t few[256]; // So that asking before each run allocates nothing.
  bool many = method.size_count > AOTP_COUNT(few);
  shapes.sizes = many ? calloc(method.size_count, sizeof *few) : few;
  if (!shapes.sizes) {
    aotp_shapes_refuse(&shapes, "out of host memory");
    return AOTP_ERROR_OUT_OF_MEMORY;
  }
  bool ok = aotp_shapes_derive(&method, &shapes);
  if (many)
    free(shapes.sizes);
  if (ok && workspace_bytes)
    *workspace_bytes = (size_t)shapes.workspace_bytes;
  return ok ? AOTP_OK : AOTP_ERROR_ARGUMENT;
}

aotp_status aotp_program_shapes(const aotp_program *program, aotp_tensor *inputs,
                                size_t input_count, aotp_tensor *outputs, size_t output_count,
                                size_t *workspace_bytes, aotp_message *why) {
  return aotp_program_method_shapes(program, NULL, inputs, input_count, outputs, output_count,
                                    workspace_bytes, why);
}
