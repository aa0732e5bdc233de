// For the files that implement sym.h alone.
#ifndef IR_SYM_NODE_H
#define IR_SYM_NODE_H

#include "compiler/ir/sym.h"

#define SYM_MAX_TERMS 256

// The one node equal to `node`, whose arrays may be temporary. Sets its bounds, and gives a
// constant for an integer that they pin down.
Sym sym_intern(Syms *syms, SymNode node);
// Records the fault and gives a stand-in.
Sym sym_fault(Syms *syms, const char *fault);
void sym_set_bounds(SymNode *node);

// Integers, in their normal form.
Sym polynomial_add(Syms *syms, Sym a, Sym b);
Sym polynomial_mul(Syms *syms, Sym a, Sym b);
Sym polynomial_floor_div(Syms *syms, Sym a, int64_t divisor);

#endif
