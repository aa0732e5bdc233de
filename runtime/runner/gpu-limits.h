// The most arithmetic and memory traffic that a GPU can do, at its highest clocks.
#ifndef AOTP_RUNNER_GPU_LIMITS_H
#define AOTP_RUNNER_GPU_LIMITS_H

#include "host-tensor.h"

// Each is for one microsecond, and 0 where it is not known.
double operations_limit(const aotp_gpu_info *gpu, aotp_math math);
double bytes_limit(const aotp_gpu_info *gpu);
// Such as "tf32".
const char *math_text(aotp_math math);

#endif
