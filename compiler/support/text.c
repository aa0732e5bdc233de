#include "compiler/support/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static char *text_reserve(Text *text, size_t size) {
  if (text->size + size >= text->capacity) {
    text->capacity = 2 * text->size + size + 32;
    char *grown = arena_alloc(text->arena, text->capacity, 1);
    text->data = text->size ? memcpy(grown, text->data, text->size) : grown;
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void text_add_bytes(Text *text, const char *data, size_t size) {
  if (size)
    memcpy(text_reserve(text, size), data, size);
}

void text_add(Text *text, const char *string) {
  text_add_bytes(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, args);
  va_end(args);
  va_start(args, format);
  vsnprintf(text_reserve(text, size), size + 1, format, args);
  va_end(args);
}

const char *text_string(const Text *text) {
  return text->data ? text->data : "";
}

Bytes text_bytes(const Text *text) {
  return (Bytes){text_string(text), text->size};
}

bool starts_with(const char *string, const char *prefix) {
  return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix) {
  size_t size = strlen(string), suffix_size = strlen(suffix);
  return size >= suffix_size && equal(string + size - suffix_size, suffix);
}

bool string_is_listed(const char *string, const char *const *list) {
  while (*list && !equal(*list, string))
    list++;
  return *list != NULL;
}

bool equal(const char *a, const char *b) {
  return strcmp(a, b) == 0;
}

static bool is_printable(char c) {
  return c >= ' ' && c <= '~';
}

bool matches(const char *pattern, const char *name) {
  return equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

bool matches_any(const Strings *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++)
    if (matches(patterns->items[i], name))
      return true;
  return false;
}

const char *c_string(Arena *arena, const char *string) {
  Text text = {.arena = arena};
  text_add(&text, "\"");
  for (const char *at = string; *at; at++) {
    if (*at == '"' || *at == '\\' || (*at == '?' && at > string && at[-1] == '?')) // Trigraphs.
      text_format(&text, "\\%c", *at);
    else if (is_printable(*at))
      text_add_bytes(&text, at, 1);
    else
      text_format(&text, "\\%03o", (unsigned char)*at);
  }
  text_add(&text, "\"");
  return text.data;
}

const char *c_comment(Arena *arena, const char *string) {
  char *copy = arena_copy(arena, string, strlen(string));
  for (char *at = copy; *at; at++)
    if (!is_printable(*at) || *at == '\\' || (at[0] == '?' && at[1] == '?') ||
        (at[0] == '*' && at[1] == '/') || (at[0] == '/' && at[1] == '*'))
      *at = '_';
  return copy;
}

static bool is_keyword(Arena *arena, const char *name) {
  static const char keywords[] =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl "
      "concept const const_cast consteval constexpr constinit continue decltype default delete do "
      "double dynamic_cast else enum explicit export extern false float for friend goto if inline "
      "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
      "protected public register reinterpret_cast requires restrict return short signed sizeof "
      "static static_assert static_cast struct switch template this thread_local throw true try "
      "typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor "
      "xor_eq ";
  return strstr(keywords, arena_format(arena, " %s ", name)) != NULL;
}

const char *c_identifier(Arena *arena, const char *string, const char *prefix) {
  char *name = arena_copy(arena, string, strlen(string));
  for (char *at = name; *at; at++)
    if (!is_printable(*at) || !isalnum((unsigned char)*at))
      *at = '_';
  bool usable = isalpha((unsigned char)name[0]) && !is_keyword(arena, name);
  return usable ? name : arena_format(arena, "%s%s", prefix, name);
}
