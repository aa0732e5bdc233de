// Writes a planned program as C against runtime/program.h, and adds it to the model's sources.
#ifndef EMIT_EMIT_H
#define EMIT_EMIT_H

#include "compiler/ir/program.h"

void program_emit(Program *program);
// The same for the linked methods of a library, which gets their sources.
void methods_emit(Program *programs, Model *library);

#endif
