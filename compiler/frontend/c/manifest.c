#include "compiler/frontend/c/manifest.h"

#include "compiler/support/table.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BYTES ((int64_t)1 << 40) // Of a tensor or the workspace.
#define MAX_SHARED_BYTES ((int64_t)1 << 20)

typedef struct {
  Arena *arena;
  const Package *package;
  const Source *source;
  Model *model;
  Diag *diag;
  const char *place; // Of the object being read, such as "inputs[0].".
} Manifest;

typedef struct {
  const char *key;
  json_type type; // JSON_TRUE stands for either truth value.
  bool required;
} Field;

PRINTF_LIKE(3, 4) static bool refuse(Manifest *m, const char *key, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(m->arena, format, args);
  va_end(args);
  return diag_file_error(m->diag, m->source->name, "\"%s%s\": %s", m->place, key, message);
}

static bool check_field(Manifest *m, json_t *object, const Field *field) {
  static const char *const types[] = {[JSON_OBJECT] = "an object",
                                      [JSON_ARRAY] = "a list",
                                      [JSON_STRING] = "a string",
                                      [JSON_INTEGER] = "a whole number",
                                      [JSON_TRUE] = "true or false"};
  json_t *value = json_object_get(object, field->key);
  if (!value)
    return !field->required || refuse(m, field->key, "is missing; give %s", types[field->type]);
  return (json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) == field->type ||
         refuse(m, field->key, "must be %s", types[field->type]);
}

// `fields` ends with one that has no key.
static bool check_object(Manifest *m, json_t *object, const Field *fields) {
  if (!json_is_object(object))
    return diag_file_error(m->diag, m->source->name, "%.*s must be a JSON object",
                           (int)strlen(*m->place ? m->place : "the manifest.") - 1,
                           *m->place ? m->place : "the manifest.");
  for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
    const Field *field = fields;
    while (field->key && !equal(field->key, json_object_iter_key(at)))
      field++;
    if (field->key)
      continue;
    Text known = {.arena = m->arena};
    for (field = fields; field->key; field++)
      text_format(&known, "%s%s", known.size ? ", " : "", field->key);
    return refuse(m, json_object_iter_key(at), "is not known; the keys here are %s", known.data);
  }
  for (const Field *field = fields; field->key; field++)
    if (!check_field(m, object, field))
      return false;
  return true;
}

static const char *get_string(Manifest *m, json_t *object, const char *key, const char *otherwise) {
  const char *value = json_string_value(json_object_get(object, key));
  return value ? arena_copy(m->arena, value, strlen(value)) : otherwise;
}

// 0 where it is absent.
static bool get_bytes(Manifest *m, json_t *object, const char *key, int64_t max, int64_t *bytes) {
  *bytes = json_integer_value(json_object_get(object, key));
  return (*bytes >= 0 && *bytes <= max) ||
         refuse(m, key, "is %" PRId64 "; give 0 to %" PRId64, *bytes, max);
}

static bool read_dtype(Manifest *m, json_t *object, aotp_dtype *dtype) {
  const char *name = get_string(m, object, "dtype", "");
  *dtype = aotp_dtype_named(name);
  if (*dtype)
    return true;
  Text known = {.arena = m->arena};
  for (int i = AOTP_BOOL; i <= AOTP_LAST_DTYPE; i++)
    text_format(&known, "%s%s", known.size ? ", " : "", aotp_dtype_name((aotp_dtype)i));
  return refuse(m, "dtype", "'%s' is no type; give one of %s", name, known.data);
}

// tensor: {"dtype": string, "shape": [size, ...], ...}
static bool read_tensor(Manifest *m, json_t *object, aotp_tensor_info *info, int64_t *bytes) {
  json_t *shape = json_object_get(object, "shape");
  if (!read_dtype(m, object, &info->dtype))
    return false;
  if (json_array_size(shape) > AOTP_MAX_RANK)
    return refuse(m, "shape", "has more than the limit of %d dimensions", AOTP_MAX_RANK);
  info->rank = (int32_t)json_array_size(shape);
  *bytes = (int64_t)aotp_dtype_bytes(info->dtype);
  for (int i = 0; i < info->rank; i++) {
    int64_t size = json_integer_value(json_array_get(shape, (size_t)i));
    if (size < 1)
      return refuse(m, "shape", "sizes are fixed in a C package; give whole numbers from 1 on");
    if (size > MAX_BYTES / *bytes)
      return refuse(m, "shape", "the tensor is larger than the limit of 1 TiB");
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

// port: tensor with "name"? and, of an input, "written"?
static bool read_port(Manifest *m, json_t *object, bool is_input, size_t index, Port *port) {
  const Field fields[] = {{"name", JSON_STRING, false},
                          {"dtype", JSON_STRING, true},
                          {"shape", JSON_ARRAY, true},
                          {is_input ? "written" : NULL, JSON_TRUE, false},
                          {0}};
  aotp_tensor_info *info = &port->info;
  int64_t bytes, strides[AOTP_MAX_RANK] = {0};
  if (!check_object(m, object, fields) || !read_tensor(m, object, info, &bytes))
    return false;
  info->name = get_string(m, object, "name",
                          arena_format(m->arena, "%s%zu", is_input ? "input" : "output", index));
  info->written = json_is_true(json_object_get(object, "written"));
  for (int i = info->rank - 1; i >= 0; i--)
    strides[i] = i == info->rank - 1 ? 1 : strides[i + 1] * info->shape[i + 1];
  port->shape_text = list_text(m->arena, info->shape, info->rank);
  port->strides_text = list_text(m->arena, strides, info->rank);
  return true;
}

static bool check_new_name(Manifest *m, Table *names, const char *name) {
  if (!*name || table_get(names, name))
    return refuse(m, "name", "'%s' is empty or is used twice; give each a name of its own", name);
  table_put(names, name, name);
  return true;
}

static bool read_ports(Manifest *m, json_t *root, bool is_input) {
  const char *key = is_input ? "inputs" : "outputs";
  json_t *list = json_object_get(root, key);
  Table names = {.arena = m->arena};
  for (size_t i = 0; i < json_array_size(list); i++) {
    Port port = {0};
    m->place = arena_format(m->arena, "%s[%zu].", key, i);
    if (!read_port(m, json_array_get(list, i), is_input, i, &port) ||
        !check_new_name(m, &names, port.info.name))
      return false;
    if (is_input)
      PUSH(m->arena, &m->model->inputs, port);
    else
      PUSH(m->arena, &m->model->outputs, port);
  }
  return true;
}

// With no offset it is the whole file, so that a wrong shape or a header in the file is noticed.
static bool locate_weight(Manifest *m, json_t *object, int64_t bytes, MemberRange *range) {
  const char *path = get_string(m, object, "file", "");
  const Member *member = package_find(m->arena, m->package, path);
  if (!member)
    return refuse(m, "file", "the package has no '%s'; give a path from the manifest's folder",
                  path);
  if (member->source.text.data)
    return refuse(m, "file", "'%s' is read as text; give raw bytes in a file such as *.bin", path);
  int64_t offset;
  if (!get_bytes(m, object, "offset", MAX_BYTES, &offset))
    return false;
  *range = (MemberRange){member, (uint64_t)offset, (uint64_t)bytes};
  bool whole = !json_object_get(object, "offset");
  if (whole ? range->size_bytes == member->size_bytes
            : range->offset_bytes + range->size_bytes <= member->size_bytes)
    return true;
  return refuse(m, "file",
                "the weight takes %" PRId64 " bytes from offset %" PRId64 ", but '%s' has %" PRIu64
                "; check its type and shape%s",
                bytes, offset, path, member->size_bytes,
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
  if (!check_object(m, object, fields) || !read_tensor(m, object, &info, &bytes))
    return false;
  bool is_state = json_is_true(json_object_get(object, "state"));
  *weight = (Weight){.name = get_string(m, object, "name", ""),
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
      return refuse(m, "weights", "'%s' and '%s' overlap in '%s'; check their offsets",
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
        !check_new_name(m, &names, weight.name))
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
      return refuse(m, name,
                    "no kernel has this name; give that of an .entry, or FILE.ptx:ENTRY where "
                    "several files have it");
    int64_t bytes;
    m->place = arena_format(m->arena, "kernels.%s.", name);
    if (!check_object(m, json_object_iter_value(at), fields) ||
        !get_bytes(m, json_object_iter_value(at), "shared_bytes", MAX_SHARED_BYTES, &bytes))
      return false;
    kernel->shared_bytes = (uint32_t)bytes;
  }
  return true;
}

static bool read_run(Manifest *m, json_t *root) {
  const char *run = m->model->run_function = get_string(m, root, "run", NULL);
  if (!run)
    return !(json_object_get(root, "inputs") || json_object_get(root, "outputs") ||
             json_object_get(root, "workspace_bytes")) ||
           refuse(m, "run", "is missing; name the function that uses the inputs and outputs");
  if (!equal(run, c_identifier(m->arena, run, "_")))
    return refuse(m, "run", "'%s' is no name of a C function", run);
  return json_array_size(json_object_get(root, "outputs")) > 0 ||
         refuse(m, "outputs", "is missing or empty; list what '%s' writes", run);
}

static bool read_root(Manifest *m, json_t *root) {
  static const Field fields[] = {
      {"name", JSON_STRING, false},    {"run", JSON_STRING, false},
      {"inputs", JSON_ARRAY, false},   {"outputs", JSON_ARRAY, false},
      {"weights", JSON_ARRAY, false},  {"workspace_bytes", JSON_INTEGER, false},
      {"kernels", JSON_OBJECT, false}, {0}};
  Model *model = m->model;
  if (!check_object(m, root, fields) || !read_run(m, root) ||
      !get_bytes(m, root, "workspace_bytes", MAX_BYTES, &model->workspace_bytes))
    return false;
  model->name = get_string(m, root, "name", model->name);
  model->source_name = get_string(m, root, "name", model->source_name);
  return read_ports(m, root, true) && read_ports(m, root, false) &&
         read_weights(m, json_object_get(root, "weights")) &&
         read_kernels(m, json_object_get(root, "kernels"));
}

bool manifest_read(Arena *arena, const Package *package, const Source *manifest, Model *model,
                   Diag *diag) {
  Bytes text = manifest->text;
  if (text.size > MANIFEST_MAX_BYTES)
    return diag_file_error(diag, manifest->name,
                           "it is larger than the limit of %" PRIu64
                           " MiB; keep data in other files",
                           MANIFEST_MAX_BYTES / MIB);
  json_error_t error;
  json_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &error);
  if (!root) {
    size_t position = error.position > 0 ? (size_t)error.position - 1 : 0;
    return diag_error(diag, (Loc){manifest, text.data + (position < text.size ? position : 0)},
                      "this is not valid JSON: %s", error.text);
  }
  bool ok = read_root(&(Manifest){arena, package, manifest, model, diag, ""}, root);
  json_decref(root);
  return ok;
}
