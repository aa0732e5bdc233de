// Unpacks one LZ4 block, as CUDA 12 stores code in fatbins. libarchive reads only LZ4's frames.
#ifndef PACKAGE_LZ4_H
#define PACKAGE_LZ4_H

#include "compiler/support/arena.h"

// False unless `block` is well formed and gives exactly `size` bytes.
bool lz4_unpack(Bytes block, char *data, size_t size);

#endif
