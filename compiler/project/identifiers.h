// Walks the identifiers of C text, outside comments and literals. There is no preprocessing.
#ifndef PROJECT_IDENTIFIERS_H
#define PROJECT_IDENTIFIERS_H

#include "compiler/support/arena.h"

// The first identifier at or after `at`, in NUL-terminated text; `data` is NULL if there is none.
Bytes identifier_next(const char *at);
bool identifier_is(Bytes identifier, const char *name);

#define EACH_IDENTIFIER(word, text)                                                                \
  for (Bytes word = identifier_next(text); (word).data;                                            \
       (word) = identifier_next((word).data + (word).size))

#endif
