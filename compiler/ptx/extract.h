// Cuts a module down to one of its kernels.
#ifndef PTX_EXTRACT_H
#define PTX_EXTRACT_H

#include "compiler/ptx/ptx.h"

// The module's text without its other entries, and without the functions that only they call.
Bytes ptx_extract(Arena *arena, const PtxModule *module, const char *entry);

#endif
