// Notes the few facts about a package's C that its build depends on. It reads tokens, skipping
// comments and literals, and does not run the preprocessor.
#ifndef SUPPORT_C_SCAN_H
#define SUPPORT_C_SCAN_H

#include "compiler/support/diag.h"
#include "compiler/support/table.h"

// The token after `previous`, in NUL-terminated text; empty at the end. Start from `{text, 0}`.
Bytes c_next_token(Bytes previous);
bool c_token_is(Bytes token, const char *text);

// Start from `c_facts_new`; each scan adds to it.
typedef struct {
  Table names; // The Loc of each name's first use: of fatbin symbols, and of `watched`.
  // Base names as they are spelled, by their normal spelling: of what is included; of those among
  // them in angle brackets; of what #embed names; and of what macros might name.
  Table includes, bracketed, embedded, in_macros;
  const char *watched;
  bool calls_driver, has_main, includes_macro;
} CFacts;

// `watched` may be NULL.
CFacts c_facts_new(Arena *arena, const char *watched);
void c_scan(CFacts *facts, const Source *source);

#endif
