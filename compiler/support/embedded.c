#include "compiler/support/embedded.h"

#include "compiler/support/text.h"

Bytes embedded_find(const char *path) {
  for (const EmbeddedFile *file = embedded_files; file < embedded_files + embedded_file_count;
       file++)
    if (equal(file->path, path))
      return (Bytes){file->start, (size_t)(file->end - file->start)};
  return (Bytes){0};
}
