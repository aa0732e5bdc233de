#include "compiler/support/path.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

#define SEPARATORS "/\\"
#define QUOTE(value) #value
#define DIGITS(macro) QUOTE(macro)

const char *path_fault(const char *path) {
  if (strlen(path) > PACKAGE_MAX_NAME_BYTES)
    return "is longer than the limit of " DIGITS(PACKAGE_MAX_NAME_BYTES) " bytes";
  if (strspn(path, SEPARATORS) > 0 || (isalpha((unsigned char)path[0]) && path[1] == ':'))
    return "is absolute";
  for (const char *at = path; *at; at++)
    if ((unsigned char)*at < ' ' || *at == '\x7f')
      return "holds a control character";
  for (int depth = 0; *path; depth++) {
    size_t size = strcspn(path, SEPARATORS);
    if (size == 2 && starts_with(path, ".."))
      return "leaves its folder with '..'";
    if (depth > PACKAGE_MAX_DEPTH)
      return "is nested deeper than the limit of " DIGITS(PACKAGE_MAX_DEPTH) " folders";
    path += size + strspn(path + size, SEPARATORS);
  }
  return NULL;
}

const char *path_normalise(Arena *arena, const char *path) {
  char *normal = arena_alloc(arena, strlen(path) + 1, 1), *end = normal;
  while (*path) {
    size_t size = strcspn(path, SEPARATORS);
    if (size != 1 || *path != '.') {
      if (end > normal)
        *end++ = '/';
      end = mempcpy(end, path, size);
    }
    path += size + strspn(path + size, SEPARATORS);
  }
  for (char *at = end - strlen(path_extension(normal)); at < end; at++)
    *at = (char)tolower((unsigned char)*at);
  return normal;
}

const char *path_base(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
  const char *dot = strrchr(path_base(path), '.');
  return dot ? dot : path + strlen(path);
}

const char *path_stem(Arena *arena, const char *path) {
  const char *base = path_base(path);
  return arena_copy(arena, base, (size_t)(path_extension(base) - base));
}

const char *path_folder(Arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  return arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
}
