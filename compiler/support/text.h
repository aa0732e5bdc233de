// Building text, and making a package's strings safe to put in C.
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include "compiler/support/arena.h"

// Start from `(Text){.arena = arena}`.
typedef struct {
  Arena *arena;
  char *data;
  size_t size, capacity;
} Text;

void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const char *data, size_t size);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
// Both are NUL-terminated, and valid until more is added.
const char *text_string(const Text *text);
Bytes text_bytes(const Text *text);

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
bool equal(const char *a, const char *b);
bool string_is_listed(const char *string, const char *const *list); // The list ends with NULL.
#define is_one_of(string, ...) string_is_listed(string, (const char *const[]){__VA_ARGS__, NULL})
// Whether `name` is `pattern`, or matches it as in a shell.
bool matches(const char *pattern, const char *name);
bool matches_any(const Strings *patterns, const char *name);

// A C string literal, quotes included.
const char *c_string(Arena *arena, const char *string);
// Printable ASCII that cannot end or extend a comment.
const char *c_comment(Arena *arena, const char *string);
// Every other byte becomes '_'. A name that would be empty, start with a digit or '_', or be a
// keyword of C or C++ gets `prefix` in front.
const char *c_identifier(Arena *arena, const char *string, const char *prefix);

#endif
