#include "runtime/memory.h"

#include "runtime/model.h"

#include <stdatomic.h>

static void ledger_add(aotp_ledger *ledger, aotp_purpose purpose, uint64_t bytes) {
  const uint64_t now = atomic_fetch_add(&ledger->now[purpose], bytes) + bytes;
  uint64_t most = ledger->most[purpose];
  while (most < now && !atomic_compare_exchange_weak(&ledger->most[purpose], &most, now))
    continue;
}

bool aotp_area_allocate(aotp_ledger *ledger, aotp_session *session, aotp_area *area, size_t bytes,
                        aotp_purpose purpose) {
  CuAddress address = 0;
  if (bytes && !AOTP_CU(session, mem_alloc, &address, bytes))
    return false;
  *area = (aotp_area){address, bytes, purpose};
  ledger_add(ledger, purpose, bytes);
  ledger_add(ledger, AOTP_FOR_ANYTHING, bytes);
  return true;
}

bool aotp_area_free(aotp_ledger *ledger, aotp_session *session, aotp_area *area) {
  const bool ok = !area->address || AOTP_CU(session, mem_free, area->address);
  ledger->now[area->purpose] -= area->bytes;
  ledger->now[AOTP_FOR_ANYTHING] -= area->bytes;
  *area = (aotp_area){0};
  return ok;
}

aotp_status aotp_model_memory(aotp_model *model, aotp_memory *memory) {
  if (!model || !model->loaded || !memory)
    return AOTP_ERROR_ARGUMENT;
  aotp_session session = {.gpu = &model->gpu}; // The model's may be in use on another thread.
  size_t free_bytes = 0, total_bytes = 0;
  if (aotp_enter(&session))
    AOTP_CU(&session, mem_info, &free_bytes, &total_bytes);
  const aotp_ledger *ledger = &model->ledger;
  *memory = (aotp_memory){.weights = ledger->now[AOTP_FOR_WEIGHTS],
                          .state = ledger->now[AOTP_FOR_STATE],
                          .workspace = ledger->now[AOTP_FOR_WORKSPACE],
                          .staging = ledger->now[AOTP_FOR_STAGING],
                          .loading = ledger->most[AOTP_FOR_LOADING],
                          .peak = ledger->most[AOTP_FOR_ANYTHING],
                          .gpu_free = free_bytes,
                          .gpu_total = total_bytes};
  return aotp_leave(&session);
}
