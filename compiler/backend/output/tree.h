// Operations on trees of files. None follows a symbolic link inside a tree. A failure leaves errno.
#ifndef OUTPUT_TREE_H
#define OUTPUT_TREE_H

#include "compiler/support/arena.h"

// Makes the missing folders above `path`, adding each to `made` unless that is NULL.
bool tree_make_parents(Arena *arena, const char *path, Strings *made);
// Makes `copy`, which holds the same folders as `root` and hard links to the same files.
bool tree_mirror(const char *root, const char *copy);
void tree_remove(const char *root);
// The first of the folders between `root` and `root`/`path` that is a file or a link; or NULL.
const char *tree_find_obstacle(Arena *arena, const char *root, const char *path);
// Whether both are regular files with the same bytes.
bool tree_files_equal(const char *a, const char *b);

#endif
