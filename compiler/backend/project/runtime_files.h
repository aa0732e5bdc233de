// Chooses the part of the embedded runtime that a model needs, and finds its global symbols.
#ifndef PROJECT_RUNTIME_FILES_H
#define PROJECT_RUNTIME_FILES_H

#include "compiler/support/embedded.h"

typedef LIST(const EmbeddedFile *) EmbeddedFiles;

// The embedded files directly in `folder`, which ends in '/'.
EmbeddedFiles embedded_folder(Arena *arena, const char *folder);

// runtime/program.h, the core if it is wanted, runtime/ops/X.c for each operation X, and all that
// those include; a header brings the source of the same name. Sorted by path.
EmbeddedFiles runtime_files(Arena *arena, bool with_core, const Strings *operations);

// The functions and variables that the files' headers declare, each once.
Strings runtime_symbols(Arena *arena, const EmbeddedFiles *files);
bool runtime_mentions(const EmbeddedFiles *files, const char *text);

#endif
