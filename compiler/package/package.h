// Reads a zip, a tar archive or a folder into a sorted list of members. Nothing is extracted, and
// large members are never held in memory: they are streamed on demand (member_reader.h).
#ifndef PACKAGE_PACKAGE_H
#define PACKAGE_PACKAGE_H

#include "compiler/support/diag.h"

#define MIB ((uint64_t)1 << 20)

// The limits, which docs/command.md repeats.
#define PACKAGE_MAX_MEMBERS 100000
#define PACKAGE_MAX_CODE_BYTES (64 * MIB)  // One source, PTX file, cubin or fatbin.
#define PACKAGE_MAX_HELD_BYTES (256 * MIB) // All of those together.

// The file that marks a folder as a project of ours, and so as no part of a package around it.
#define PROJECT_RECORD ".aoti-package"

typedef struct {
  // Relative, '/'-separated, with no folder that encloses the whole package, and with its extension
  // in lower case.
  const char *path;
  uint64_t size_bytes;
  // Of sources, PTX and JSON: the text, with no byte-order mark and '\n' line ends. Otherwise
  // `source.text.data` is NULL.
  Source source;
  Bytes bytes;      // Of cubins, fatbins and small objects. Otherwise `data` is NULL.
  const char *file; // On disk: the archive that holds it or, in a folder, the member itself.
  bool in_archive;
  size_t ordinal; // Its place among the entries of the archive or the folder.
} Member;

typedef struct {
  const char *path; // As the user gave it.
  LIST(Member) members;
} Package;

typedef struct {
  const Member *member;
  uint64_t offset_bytes, size_bytes;
} MemberRange;

// Hidden files and the extras of macOS and Windows are left out. Names that are not ASCII need a
// UTF-8 LC_CTYPE.
bool package_read(Arena *arena, const char *path, Package *package, Diag *diag);
// `path` is spelled as a person would; NULL where there is no such member.
const Member *package_find(Arena *arena, const Package *package, const char *path);
// Reads any member, with a NUL after it. `held_bytes` counts such reads against the limits on code.
bool package_hold(Arena *arena, const Package *package, const Member *member, bool as_text,
                  uint64_t *held_bytes, Bytes *bytes, Diag *diag);
// Orders ranges as one pass over the package meets them.
int member_range_compare(const MemberRange *a, const MemberRange *b);

#endif
