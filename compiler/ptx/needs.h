// Knows which architecture each instruction needs, and which can be rewritten for older ones.
#ifndef PTX_NEEDS_H
#define PTX_NEEDS_H

#include "compiler/ptx/rewrite.h"

// Fills module->body->needs.
void ptx_find_needs(Arena *arena, PtxModule *module);
// NULL where `architecture` has the instruction, or nothing can stand in for it.
PtxRewriter *ptx_rewriter_for(const PtxInstruction *instruction, int architecture);

#endif
