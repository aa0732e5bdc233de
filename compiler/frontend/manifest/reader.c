#include "compiler/frontend/manifest/reader.h"

#include "compiler/support/path.h"
#include "compiler/support/text.h"

#include <inttypes.h>
#include <string.h>

json_t *manifest_parse(Manifest *m) {
  Bytes text = m->source->text;
  if (text.size > MANIFEST_MAX_BYTES) {
    diag_file_error(m->diag, m->source->name,
                    "it is larger than the limit of %" PRIu64 " MiB; keep data in other files",
                    MANIFEST_MAX_BYTES / MIB);
    return NULL;
  }
  json_error_t error;
  json_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &error);
  if (!root) {
    size_t position = error.position > 0 ? (size_t)error.position - 1 : 0;
    diag_error(m->diag, (Loc){m->source, text.data + (position < text.size ? position : 0)},
               "this is not valid JSON: %s", error.text);
  }
  return root;
}

bool manifest_refuse(Manifest *m, const char *key, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(m->arena, format, args);
  va_end(args);
  return diag_file_error(m->diag, m->source->name, "\"%s%s\": %s", m->place, key, message);
}

static bool check_field(Manifest *m, json_t *object, const Field *field) {
  static const char *const types[] = {
      [JSON_OBJECT] = "an object",       [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
      [JSON_INTEGER] = "a whole number", [JSON_REAL] = "a number", [JSON_TRUE] = "true or false"};
  json_t *value = json_object_get(object, field->key);
  if (!value)
    return !field->required ||
           manifest_refuse(m, field->key, "is missing; give %s", types[field->type]);
  return (json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) == field->type ||
         (field->type == JSON_REAL && json_is_integer(value)) ||
         manifest_refuse(m, field->key, "must be %s", types[field->type]);
}

bool manifest_check_object(Manifest *m, json_t *object, const Field *fields) {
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
    return manifest_refuse(m, json_object_iter_key(at), "is not known; the keys here are %s",
                           known.data);
  }
  for (const Field *field = fields; field->key; field++)
    if (!check_field(m, object, field))
      return false;
  return true;
}

bool manifest_check_list(Manifest *m, json_t *root, const char *key, const Field *fields) {
  json_t *list = json_object_get(root, key);
  for (size_t i = 0; i < json_array_size(list); i++) {
    m->place = arena_format(m->arena, "%s[%zu].", key, i);
    if (!manifest_check_object(m, json_array_get(list, i), fields))
      return false;
  }
  return true;
}

const char *manifest_string(Manifest *m, json_t *object, const char *key, const char *otherwise) {
  const char *value = json_string_value(json_object_get(object, key));
  return value ? arena_copy(m->arena, value, strlen(value)) : otherwise;
}

bool manifest_check_new_name(Manifest *m, Table *names, const char *name) {
  if (!*name || table_get(names, name))
    return manifest_refuse(m, "name", "'%s' is empty or is used twice; give each a name of its own",
                           name);
  table_put(names, name, name);
  return true;
}

bool manifest_find_file(Manifest *m, json_t *object, const char *key, const Member **member) {
  const char *path = manifest_string(m, object, key, "");
  const char *folder = path_folder(m->arena, m->source->name);
  *member = package_find(m->arena, m->package,
                         *folder ? arena_format(m->arena, "%s/%s", folder, path) : path);
  if (!*member)
    return manifest_refuse(m, key,
                           "the package has no '%s'; give a path from the manifest's folder", path);
  return !(*member)->source.text.data ||
         manifest_refuse(m, key, "'%s' is read as text; give raw bytes in a file such as *.bin",
                         path);
}

// sample: {"input": file, "expect"?: file, "written"?: file, "tolerance"?: number, "method"?}
bool manifest_check_samples(Manifest *m, json_t *root) {
  static const Field fields[] = {{"input", JSON_STRING, true},    {"expect", JSON_STRING, false},
                                 {"written", JSON_STRING, false}, {"tolerance", JSON_REAL, false},
                                 {"method", JSON_STRING, false},  {0}};
  return manifest_check_list(m, root, "samples", fields);
}

static bool find_optional_file(Manifest *m, json_t *object, const char *key,
                               const Member **member) {
  return !json_object_get(object, key) || manifest_find_file(m, object, key, member);
}

static bool read_sample(Manifest *m, json_t *object, SampleRun *sample) {
  json_t *tolerance = json_object_get(object, "tolerance");
  *sample = (SampleRun){.tolerance = tolerance ? json_number_value(tolerance) : -1,
                        .method = manifest_string(m, object, "method", NULL)};
  if (sample->method && m->model)
    return manifest_refuse(m, "method", "is for PyTorch packages; leave it out");
  if (tolerance && sample->tolerance < 0)
    return manifest_refuse(m, "tolerance", "is %g; give 0 or more", sample->tolerance);
  return manifest_find_file(m, object, "input", &sample->input) &&
         find_optional_file(m, object, "expect", &sample->expect) &&
         find_optional_file(m, object, "written", &sample->written);
}

bool manifest_read_samples(Manifest *m, json_t *root, Samples *samples) {
  json_t *list = json_object_get(root, "samples");
  m->place = "";
  if (json_array_size(list) > MANIFEST_MAX_SAMPLES)
    return manifest_refuse(m, "samples", "has more than the limit of %d; keep a few",
                           MANIFEST_MAX_SAMPLES);
  for (size_t i = 0; i < json_array_size(list); i++) {
    SampleRun sample;
    m->place = arena_format(m->arena, "samples[%zu].", i);
    if (!read_sample(m, json_array_get(list, i), &sample))
      return false;
    PUSH(m->arena, samples, sample);
  }
  return true;
}
