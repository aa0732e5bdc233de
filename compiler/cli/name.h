// The name of a library, which also names its header, its functions and its CMake targets.
#ifndef CLI_NAME_H
#define CLI_NAME_H

#include "compiler/support/arena.h"

#define NAME_MAX_BYTES 96

// "net" for "dir/net.pt2", "net.tar.gz" or the folder "net/".
const char *name_stem(Arena *arena, const char *package_path);
// An identifier that hides no part of the toolchain; `wanted` itself where that will do.
const char *name_make(Arena *arena, const char *wanted);

#endif
