// The IR as text, for people and for tests. Nothing parses it; docs/architecture.md explains it.
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "compiler/ir/program.h"

void program_print(Program *program, const char *after_pass, FILE *stream);

#endif
