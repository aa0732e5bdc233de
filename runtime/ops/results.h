// Tells the caller the real size of an output whose shape depends on data.
#ifndef AOTP_OPS_RESULTS_H
#define AOTP_OPS_RESULTS_H

#include "runtime/program.h"

void aotp_result_size(aotp_run *run, int64_t output, int64_t dim, int64_t size);

#endif
