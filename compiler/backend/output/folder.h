// The output folder. Files are written to a hidden work folder beside it, and a commit puts them in
// place at one stroke, so that a failure, a kill or another run leaves the old project or the new.
#ifndef OUTPUT_FOLDER_H
#define OUTPUT_FOLDER_H

#include "compiler/support/diag.h"

#include <signal.h>

typedef struct {
  Arena *arena;
  Diag *diag;
  const char *shown; // As the user gave it.
  const char *path;  // Absolute, with no link in it.
  bool force;
  const char *work, *staging; // The new files are written under `staging`, which is in `work`.
  bool work_is_inside;        // As for a mount point, which has no room beside it.
  int parent_lock, work_lock;
  Strings files, made_parents;
  sigset_t held_signals; // Those that would have ended the process; closing lets them through.
} OutputFolder;

// Refuses a folder that holds files and no project, unless `force`. Close it after a failure too.
bool output_folder_open(Arena *arena, const char *path, bool force, OutputFolder *folder,
                        Diag *diag);
bool output_folder_add(OutputFolder *folder, const char *path, Bytes bytes);
bool output_folder_commit(OutputFolder *folder);
// Removes whatever was not committed.
void output_folder_close(OutputFolder *folder);

typedef struct {
  OutputFolder *folder;
  const char *path;
  int descriptor;
} OutputFile;

// A new file of `size_bytes` zeros. Close it after a failure too.
bool output_file_create(OutputFolder *folder, const char *path, uint64_t size_bytes,
                        OutputFile *file);
// Also fails once the user has interrupted the command.
bool output_file_write(OutputFile *file, uint64_t offset_bytes, const void *data, size_t size);
bool output_file_read(OutputFile *file, uint64_t offset_bytes, void *data, size_t size);
bool output_file_close(OutputFile *file);

// One file on its own, written under a hidden name beside `path` and then renamed. `folder` holds
// the signals meanwhile. Finish it after a failure too, with `ok` false.
bool output_alone_create(Arena *arena, const char *path, uint64_t size_bytes, OutputFolder *folder,
                         OutputFile *file, Diag *diag);
bool output_alone_finish(OutputFile *file, bool ok);

#endif
