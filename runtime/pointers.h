// Asks the driver whose memory a caller's pointer is, before a kernel or the host faults on it.
#ifndef AOTP_POINTERS_H
#define AOTP_POINTERS_H

#include "runtime/gpu.h"

typedef struct {
  bool known; // The driver allocated or registered it.
  bool by_gpu, by_host;
} aotp_reach;

// The addresses that one tensor was last found right at, the latest first.
typedef struct {
  CuAddress on_gpu[8], on_host[2];
} aotp_seen;

// All false if the driver fails.
aotp_reach aotp_pointer_reach(aotp_session *session, CuAddress address);
// Each refuses memory that its side cannot use. The driver is not asked about an address in `seen`.
bool aotp_pointer_check_gpu(aotp_session *session, aotp_seen *seen, CuAddress address,
                            const char *name);
bool aotp_pointer_check_host(aotp_session *session, aotp_seen *seen, CuAddress address,
                             const char *name);

#endif
