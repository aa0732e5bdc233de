#include "compiler/cli/inspect.h"

#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <jansson.h>

// Bytes that are not UTF-8 have no place in JSON.
static json_t *string_json(Arena *arena, const char *text) {
  json_t *string = text ? json_string(text) : json_null();
  return string ? string : json_string(c_comment(arena, text));
}

// Null for a size that is dynamic or unbounded.
static json_t *size_json(int64_t size) {
  return size < 0 || size == INT64_MAX ? json_null() : json_integer(size);
}

static json_t *sizes_json(const int64_t *sizes, int rank) {
  json_t *list = json_array();
  for (int i = 0; i < rank; i++)
    json_array_append_new(list, size_json(sizes[i]));
  return list;
}

static json_t *specs_json(Arena *arena, const TensorSpec *specs, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) {
    const aotp_tensor_info *info = &specs[i].info;
    json_t *spec = json_object();
    json_object_set_new(spec, "name", string_json(arena, info->name));
    json_object_set_new(spec, "dtype", json_string(aotp_dtype_name(info->dtype)));
    json_object_set_new(spec, "shape", sizes_json(info->shape, info->rank));
    json_object_set_new(spec, "min", sizes_json(info->min, info->rank));
    json_object_set_new(spec, "max", sizes_json(info->max, info->rank));
    json_object_set_new(spec, "shape_text", string_json(arena, specs[i].shape_text));
    json_object_set_new(spec, "strides_text", string_json(arena, specs[i].strides_text));
    json_object_set_new(spec, "written", json_boolean(info->written));
    json_array_append_new(list, spec);
  }
  return list;
}

static json_t *weights_json(Arena *arena, const Model *model) {
  json_t *list = json_array();
  for (size_t i = 0; i < model->weights.count; i++) {
    const Weight *weight = &model->weights.items[i];
    json_t *item = json_object();
    json_object_set_new(item, "name", string_json(arena, weight->name));
    json_object_set_new(item, "dtype", json_string(aotp_dtype_name(weight->dtype)));
    json_object_set_new(item, "shape", sizes_json(weight->shape, weight->rank));
    json_object_set_new(item, "bytes", size_json((int64_t)weight->from.size_bytes));
    json_object_set_new(item, "kind", json_string(inspect_weight_kind(weight)));
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *compatibility_json(Arena *arena, const Model *model, const Kernel *kernel) {
  static const char *const levels[] = {[COMPAT_AS_IS] = "as-is",
                                       [COMPAT_REWRITTEN] = "rewritten",
                                       [COMPAT_UNUSED] = "unused",
                                       [COMPAT_IMPOSSIBLE] = "impossible"};
  json_t *compats = json_object();
  for (size_t i = 0; i < gpu_count; i++) {
    Compatibility compat = inspect_compatibility(arena, model, kernel, &gpus[i]);
    json_t *item = json_pack("{s:s}", "fit", levels[compat.level]);
    if (compat.level != COMPAT_AS_IS)
      json_object_set_new(item, "cause", string_json(arena, compat.cause));
    if (compat.level == COMPAT_IMPOSSIBLE)
      json_object_set_new(item, "why", string_json(arena, compat.why));
    json_object_set_new(compats, arena_format(arena, "%d", gpus[i].number), item);
  }
  return compats;
}

static json_t *kernels_json(Arena *arena, const Model *model) {
  json_t *list = json_array();
  for (size_t i = 0; i < model->kernels.count; i++) {
    const Kernel *kernel = &model->kernels.items[i];
    const Module *module = &model->modules.items[kernel->module];
    json_t *item = json_object();
    json_object_set_new(item, "name", string_json(arena, kernel->name));
    json_object_set_new(item, "target", json_string(inspect_target(arena, module)));
    json_object_set_new(item, "has_ptx", json_boolean(module->ptx));
    json_object_set_new(item, "builtin", json_boolean(module->builtin));
    json_object_set_new(item, "shared_bytes", json_integer(kernel->shared_bytes));
    json_object_set_new(item, "architectures", compatibility_json(arena, model, kernel));
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *calls_json(Arena *arena, const Model *model) {
  json_t *list = json_array();
  for (size_t i = 0; i < model->calls.count; i++) {
    const Fallback *call = &model->calls.items[i];
    json_t *item = json_object();
    json_object_set_new(item, "name", string_json(arena, call->name));
    json_object_set_new(item, "count", size_json((int64_t)call->count));
    json_object_set_new(item, "supported", json_boolean(call->supported));
    json_object_set_new(item, "why", string_json(arena, call->why));
    if (call->advice)
      json_object_set_new(item, "advice", string_json(arena, call->advice));
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *data_sizes_json(Arena *arena, const Model *model) {
  json_t *list = json_array();
  for (size_t i = 0; i < model->data_sizes.count; i++) {
    const DataSize *size = &model->data_sizes.items[i];
    json_array_append_new(list, json_pack("{s:s, s:o, s:s, s:o, s:b}", "name", size->name, "source",
                                          string_json(arena, size->source), "bound_text",
                                          size->bound_text, "max", size_json(size->most), "default",
                                          size->has_default_bound));
  }
  return list;
}

static json_t *error_json(Arena *arena, const Diag *diag) {
  if (!diag->failed)
    return json_null();
  return json_pack("{s:o, s:o, s:o}", "file", string_json(arena, diag->file), "line",
                   diag->line ? size_json((int64_t)diag->line) : json_null(), "message",
                   string_json(arena, diag->message));
}

static json_t *values_json(Arena *arena, const Model *model) {
  json_t *list = json_array();
  for (size_t i = 0; i < model->values.count; i++) {
    const Intermediate *value = &model->values.items[i];
    json_t *item = json_object(), *modules = json_array();
    for (size_t at = 0; at < value->modules.count; at++)
      json_array_append_new(modules, string_json(arena, value->modules.items[at]));
    json_object_set_new(item, "name", string_json(arena, intermediate_name(value)));
    json_object_set_new(item, "buffer", string_json(arena, value->buffer));
    json_object_set_new(item, "node", string_json(arena, value->node));
    json_object_set_new(item, "modules", modules);
    json_object_set_new(item, "dtype", json_string(aotp_dtype_name(value->dtype)));
    json_object_set_new(item, "shape", sizes_json(value->shape, value->rank));
    json_object_set_new(item, "shape_text", string_json(arena, value->shape_text));
    json_object_set_new(item, "operators", string_json(arena, value->operators));
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *metadata_json(Arena *arena, const Model *model) {
  json_t *object = json_object();
  for (size_t i = 0; i < model->metadata.count; i++)
    json_object_set_new(object, model->metadata.items[i].key,
                        string_json(arena, model->metadata.items[i].value));
  return object;
}

static json_t *budget_json(Budget most) {
  return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "weights", size_json(most.weights),
                   "state", size_json(most.state), "workspace", size_json(most.workspace),
                   "staging", size_json(most.staging), "total", size_json(most.total), "loading",
                   size_json(most.loading), "peak", size_json(most.peak));
}

static void sizes_add(json_t *item, const Model *model, bool refused) {
  bool planned = !refused && model->run_function;
  json_object_set_new(item, "workspace_bytes", size_json(planned ? model->workspace_bytes : -1));
  json_object_set_new(item, "live_bytes", size_json(planned ? model->live_bytes : -1));
  json_object_set_new(item, "dynamic", json_boolean(model->dynamic));
  json_object_set_new(item, "reads_scalars", json_boolean(model->reads_scalars));
}

// The keys that a library of methods takes from its first.
static void method_add(Arena *arena, json_t *item, const Model *model, bool refused) {
  json_object_set_new(item, "inputs", specs_json(arena, model->inputs.items, model->inputs.count));
  json_object_set_new(item, "outputs",
                      refused ? json_null()
                              : specs_json(arena, model->outputs.items, model->outputs.count));
  json_object_set_new(item, "data_sizes", data_sizes_json(arena, model));
  json_object_set_new(item, "values", values_json(arena, model));
  json_object_set_new(item, "library_calls", calls_json(arena, model));
}

static json_t *methods_json(Arena *arena, const Model *model, bool refused) {
  json_t *list = model->method_count ? json_array() : json_null();
  for (size_t i = 0; i < model->method_count; i++) {
    json_t *item = json_pack("{s:s}", "name", model->methods[i].source_name);
    method_add(arena, item, &model->methods[i], refused);
    sizes_add(item, &model->methods[i], refused);
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *finding_json(Arena *arena, const Finding *finding) {
  const Model *model = &finding->model;
  json_t *item = json_object();
  json_object_set_new(item, "name", string_json(arena, model->source_name));
  json_object_set_new(item, "error", error_json(arena, &finding->diag));
  if (!inspect_has_facts(finding))
    return item;
  bool refused = finding->diag.failed;
  size_t count;
  json_object_set_new(item, "library", string_json(arena, model->name));
  method_add(arena, item, model_methods(model, &count), refused);
  json_object_set_new(item, "methods", methods_json(arena, model, refused));
  json_object_set_new(item, "weights_bytes", size_json((int64_t)inspect_stored_bytes(model)));
  json_object_set_new(item, "weights", weights_json(arena, model));
  sizes_add(item, model, refused);
  json_object_set_new(item, "gpu_bytes",
                      refused ? json_null() : budget_json(inspect_budget(arena, model)));
  json_object_set_new(item, "calls_driver", json_boolean(model->calls_driver));
  json_object_set_new(item, "has_main", json_boolean(model->has_main));
  json_object_set_new(item, "kernels", refused ? json_null() : kernels_json(arena, model));
  json_object_set_new(item, "metadata", metadata_json(arena, model));
  return item;
}

void inspect_print_json(const Inspection *inspection, FILE *stream) {
  json_t *models = json_array();
  for (size_t i = 0; i < inspection->count; i++)
    json_array_append_new(models, finding_json(inspection->arena, &inspection->findings[i]));
  json_t *root =
      json_pack("{s:o, s:s, s:o}", "package", string_json(inspection->arena, inspection->path),
                "kind", inspection->is_torch ? "pytorch" : "c", "models", models);
  json_dumpf(root, stream, JSON_INDENT(2));
  fputc('\n', stream);
  json_decref(root);
}
