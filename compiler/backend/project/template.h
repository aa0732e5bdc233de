// Fills the files of templates/, and makes a package's strings safe to put in them.
#ifndef PROJECT_TEMPLATE_H
#define PROJECT_TEMPLATE_H

#include "compiler/support/diag.h"

typedef struct {
  const char *name; // NAME for the hole @NAME@: capitals and '_'.
  const char *value;
} Hole;

// A list for the functions below, which ends at a NULL name.
#define HOLES(...) ((const Hole[]){__VA_ARGS__, {NULL, NULL}})

// Values are not searched for holes. A value of whole lines takes the place of its hole's line end.
// A hole with no value is an error, and gives "".
const char *template_fill_text(Arena *arena, const Source *source, const Hole *holes, Diag *diag);
// `path` is relative to templates/.
const char *template_fill(Arena *arena, const char *path, const Hole *holes, Diag *diag);

// A quoted argument, quotes included.
const char *cmake_string(Arena *arena, const char *string);
// A code span of printable ASCII, fit for a table's cell.
const char *markdown_code(Arena *arena, const char *string);

#endif
