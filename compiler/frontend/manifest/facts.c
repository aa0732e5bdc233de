#include "compiler/frontend/manifest/facts.h"

#include "runtime/dtype.h"
#include "runtime/layout.h"

#include <nettle/base16.h>

// baked: {"name", "dtype", "shape", "bytes"}    value: {"name", "buffer", "shape"?}
bool facts_check(Manifest *m, json_t *root) {
  static const Field baked[] = {{"name", JSON_STRING, true},
                                {"dtype", JSON_STRING, true},
                                {"shape", JSON_ARRAY, true},
                                {"bytes", JSON_STRING, true},
                                {0}};
  static const Field value[] = {{"name", JSON_STRING, true},
                                {"buffer", JSON_STRING, true},
                                {"shape", JSON_ARRAY, false},
                                {0}};
  return manifest_check_list(m, root, "baked", baked) &&
         manifest_check_list(m, root, "values", value);
}

static const char *string_of(Manifest *m, json_t *item) {
  return json_is_string(item)
             ? arena_copy(m->arena, json_string_value(item), json_string_length(item))
             : NULL;
}

bool manifest_read_strings(Manifest *m, json_t *list, const char *key, Strings *strings) {
  bool ok = !list || json_is_array(list);
  for (size_t i = 0; ok && i < json_array_size(list); i++) {
    const char *string = string_of(m, json_array_get(list, i));
    PUSH(m->arena, strings, string);
    ok = string != NULL;
  }
  m->place = "";
  return ok || manifest_refuse(m, key, "must be a list of names");
}

// shape: [(count | symbol | null), ...], where only a value's may hold more than counts.
static bool read_shape(Manifest *m, json_t *list, bool only_counts, StatedSize *shape) {
  if (json_array_size(list) > AOTP_MAX_RANK)
    return manifest_refuse(m, "shape", "has more than the limit of %d dimensions", AOTP_MAX_RANK);
  size_t open = 0;
  for (size_t dim = 0; dim < json_array_size(list); dim++) {
    json_t *item = json_array_get(list, dim);
    bool is_count = json_is_integer(item) && json_integer_value(item) >= 0 &&
                    json_integer_value(item) <= MAX_BOUND;
    shape[dim] =
        (StatedSize){is_count ? json_integer_value(item) : AOTP_DYNAMIC, string_of(m, item)};
    open += json_is_null(item);
    if (!is_count && (only_counts || open > 1 || !(shape[dim].symbol || json_is_null(item))))
      return manifest_refuse(m, "shape", "must list sizes%s",
                             only_counts ? "" : ", symbols such as \"s0\", and at most one null");
  }
  return true;
}

static bool read_baked(Manifest *m, json_t *object, BakedTensor *baked) {
  json_t *list = json_object_get(object, "shape"), *hex = json_object_get(object, "bytes");
  StatedSize shape[AOTP_MAX_RANK] = {0};
  if (!read_shape(m, list, true, shape))
    return false;
  size_t digits = json_string_length(hex), size = 0;
  aotp_tensor *tensor = &baked->tensor;
  *baked = (BakedTensor){manifest_string(m, object, "name", ""),
                         {.data = arena_alloc(m->arena, digits + 1, 1),
                          .dtype = aotp_dtype_named(manifest_string(m, object, "dtype", "")),
                          .rank = (int32_t)json_array_size(list)}};
  if (!tensor->dtype)
    return manifest_refuse(m, "dtype", "is no type; give one such as float32");
  for (int dim = 0; dim < tensor->rank; dim++)
    tensor->shape[dim] = shape[dim].size;
  struct base16_decode_ctx decoder;
  base16_decode_init(&decoder);
  return (base16_decode_update(&decoder, &size, tensor->data, digits, json_string_value(hex)) &&
          base16_decode_final(&decoder) && size == aotp_layout_bytes(tensor)) ||
         manifest_refuse(m, "bytes", "must be two hexadecimal digits for each of its bytes");
}

static bool read_value(Manifest *m, json_t *object, Table *names, NamedValue *value) {
  json_t *shape = json_object_get(object, "shape");
  *value = (NamedValue){.name = manifest_string(m, object, "name", ""),
                        .buffer = manifest_string(m, object, "buffer", ""),
                        .rank = shape ? (int)json_array_size(shape) : -1};
  return manifest_check_new_name(m, names, value->name) &&
         read_shape(m, shape, false, value->shape);
}

bool facts_read(Manifest *m, json_t *root, ExportFacts *facts) {
  json_t *baked = json_object_get(root, "baked"), *tied = json_object_get(root, "tied");
  json_t *values = json_object_get(root, "values"), *unsaved = json_object_get(root, "unsaved");
  Table names = {.arena = m->arena};
  facts->lists_baked = baked != NULL;
  facts->lists_unsaved = unsaved != NULL;
  bool ok = manifest_read_strings(m, unsaved, "unsaved", &facts->unsaved);
  for (size_t i = 0; ok && i < json_array_size(tied); i++) {
    PUSH(m->arena, &facts->tied, (Strings){0});
    ok = manifest_read_strings(m, json_array_get(tied, i), arena_format(m->arena, "tied[%zu]", i),
                               &facts->tied.items[i]);
  }
  for (size_t i = 0; ok && i < json_array_size(baked); i++) {
    m->place = arena_format(m->arena, "baked[%zu].", i);
    PUSH(m->arena, &facts->baked, (BakedTensor){0});
    ok = read_baked(m, json_array_get(baked, i), &facts->baked.items[i]);
  }
  for (size_t i = 0; ok && i < json_array_size(values); i++) {
    m->place = arena_format(m->arena, "values[%zu].", i);
    PUSH(m->arena, &facts->values, (NamedValue){0});
    ok = read_value(m, json_array_get(values, i), &names, &facts->values.items[i]);
  }
  return ok;
}
