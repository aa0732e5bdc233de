#ifndef EMIT_OPS_H
#define EMIT_OPS_H

#include "compiler/backend/emit/writer.h"

// Its buffers and variables are declared.
void emit_op(Writer *w, const Op *op, size_t index);

#endif
