// Reads a file of tensors, in the format that its first bytes show.
#include "tensor-file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Reads to the end rather than by size, so that a pipe serves too.
static bool read_to_end(TensorFile *file, FILE *stream, size_t *size) {
  for (size_t capacity = 65536; !feof(stream); capacity *= 2) {
    char *grown = realloc(file->owned, capacity);
    if (!grown)
      return false;
    file->owned = grown;
    *size += fread(grown + *size, 1, capacity - *size, stream);
    if (ferror(stream))
      return false;
    if (!tensor_file_header_bytes(grown, *size) && !tensor_file_is_numpy(grown, *size))
      break; // Something else, and perhaps endless.
  }
  return true;
}

bool tensor_file_read(TensorFile *file, const char *path, aotp_message *why) {
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return explain(why, "%s", strerror(errno));
  size_t size = 0;
  const bool ok = read_to_end(file, stream, &size) || explain(why, "%s", strerror(errno));
  fclose(stream);
  if (ok && tensor_file_is_numpy(file->owned, size))
    return tensor_file_parse_numpy(file, file->owned, size, why);
  return ok && tensor_file_parse(file, file->owned, size, why);
}
