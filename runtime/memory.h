// Allocates all the GPU memory of a model and of its instances, and counts it by its use.
#ifndef AOTP_MEMORY_H
#define AOTP_MEMORY_H

#include "runtime/gpu.h"

typedef enum {
  AOTP_FOR_WEIGHTS,
  AOTP_FOR_STATE,
  AOTP_FOR_WORKSPACE,
  AOTP_FOR_STAGING,
  AOTP_FOR_LOADING,
  AOTP_FOR_ANYTHING, // Their sum.
} aotp_purpose;

typedef struct {
  _Atomic uint64_t now[AOTP_FOR_ANYTHING + 1], most[AOTP_FOR_ANYTHING + 1];
} aotp_ledger;

typedef struct {
  CuAddress address;
  size_t bytes;
  aotp_purpose purpose;
} aotp_area;

// `area` is empty, and stays so for no bytes.
bool aotp_area_allocate(aotp_ledger *ledger, aotp_session *session, aotp_area *area, size_t bytes,
                        aotp_purpose purpose);
// Waits for the work that may still use the memory. The area is empty then, even on failure.
bool aotp_area_free(aotp_ledger *ledger, aotp_session *session, aotp_area *area);

#endif
