// Gives every intermediate buffer its place in the workspace, by formula where sizes are dynamic.
#ifndef PASSES_WORKSPACE_H
#define PASSES_WORKSPACE_H

#include "compiler/ir/program.h"

// The ops have their levels. Sets the offset and the lifetime of each buffer that they touch.
bool workspace_plan(Program *program, const Ops *ops, Sym *total_bytes, Diag *diag);
// The largest sum of buffers alive at once, at the estimates of their sizes.
int64_t workspace_live_bytes(Program *program, const Ops *ops);
// A buffer's size as planned: never negative.
Sym workspace_buffer_bytes(Syms *syms, const Buffer *buffer);

#endif
