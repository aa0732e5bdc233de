// What the preprocessor lines of a wrapper are known to do. PyTorch's headers and the compiler's
// flags are not in the package, so only a literal condition is decided; code under any other is
// marked, and refused if the model needs it.
#ifndef WRAPPER_DIRECTIVES_H
#define WRAPPER_DIRECTIVES_H

#include "compiler/support/diag.h"
#include "compiler/support/table.h"

typedef struct {
  const char *text; // What follows its name.
  bool certain;     // It has one definition, which holds from there on.
} Macro;

// From the best to the worst, so that nested code has the greatest of its conditions'.
typedef enum { CODE_LIVE, CODE_UNKNOWN, CODE_DEAD } CodeState;

typedef struct {
  CodeState outer, branch;
  CodeState rest; // Of an #else that came next.
} Conditional;

// Start from `{.macros = {.arena = arena}}`.
typedef struct {
  Table macros;     // By name.
  Strings includes; // Those in quotes.
  LIST(Conditional) open;
  CodeState state;
} Directives;

// `line` is what follows the '#', with no comments or splices. NULL, or what is wrong with it.
const char *directive_apply(Directives *directives, const char *line);

#endif
