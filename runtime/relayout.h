// Copies a tensor between two layouts, of which at least one is on the GPU.
#ifndef AOTP_RELAYOUT_H
#define AOTP_RELAYOUT_H

#include "runtime/instance.h"
#include "runtime/rows.h"

// Both tensors have one type and shape, and their strides set. The copy is in the order of
// `stream`, and the host's side must stay until that has been waited for.
bool aotp_relayout(aotp_instance *instance, aotp_way way, const aotp_tensor *to,
                   const aotp_tensor *from, void *stream);

#endif
