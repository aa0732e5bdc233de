// What a package says of its model in words: the keys under which tensors go in and come out, and
// aot_inductor.metadata. Neither bears on results, so whatever is not as expected is left out.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define MAX_JSON_BYTES (4 * MIB)
#define MAX_PATH_BYTES 1024

typedef struct {
  Arena *arena;
  Strings leaves; // NULL for one that has no key on the way to it.
} Tree;

// A dictionary's context is a list of keys, as JSON in a string. A dataclass has two such lists,
// the second of its fields that are None. NULL for a node whose children have only places.
static json_t *keys_of(json_t *node, size_t count) {
  json_t *context = json_object_get(node, "context");
  json_t *parsed = json_is_string(context) ? json_loads(json_string_value(context), 0, NULL)
                                           : json_incref(context);
  json_t *first = json_array_get(parsed, 0), *keys = json_is_array(first) ? first : parsed;
  keys = json_array_size(keys) == count ? json_incref(keys) : NULL;
  json_decref(parsed);
  return keys;
}

// node: {"type": null} | {"type", "context", "children_spec": [node, ...]}
// A name is the path from the first key on, as in "past.0.keys".
static void leaves_collect(Tree *tree, json_t *node, const char *path) {
  if (!json_is_string(json_object_get(node, "type"))) {
    PUSH(tree->arena, &tree->leaves, path);
    return;
  }
  json_t *children = json_object_get(node, "children_spec");
  json_t *keys = keys_of(node, json_array_size(children));
  for (size_t i = 0; i < json_array_size(children); i++) {
    json_t *key = json_array_get(keys, i);
    const char *part = json_string_value(key), *child = NULL;
    if (!part && path)
      part = arena_format(tree->arena, "%lld",
                          json_is_integer(key) ? json_integer_value(key) : (json_int_t)i);
    if (part)
      child = arena_format(tree->arena, "%.*s%s%.*s", MAX_PATH_BYTES, path ? path : "",
                           path ? "." : "", MAX_PATH_BYTES, part);
    leaves_collect(tree, json_array_get(children, i), child);
  }
  json_decref(keys);
}

// spec: [version, node]
static Strings leaves_of(Arena *arena, const char *spec) {
  Tree tree = {.arena = arena};
  json_t *root = spec && strlen(spec) <= MAX_JSON_BYTES ? json_loads(spec, 0, NULL) : NULL;
  if (json_array_size(root) == 2)
    leaves_collect(&tree, json_array_get(root, 1), NULL);
  json_decref(root);
  return tree.leaves;
}

// A name that is another tensor's too, by key or by number, is given to neither.
static void names_give(Arena *arena, const char *const *names, TensorSpec *specs, size_t count) {
  Table seen = {.arena = arena}, ambiguous = {.arena = arena};
  for (size_t i = 0; i < count; i++)
    table_put(&seen, specs[i].info.name, specs);
  for (size_t i = 0; i < count; i++)
    if (names[i])
      table_put(table_get(&seen, names[i]) ? &ambiguous : &seen, names[i], specs);
  for (size_t i = 0; i < count; i++)
    if (names[i] && *names[i] && !table_get(&ambiguous, names[i]))
      specs[i].info.name = names[i];
}

// An argument that is no tensor is a leaf and no input, and nothing tells which leaf it is. An
// output that is None has its place among the wrapper's.
void names_apply(Interpreter *in, bool with_outputs) {
  Model *model = in->program->model;
  Strings inputs = leaves_of(in->arena, in->declared->input_spec);
  if (inputs.count == model->inputs.count)
    names_give(in->arena, inputs.items, model->inputs.items, inputs.count);
  Strings outputs = leaves_of(in->arena, in->declared->output_spec);
  if (!with_outputs || outputs.count != in->output_count)
    return;
  size_t count = 0;
  for (size_t i = 0; i < outputs.count; i++)
    if (in->outputs[i].value.kind != VALUE_UNSET && in->outputs[i].value.kind != VALUE_NULL)
      outputs.items[count++] = outputs.items[i];
  names_give(in->arena, outputs.items, model->outputs.items, count);
}

// HASH.wrapper_metadata.json lies beside HASH.wrapper.cpp.
void metadata_read(Interpreter *in) {
  Arena *arena = in->arena;
  const char *wrapper = in->files->wrapper->name;
  const char *path =
      arena_format(arena, "./%.*s_metadata.json", (int)(strlen(wrapper) - strlen(".cpp")), wrapper);
  const Member *member = in->files->package ? package_find(arena, in->files->package, path) : NULL;
  if (!member || member->source.text.size > MAX_JSON_BYTES)
    return;
  json_t *root = json_loadb(member->source.text.data, member->source.text.size, 0, NULL);
  for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
    json_t *value = json_object_iter_value(at);
    char *text = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    PUSH(arena, &in->program->model->metadata,
         (aotp_metadata_info){arena_format(arena, "%s", json_object_iter_key(at)),
                              arena_format(arena, "%s", text ? text : json_string_value(value))});
    free(text);
  }
  json_decref(root);
}
