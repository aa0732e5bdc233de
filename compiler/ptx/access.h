// Finds what each kernel does with memory.
//
// A parameter is read or written if any address of such an access is computed from it, other than
// through a comparison or a load. A kernel is opaque if some address may be based on no parameter,
// as a pointer loaded from memory is. Two things are assumed. As in C, a pointer plus an index
// stays in that pointer's buffer. And a kernel that stores whole pointers to shared memory does not
// also store others there in pieces, to load them whole.
#ifndef PTX_ACCESS_H
#define PTX_ACCESS_H

#include "compiler/ptx/ptx.h"

// Sets `reads`, `writes`, `opaque`, `static_shared_bytes` and `special_launch` in every entry, and
// `names_a_file` in every symbol.
void ptx_find_accesses(PtxModule *module);

#endif
