// Launches the GEMM kernels of sm_90a.
#ifndef AOTP_HOPPER_GEMM_H
#define AOTP_HOPPER_GEMM_H

#include "runtime/ops/gemm.h"
#include "runtime/ops/hopper_tiles.h"

// Whether they can fetch the job's operands and write its output, which must have been planned.
bool aotp_hopper_takes(const aotp_run *run, const aotp_gemm_job *job, aotp_hopper_tile tile);
void aotp_hopper_launch(aotp_run *run, const aotp_gemm_job *job, size_t kernel,
                        aotp_hopper_tile tile);

#endif
