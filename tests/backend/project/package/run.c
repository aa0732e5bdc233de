// y = x * w + w. The tests package it under several names, and link those together.
#include "runtime/program.h"

static void apply(aotp_run *run, const char *kernel, aotp_ptr x, aotp_ptr y) {
  aotp_arg args[] = {AOTP_READS(x), AOTP_READS(aotp_weight(run, 0)), AOTP_WRITES(y)};
  aotp_launch(run, aotp_kernel_named(run, kernel), (aotp_launch_shape){{1, 1, 1}, {4, 1, 1}, 0},
              args, AOTP_COUNT(args));
}

void aotp_this_run(aotp_run *run) {
  apply(run, "scale", aotp_input(run, 0), aotp_output(run, 0));
  apply(run, "shift", aotp_output(run, 0), aotp_output(run, 0));
}
