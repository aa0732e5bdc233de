#ifndef AOTP_OPS_FAILURES_H
#define AOTP_OPS_FAILURES_H

#include "runtime/program.h"

// Sets the int64 `any` to whether an element of the int32 `info` is not 0.
void aotp_failures(aotp_run *run, size_t kernel, const aotp_view *any, const aotp_view *info);

#endif
