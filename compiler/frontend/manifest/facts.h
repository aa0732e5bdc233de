// Reads the keys "baked", "tied", "unsaved" and "values" of a PyTorch package's manifest.
#ifndef MANIFEST_FACTS_H
#define MANIFEST_FACTS_H

#include "compiler/frontend/manifest/reader.h"

// The first checks their form; the second then reads them.
bool facts_check(Manifest *m, json_t *root);
bool facts_read(Manifest *m, json_t *root, ExportFacts *facts);
// `list` is that of `key`, or NULL.
bool manifest_read_strings(Manifest *m, json_t *list, const char *key, Strings *strings);

#endif
