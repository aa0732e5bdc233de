// Finds the data that a host .o or .so holds between symbols NAME_start and NAME_end. The file may
// be gigabytes inside an archive, which libelf cannot read in pieces, so only its headers and its
// symbol table are fetched.
#ifndef PACKAGE_HOST_OBJECT_H
#define PACKAGE_HOST_OBJECT_H

#include "compiler/package/package.h"

typedef struct {
  const char *symbol; // NAME_start.
  uint64_t offset_bytes, size_bytes;
} ObjectRange;

typedef struct {
  LIST(ObjectRange) ranges;
  uint64_t listed_bytes; // About what `ranges` takes.
  uint64_t end_bytes;    // Where the ELF file ends; the member may go on.
} HostObject;

bool host_object_read(Arena *arena, const Member *member, HostObject *object, Diag *diag);

#endif
