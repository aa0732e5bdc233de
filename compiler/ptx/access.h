// Finds what each kernel does with memory.
//
// A parameter is read or written if any address of such an access is computed from it, other than
// through a comparison or a load. A kernel is opaque if some address may be based on no parameter,
// as a pointer loaded from memory is. The one assumption is C's: a pointer plus an index stays in
// that pointer's buffer.
#ifndef PTX_ACCESS_H
#define PTX_ACCESS_H

#include "compiler/ptx/ptx.h"

// Sets `reads`, `writes`, `opaque`, `static_shared_bytes` and `special_launch` in every entry, and
// `names_a_file` in every symbol.
void ptx_find_accesses(PtxModule *module);

#endif
