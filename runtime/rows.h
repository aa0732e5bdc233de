// Has the driver copy a tensor whose rows are long and dense on both sides, at any pitch. The
// library and the Python extension each compile this.
#ifndef AOTP_ROWS_H
#define AOTP_ROWS_H

#include "runtime/gpu.h"

typedef enum { AOTP_WITHIN_GPU, AOTP_FROM_HOST, AOTP_TO_HOST } aotp_way;

// The tensors have one type and shape, and their strides set.
bool aotp_rows_fit(const aotp_tensor *to, const aotp_tensor *from);
// For those that fit. It is in the order of `stream`; pinned memory is in use until that gets
// there.
bool aotp_rows_copy(aotp_session *session, aotp_way way, const aotp_tensor *to,
                    const aotp_tensor *from, void *stream);
bool aotp_bytes_copy(aotp_session *session, aotp_way way, void *to, const void *from, size_t bytes,
                     void *stream);

#endif
