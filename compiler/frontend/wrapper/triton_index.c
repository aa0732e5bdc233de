#include "compiler/frontend/wrapper/triton_index.h"

#include "compiler/support/text.h"
#include "runtime/hash.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 200
#define MAX_NAME_BYTES 32
#define WORD "abcdefghijklmnopqrstuvwxyz_0123456789"

typedef struct {
  const TritonKernel *kernel;
  uint64_t sample;
  int steps_left;
} Reader;

static bool accept(const char **at, const char *text) {
  *at += strspn(*at, " ");
  const bool found = starts_with(*at, text);
  *at += found ? strlen(text) : 0;
  return found;
}

static bool sum_read(Reader *r, const char **at, int64_t *value);

// xindex runs up to xnumel, and r0_index up to r0_numel.
static bool place_pick(const Reader *r, Bytes axis, int64_t *value) {
  char name[2 * MAX_NAME_BYTES];
  snprintf(name, sizeof name, "%.*snumel", (int)axis.size, axis.data);
  const int64_t *count = table_get(&r->kernel->numbers, name);
  aotp_hash hash = {0};
  aotp_hash_add(&hash, axis.data, axis.size);
  aotp_hash_add(&hash, &r->sample, sizeof r->sample);
  *value = count && *count > 0 ? (int64_t)(aotp_hash_value(&hash) % (uint64_t)*count) : -1;
  return *value >= 0;
}

static bool name_read(Reader *r, Bytes name, int64_t *value) {
  const size_t suffix = strlen("index");
  const int64_t *given = table_find(&r->kernel->numbers, name);
  if (given)
    *value = *given;
  if (given || name.size == 0 || name.size > MAX_NAME_BYTES)
    return given != NULL;
  if (name.size > suffix && starts_with(name.data + name.size - suffix, "index"))
    return place_pick(r, (Bytes){name.data, name.size - suffix}, value);
  char assignment[2 * MAX_NAME_BYTES];
  snprintf(assignment, sizeof assignment, " %.*s = ", (int)name.size, name.data);
  const char *at = strstr(r->kernel->source, assignment);
  return at && accept(&at, assignment + 1) && sum_read(r, &at, value) && *at == '\n';
}

// atom = "(" sum ")" | "-"? digit+ | name
static bool atom_read(Reader *r, const char **at, int64_t *value) {
  if (r->steps_left-- <= 0)
    return false;
  if (accept(at, "("))
    return sum_read(r, at, value) && accept(at, ")");
  const char *start = *at;
  if (isdigit((unsigned char)start[*start == '-'])) {
    *value = strtoll(start, (char **)at, 10);
    return true;
  }
  *at += strspn(start, WORD);
  return name_read(r, (Bytes){start, (size_t)(*at - start)}, value);
}

// product = atom (("*" | "//" | "%") atom)*
static bool product_read(Reader *r, const char **at, int64_t *value) {
  bool ok = atom_read(r, at, value);
  for (int64_t next; ok && (accept(at, "*") || accept(at, "//") || accept(at, "%"));) {
    const char symbol = (*at)[-1];
    ok = atom_read(r, at, &next) &&
         (symbol == '*' ? !__builtin_mul_overflow(*value, next, value) : next > 0 && *value >= 0);
    if (ok && symbol != '*')
      *value = symbol == '%' ? *value % next : *value / next;
  }
  return ok;
}

// sum = product ("+" product)*
static bool sum_read(Reader *r, const char **at, int64_t *value) {
  bool ok = product_read(r, at, value);
  for (int64_t next; ok && accept(at, "+");)
    ok = product_read(r, at, &next) && !__builtin_add_overflow(*value, next, value);
  return ok;
}

// access = "(" pointer " + " atom
bool triton_index(const TritonKernel *kernel, const char *pointer, uint64_t sample,
                  int64_t *index) {
  char access[2 * MAX_NAME_BYTES];
  snprintf(access, sizeof access, "(%.*s + ", MAX_NAME_BYTES, pointer);
  const char *at = strstr(kernel->source, access);
  return at && accept(&at, access) && atom_read(&(Reader){kernel, sample, MAX_STEPS}, &at, index) &&
         *index >= 0;
}
