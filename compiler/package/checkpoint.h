// Reads the index of safetensors files. The tensors stay on disk, as ranges for member_reader.h.
#ifndef PACKAGE_CHECKPOINT_H
#define PACKAGE_CHECKPOINT_H

#include "compiler/package/package.h"
#include "runtime/aotp.h"

#define CHECKPOINT_MAX_HEADER_BYTES (16 * MIB)

typedef struct {
  const char *name;
  aotp_tensor layout; // Row-major, with no data. Its type is 0 if no model could take it.
  MemberRange from;
  bool is_alias; // Another name of a tensor, from the file's metadata.
} SavedTensor;

typedef LIST(SavedTensor) Checkpoint;

// Adds one file's tensors. `ordinal` is its place among the checkpoint's files.
bool checkpoint_read(Arena *arena, const char *path, size_t ordinal, Checkpoint *checkpoint,
                     Diag *diag);
// The same from the JSON that starts at byte 8 of `file`.
bool checkpoint_parse(Arena *arena, const Member *file, Bytes header, Checkpoint *checkpoint,
                      Diag *diag);

#endif
