// Files built into the tool: templates/, runtime/, and the built-in kernels as "kernels/NAME.ptx".
#ifndef SUPPORT_EMBEDDED_H
#define SUPPORT_EMBEDDED_H

#include "compiler/support/arena.h"

typedef struct {
  const char *path;        // From the root of the source tree.
  const char *start, *end; // The text; a NUL follows it.
} EmbeddedFile;

extern const EmbeddedFile embedded_files[]; // Sorted by path.
extern const size_t embedded_file_count;

// `data` is NULL where there is no such file.
Bytes embedded_find(const char *path);

#endif
