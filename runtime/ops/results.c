#include "runtime/ops/results.h"

#include "runtime/instance.h"

void aotp_result_size(aotp_run *run, int64_t output, int64_t dim, int64_t size) {
  if (!aotp_failed(run))
    run->instance->results[output].shape[dim] = size;
}
