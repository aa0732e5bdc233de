#include "compiler/frontend/c/manifest.h"

#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BYTES ((int64_t)1 << 40) // Of a tensor or the workspace.
#define MAX_SHARED_BYTES ((int64_t)1 << 20)

// 0 where it is absent.
static bool get_bytes(Manifest *m, json_t *object, const char *key, int64_t max, int64_t *bytes) {
  *bytes = json_integer_value(json_object_get(object, key));
  return (*bytes >= 0 && *bytes <= max) ||
         manifest_refuse(m, key, "is %" PRId64 "; give 0 to %" PRId64, *bytes, max);
}

static bool read_dtype(Manifest *m, json_t *object, aotp_dtype *dtype) {
  const char *name = manifest_string(m, object, "dtype", "");
  *dtype = aotp_dtype_named(name);
  if (*dtype)
    return true;
  Text known = {.arena = m->arena};
  for (int i = AOTP_BOOL; i <= AOTP_LAST_DTYPE; i++)
    text_format(&known, "%s%s", known.size ? ", " : "", aotp_dtype_name((aotp_dtype)i));
  return manifest_refuse(m, "dtype", "'%s' is no type; give one of %s", name, known.data);
}

// tensor: {"dtype": string, "shape": [size, ...], ...}
static bool read_tensor(Manifest *m, json_t *object, aotp_tensor_info *info, int64_t *bytes) {
  json_t *shape = json_object_get(object, "shape");
  if (!read_dtype(m, object, &info->dtype))
    return false;
  if (json_array_size(shape) > AOTP_MAX_RANK)
    return manifest_refuse(m, "shape", "has more than the limit of %d dimensions", AOTP_MAX_RANK);
  info->rank = (int32_t)json_array_size(shape);
  *bytes = (int64_t)aotp_dtype_bytes(info->dtype);
  for (int i = 0; i < info->rank; i++) {
    int64_t size = json_integer_value(json_array_get(shape, (size_t)i));
    if (size < 1)
      return manifest_refuse(m, "shape",
                             "sizes are fixed in a C package; give whole numbers from 1 on");
    if (size > MAX_BYTES / *bytes)
      return manifest_refuse(m, "shape", "the tensor is larger than the limit of 1 TiB");
    *bytes *= size;
    info->shape[i] = info->min[i] = info->max[i] = size;
  }
  return true;
}

static const char *list_text(Arena *arena, const int64_t *values, int count) {
  Text text = {.arena = arena};
  for (int i = 0; i < count; i++)
    text_format(&text, "%s%" PRId64, i ? ", " : "", values[i]);
  return arena_format(arena, "[%s]", text_string(&text));
}

// spec: tensor with "name"? and, of an input, "written"?
static bool read_spec(Manifest *m, json_t *object, bool is_input, size_t index, TensorSpec *spec) {
  const Field fields[] = {{"name", JSON_STRING, false},
                          {"dtype", JSON_STRING, true},
                          {"shape", JSON_ARRAY, true},
                          {is_input ? "written" : NULL, JSON_TRUE, false},
                          {0}};
  aotp_tensor_info *info = &spec->info;
  int64_t bytes, strides[AOTP_MAX_RANK] = {0};
  if (!manifest_check_object(m, object, fields) || !read_tensor(m, object, info, &bytes))
    return false;
  info->name = manifest_string(
      m, object, "name", arena_format(m->arena, "%s%zu", is_input ? "input" : "output", index));
  info->written = json_is_true(json_object_get(object, "written"));
  for (int i = info->rank - 1; i >= 0; i--)
    strides[i] = i == info->rank - 1 ? 1 : strides[i + 1] * info->shape[i + 1];
  spec->shape_text = list_text(m->arena, info->shape, info->rank);
  spec->strides_text = list_text(m->arena, strides, info->rank);
  return true;
}

static bool read_specs(Manifest *m, json_t *root, bool is_input) {
  const char *key = is_input ? "inputs" : "outputs";
  json_t *list = json_object_get(root, key);
  Table names = {.arena = m->arena};
  for (size_t i = 0; i < json_array_size(list); i++) {
    TensorSpec spec = {0};
    m->place = arena_format(m->arena, "%s[%zu].", key, i);
    if (!read_spec(m, json_array_get(list, i), is_input, i, &spec) ||
        !manifest_check_new_name(m, &names, spec.info.name))
      return false;
    if (is_input)
      PUSH(m->arena, &m->model->inputs, spec);
    else
      PUSH(m->arena, &m->model->outputs, spec);
  }
  return true;
}

// With no offset it is the whole file, so that a wrong shape or a header in the file is noticed.
static bool locate_weight(Manifest *m, json_t *object, int64_t bytes, MemberRange *range) {
  const Member *member;
  if (!manifest_find_file(m, object, "file", &member))
    return false;
  int64_t offset;
  if (!get_bytes(m, object, "offset", MAX_BYTES, &offset))
    return false;
  *range = (MemberRange){member, (uint64_t)offset, (uint64_t)bytes};
  bool whole = !json_object_get(object, "offset");
  if (whole ? range->size_bytes == member->size_bytes
            : range->offset_bytes + range->size_bytes <= member->size_bytes)
    return true;
  return manifest_refuse(m, "file",
                         "the weight takes %" PRId64 " bytes from offset %" PRId64
                         ", but '%s' has %" PRIu64 "; check its type and shape%s",
                         bytes, offset, member->path, member->size_bytes,
                         whole ? ", or give \"offset\" to take a part of the file" : "");
}

// weight: tensor with "name", "file", "offset"? and "state"?
static bool read_weight(Manifest *m, json_t *object, Weight *weight) {
  static const Field fields[] = {{"name", JSON_STRING, true},
                                 {"dtype", JSON_STRING, true},
                                 {"shape", JSON_ARRAY, true},
                                 {"file", JSON_STRING, true},
                                 {"offset", JSON_INTEGER, false},
                                 {"state", JSON_TRUE, false},
                                 {0}};
  aotp_tensor_info info = {0};
  int64_t bytes;
  if (!manifest_check_object(m, object, fields) || !read_tensor(m, object, &info, &bytes))
    return false;
  bool is_state = json_is_true(json_object_get(object, "state"));
  *weight = (Weight){.name = manifest_string(m, object, "name", ""),
                     .dtype = info.dtype,
                     .rank = info.rank,
                     .kind = is_state ? AOTP_WEIGHT_STATE : AOTP_WEIGHT_SHARED};
  memcpy(weight->shape, info.shape, sizeof weight->shape);
  return locate_weight(m, object, bytes, &weight->from);
}

static int compare_sources(const void *a, const void *b) {
  return member_range_compare(&((const Weight *)a)->from, &((const Weight *)b)->from);
}

static bool check_weights_apart(Manifest *m) {
  size_t count = m->model->weights.count;
  Weight *sorted = arena_copy(m->arena, m->model->weights.items, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, compare_sources);
  m->place = "";
  for (size_t i = 1; i < count; i++) {
    const MemberRange *before = &sorted[i - 1].from, *after = &sorted[i].from;
    if (before->member == after->member &&
        before->offset_bytes + before->size_bytes > after->offset_bytes)
      return manifest_refuse(m, "weights", "'%s' and '%s' overlap in '%s'; check their offsets",
                             sorted[i - 1].name, sorted[i].name, after->member->path);
  }
  return true;
}

static bool read_weights(Manifest *m, json_t *list) {
  Table names = {.arena = m->arena};
  for (size_t i = 0; i < json_array_size(list); i++) {
    Weight weight;
    m->place = arena_format(m->arena, "weights[%zu].", i);
    if (!read_weight(m, json_array_get(list, i), &weight) ||
        !manifest_check_new_name(m, &names, weight.name))
      return false;
    PUSH(m->arena, &m->model->weights, weight);
  }
  return check_weights_apart(m);
}

// kernels: {name: {"shared_bytes": size}, ...}
static bool read_kernels(Manifest *m, json_t *object) {
  static const Field fields[] = {{"shared_bytes", JSON_INTEGER, true}, {0}};
  Table kernels = {.arena = m->arena};
  for (size_t i = 0; i < m->model->kernels.count; i++)
    table_put(&kernels, m->model->kernels.items[i].name, &m->model->kernels.items[i]);
  for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
    const char *name = json_object_iter_key(at);
    Kernel *kernel = table_get(&kernels, name);
    m->place = "kernels.";
    if (!kernel)
      return manifest_refuse(
          m, name,
          "no kernel has this name; give that of an .entry, or FILE.ptx:ENTRY where "
          "several files have it");
    int64_t bytes;
    m->place = arena_format(m->arena, "kernels.%s.", name);
    if (!manifest_check_object(m, json_object_iter_value(at), fields) ||
        !get_bytes(m, json_object_iter_value(at), "shared_bytes", MAX_SHARED_BYTES, &bytes))
      return false;
    kernel->shared_bytes = (uint32_t)bytes;
  }
  return true;
}

static bool read_run(Manifest *m, json_t *root) {
  const char *run = m->model->run_function = manifest_string(m, root, "run", NULL);
  if (!run)
    return !(json_object_get(root, "inputs") || json_object_get(root, "outputs") ||
             json_object_get(root, "workspace_bytes") || json_object_get(root, "samples")) ||
           manifest_refuse(m, "run",
                           "is missing; name the function that uses the inputs and outputs");
  if (!equal(run, c_identifier(m->arena, run, "_")))
    return manifest_refuse(m, "run", "'%s' is no name of a C function", run);
  return json_array_size(json_object_get(root, "outputs")) > 0 ||
         manifest_refuse(m, "outputs", "is missing or empty; list what '%s' writes", run);
}

static bool read_root(Manifest *m, json_t *root) {
  static const Field fields[] = {{"name", JSON_STRING, false},
                                 {"run", JSON_STRING, false},
                                 {"inputs", JSON_ARRAY, false},
                                 {"outputs", JSON_ARRAY, false},
                                 {"weights", JSON_ARRAY, false},
                                 {"workspace_bytes", JSON_INTEGER, false},
                                 {"kernels", JSON_OBJECT, false},
                                 {"samples", JSON_ARRAY, false},
                                 {0}};
  Model *model = m->model;
  if (!manifest_check_object(m, root, fields) || !read_run(m, root) ||
      !get_bytes(m, root, "workspace_bytes", MAX_BYTES, &model->workspace_bytes))
    return false;
  model->name = manifest_string(m, root, "name", model->name);
  model->source_name = manifest_string(m, root, "name", model->source_name);
  return read_specs(m, root, true) && read_specs(m, root, false) &&
         read_weights(m, json_object_get(root, "weights")) &&
         read_kernels(m, json_object_get(root, "kernels")) && manifest_check_samples(m, root) &&
         manifest_read_samples(m, root, &model->samples);
}

bool manifest_read(Arena *arena, const Package *package, const Source *manifest, Model *model,
                   Diag *diag) {
  Manifest m = {arena, package, manifest, diag, "", model};
  json_t *root = manifest_parse(&m);
  bool ok = root && read_root(&m, root);
  json_decref(root);
  return ok;
}
