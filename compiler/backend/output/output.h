// Writes a project into its folder: all of it, or nothing.
#ifndef OUTPUT_OUTPUT_H
#define OUTPUT_OUTPUT_H

#include "compiler/backend/project/project.h"

// Adds the bill of materials to `project`. A progress bar is drawn if `progress` is a terminal.
bool output_write(Arena *arena, Project *project, const char *path, bool force, FILE *progress,
                  Diag *diag);

#endif
