// Finds the functions of a wrapper. Most are PyTorch's own glue, which we replace and never parse;
// the rest are parsed when they are asked for.
#ifndef WRAPPER_WRAPPER_H
#define WRAPPER_WRAPPER_H

#include "compiler/frontend/wrapper/ast.h"
#include "compiler/support/table.h"

typedef struct {
  Arena *arena;
  Diag *diag;
  const Source *source;
  Tokens tokens;
  Table functions; // By name; the constructor is also under WRAPPER_CONSTRUCTOR.
  Table objects;   // The "{" of each global that braces initialise, by its name.
  Directives directives;
  const char *version; // Of the PyTorch that wrote it; NULL where the package does not say.
  Table names;         // Each name's one copy.
  bool is_formula;     // Of operators.json: what it has wrong is not down to PyTorch.
} Wrapper;

#define WRAPPER_CONSTRUCTOR "the model's constructor"

bool wrapper_read(Arena *arena, const Source *source, Wrapper *wrapper, Diag *diag);
// Parsed. NULL after an error, which a missing function is.
Function *wrapper_function(Wrapper *wrapper, const char *name);
bool wrapper_error(const Wrapper *wrapper, const char *at, const char *format, ...)
    PRINTF_LIKE(3, 4);
// The same for a form that a later PyTorch may have brought in: it adds both versions.
bool wrapper_unknown(const Wrapper *wrapper, const char *at, const char *format, ...)
    PRINTF_LIKE(3, 4);
// Refuses a function that a compiler might read otherwise than by its tokens, pragmas aside.
bool wrapper_check_plain(const Wrapper *wrapper, const Function *function);

#endif
