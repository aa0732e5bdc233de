#ifndef AOTP_OPS_ACTIVATE_H
#define AOTP_OPS_ACTIVATE_H

#include "runtime/program.h"

// ReLU, or GELU by its tanh formula, on a row-major tensor.
void aotp_activate(aotp_run *run, size_t kernel, const aotp_view *values, int64_t gelu);

#endif
