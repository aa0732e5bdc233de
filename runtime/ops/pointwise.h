// Runs an epilogue by itself, on `rows` rows of `chunks` chunks of `lanes` columns.
#ifndef AOTP_POINTWISE_H
#define AOTP_POINTWISE_H

#include "runtime/ops/epilogue.h"

void aotp_pointwise(aotp_run *run, int64_t rows, int64_t chunks, int64_t lanes,
                    const aotp_epilogue *epilogue, size_t kernel);

#endif
