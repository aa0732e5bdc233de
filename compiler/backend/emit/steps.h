#ifndef EMIT_STEPS_H
#define EMIT_STEPS_H

#include "compiler/backend/emit/writer.h"

// Its buffers and variables are declared.
void emit_step(Writer *w, const Step *step, size_t index);

#endif
