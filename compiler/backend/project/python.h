// The files that let pip build a project as a Python module.
#ifndef PROJECT_PYTHON_H
#define PROJECT_PYTHON_H

#include "compiler/backend/project/library.h"

typedef LIST(Library) Libraries;

typedef struct {
  LIST(ProjectFile) files;
  const char *readme; // A section for the project's README.
} PythonFiles;

// One module holds every model whose inputs and outputs are known. With none, there are no files.
PythonFiles python_files(Arena *arena, const Libraries *libraries, const ProjectOptions *options,
                         Diag *diag);

#endif
