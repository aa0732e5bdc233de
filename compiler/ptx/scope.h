// Finds what a name stands for among nested blocks. Start from ptx_scopes().
#ifndef PTX_SCOPE_H
#define PTX_SCOPE_H

#include "compiler/ptx/body.h"
#include "compiler/support/table.h"

typedef struct PtxBinding PtxBinding;
typedef struct {
  Arena *arena;
  PtxBody *body; // Gets the symbols.
  Table names, ranges;
  LIST(PtxBinding *) bindings; // Outermost first.
  int depth;
} PtxScopes;

PtxScopes ptx_scopes(Arena *arena, PtxBody *body);
void ptx_scope_open(PtxScopes *scopes);
void ptx_scope_close(PtxScopes *scopes);
// A name declared twice in one block is one symbol, with the later description.
uint32_t ptx_declare(PtxScopes *scopes, PtxSymbol symbol);
// %r<8>, which stands for %r0 to %r7. Each gets its symbol when it is first used.
void ptx_declare_range(PtxScopes *scopes, PtxSymbol symbol, uint64_t count);
// 0 for labels, special registers and whatever else has no declaration.
uint32_t ptx_resolve(PtxScopes *scopes, const PtxToken *name);

#endif
