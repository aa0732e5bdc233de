// Reads a zip, a tar archive or a folder into a sorted list of members. Nothing is extracted, and
// large members are never held in memory: they are streamed on demand.
#ifndef PACKAGE_PACKAGE_H
#define PACKAGE_PACKAGE_H

#include "compiler/support/diag.h"

typedef struct {
  const char *path; // Relative, '/'-separated, with no folder that encloses the whole package.
  uint64_t size_bytes;
  // Of sources, PTX and JSON: the text, with no byte-order mark and '\n' line ends. Otherwise
  // `source.text.data` is NULL.
  Source source;
} Member;

typedef struct {
  const char *path; // As the user gave it.
  LIST(Member) members;
} Package;

bool package_read(Arena *arena, const char *path, Package *package, Diag *diag);

#endif
