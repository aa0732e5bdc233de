// Writes a library's program.c: the tables of runtime/program.h.
#ifndef PROJECT_TABLES_H
#define PROJECT_TABLES_H

#include "compiler/backend/project/library.h"

const char *tables_source(Arena *arena, const Library *library, Diag *diag);

// A C initialiser, such as "{1, AOTP_DYNAMIC}".
const char *sizes_initialiser(Arena *arena, const int64_t *sizes, int rank);

#endif
