// What the manifests of both kinds of package share (docs/c-packages.md): strict JSON, objects that
// are checked against a list of fields, names, files and samples. Failures name the key.
#ifndef MANIFEST_READER_H
#define MANIFEST_READER_H

#include "compiler/ir/model.h"
#include "compiler/support/table.h"

#include <jansson.h>

#define MANIFEST_PATH "manifest.json"
#define MANIFEST_MAX_BYTES (4 * MIB)
#define MANIFEST_MAX_SAMPLES 256

typedef struct {
  Arena *arena;
  const Package *package;
  const Source *source;
  Diag *diag;
  const char *place; // Of the object being read, such as "inputs[0]."; "" at the top.
  Model *model;      // Of a C package.
} Manifest;

typedef struct {
  const char *key;
  json_type type; // JSON_TRUE stands for either truth value, and JSON_REAL for any number.
  bool required;
} Field;

// NULL after a failure. The caller releases the result with json_decref.
json_t *manifest_parse(Manifest *m);
// Returns false.
bool manifest_refuse(Manifest *m, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
// `fields` ends with one that has no key. Any other key is refused.
bool manifest_check_object(Manifest *m, json_t *object, const Field *fields);
// The same for each item of the list `key` at the top.
bool manifest_check_list(Manifest *m, json_t *root, const char *key, const Field *fields);

const char *manifest_string(Manifest *m, json_t *object, const char *key, const char *otherwise);
// Adds `name` to `names`, unless it is empty or there already.
bool manifest_check_new_name(Manifest *m, Table *names, const char *name);
// The binary file that `key` names, from the manifest's folder.
bool manifest_find_file(Manifest *m, json_t *object, const char *key, const Member **member);

// The first checks the form of the list "samples"; the second then reads it.
bool manifest_check_samples(Manifest *m, json_t *root);
bool manifest_read_samples(Manifest *m, json_t *root, Samples *samples);

#endif
