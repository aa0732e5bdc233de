// The first error of a compilation, with its place in the input. It copies its text, so it outlives
// the arena. Start from `(Diag){0}`.
#ifndef SUPPORT_DIAG_H
#define SUPPORT_DIAG_H

#include "compiler/support/arena.h"

#include <stdio.h>

typedef struct {
  const char *name; // The member of the package.
  Bytes text;
} Source;

// `at` points into the source's text, or is NULL for the file as a whole.
typedef struct {
  const Source *source;
  const char *at;
} Loc;

#define NOWHERE ((Loc){0})

typedef struct {
  bool failed;
  char file[1024];
  size_t line, column; // From 1; 0 where there is none.
  char excerpt[128];   // The line around the place.
  size_t caret;        // In the excerpt.
  char message[8192];
} Diag;

// Both return false. A message gives the cause, then what to do.
bool diag_error(Diag *diag, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
bool diag_file_error(Diag *diag, const char *file, const char *format, ...) PRINTF_LIKE(3, 4);
// Control characters from a package are printed as '?'.
void diag_print(const Diag *diag, FILE *stream);
// Counts from the start of the text: not for use on every token.
size_t loc_line(Loc loc);

#endif
