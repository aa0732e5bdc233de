// Tensor maps. One is recorded as a value, and as a pointer after the kernel's own arguments, so
// commands are ordered and patched for it as for any pointer.
#ifndef AOTP_TENSOR_MAP_H
#define AOTP_TENSOR_MAP_H

#include "runtime/commands.h"

// Replaces each description among a command's bound arguments by the driver's encoding of it.
bool aotp_tensor_maps_encode(aotp_session *session, const aotp_commands *list, size_t index,
                             aotp_bound_args *bound);

#endif
