// The names of members: what is safe, and their one spelling.
#ifndef SUPPORT_PATH_H
#define SUPPORT_PATH_H

#include "compiler/support/arena.h"

#define PACKAGE_MAX_NAME_BYTES 1024
#define PACKAGE_MAX_DEPTH 32

// NULL for a name that stays inside its folder and within the limits; otherwise what is wrong with
// it, as in "the name ...".
const char *path_fault(const char *path);
// With '/' for '\', no empty or "." parts, and its extension in lower case.
const char *path_normalise(Arena *arena, const char *path);

const char *path_base(const char *path);      // After the last '/'.
const char *path_extension(const char *path); // With its dot; "" where there is none.
const char *path_stem(Arena *arena, const char *path);
const char *path_folder(Arena *arena, const char *path); // Before the last '/'; or "".

#endif
