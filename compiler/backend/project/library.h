// One model as a library of the project: what is decided about it before any file is made.
#ifndef PROJECT_LIBRARY_H
#define PROJECT_LIBRARY_H

#include "compiler/backend/project/project.h"

typedef struct {
  const Model *model;
  bool embeds_weights, has_weights_file; // Neither, if it stores no weights.
  bool executable;
  // A C package with no run function, which has no PTX to launch either, or has taken the name of
  // our header or of a function in it. It gets none of our API.
  bool own_interface;
  bool needs_runtime;
} Library;

bool library_plan(Arena *arena, const Model *model, const ProjectOptions *options, Library *library,
                  Diag *diag);

bool source_is_header(const SourceFile *source);
// The package's own NAME.h; NULL if it has none.
const SourceFile *library_own_header(Arena *arena, const Model *model);
// A function NAME_x that is newer than release 0.1.0 stands under `#ifndef AOTP_OWN_NAME_x`, in the
// header's template and in api.c's. Gives each such name that the package declares itself.
Strings library_own_functions(Arena *arena, const Model *model);

#endif
