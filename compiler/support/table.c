#include "compiler/support/table.h"

#include "runtime/hash.h"

#include <string.h>

struct TableEntry {
  Bytes key;
  uint64_t hash;
  void *value;
};

static uint64_t key_hash(Bytes key) {
  aotp_hash hash = {0};
  aotp_hash_add(&hash, key.data, key.size);
  return aotp_hash_value(&hash);
}

static TableEntry *entry_for(const Table *table, Bytes key, uint64_t hash) {
  for (uint64_t at = hash;; at++) {
    TableEntry *entry = &table->entries[at & (table->capacity - 1)];
    if (!entry->key.data || (entry->hash == hash && entry->key.size == key.size &&
                             memcmp(entry->key.data, key.data, key.size) == 0))
      return entry;
  }
}

static void table_grow(Table *table) {
  Table old = *table;
  table->capacity = old.capacity ? 2 * old.capacity : 16;
  table->entries = NEW_ARRAY(table->arena, TableEntry, table->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key.data)
      *entry_for(table, old.entries[i].key, old.entries[i].hash) = old.entries[i];
}

void *table_find(const Table *table, Bytes key) {
  return table->capacity ? entry_for(table, key, key_hash(key))->value : NULL;
}

void **table_slot(Table *table, Bytes key) {
  if (4 * table->count >= 3 * table->capacity)
    table_grow(table);
  uint64_t hash = key_hash(key);
  TableEntry *entry = entry_for(table, key, hash);
  if (!entry->key.data) {
    *entry = (TableEntry){key, hash, NULL};
    table->count++;
  }
  return &entry->value;
}

void *table_get(const Table *table, const char *key) {
  return table_find(table, (Bytes){key, strlen(key)});
}

void table_put(Table *table, const char *key, const void *value) {
  *table_slot(table, (Bytes){key, strlen(key)}) = (void *)value;
}

const char *table_unique(Table *table, const char *name) {
  size_t *uses = table_get(table, name); // So that many equal names cost one probe each.
  const char *unique = name;
  while (uses && table_get(table, unique))
    unique = arena_format(table->arena, "%s_%zu", name, ++*uses + 1);
  table_put(table, unique, NEW(table->arena, size_t));
  return unique;
}
