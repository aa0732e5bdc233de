// A hash table from byte strings to pointers. Keys are borrowed. Start from
// `(Table){.arena = arena}`.
#ifndef SUPPORT_TABLE_H
#define SUPPORT_TABLE_H

#include "compiler/support/arena.h"

typedef struct TableEntry TableEntry;
typedef struct {
  Arena *arena;
  TableEntry *entries;
  size_t count, capacity;
} Table;

// NULL where the key is absent.
void *table_find(const Table *table, Bytes key);
// The key's value, added as NULL if absent. Valid until the next addition.
void **table_slot(Table *table, Bytes key);

void *table_get(const Table *table, const char *key);
void table_put(Table *table, const char *key, const void *value);
// Adds and returns `name`, or the first of `name_2`, `name_3`... that the table lacks.
const char *table_unique(Table *table, const char *name);

#endif
