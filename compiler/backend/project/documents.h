// Writes what people read of a library: its header, and its section of the project's README.
#ifndef PROJECT_DOCUMENTS_H
#define PROJECT_DOCUMENTS_H

#include "compiler/backend/project/library.h"

const char *document_header(Arena *arena, const Library *library, Diag *diag);
const char *document_readme(Arena *arena, const Library *library, const Architectures *wanted,
                            Diag *diag);

#endif
