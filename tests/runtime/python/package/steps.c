// y = x + bias; tally[i] += i; calls = ++count.
#include "runtime/program.h"

void probe_steps(aotp_run *run) {
  aotp_arg args[] = {AOTP_READS(aotp_input(run, 0)),   AOTP_UPDATES(aotp_input(run, 1)),
                     AOTP_WRITES(aotp_output(run, 0)), AOTP_WRITES(aotp_output(run, 1)),
                     AOTP_READS(aotp_weight(run, 0)),  AOTP_UPDATES(aotp_weight(run, 1))};
  aotp_launch(run, aotp_kernel_named(run, "probe"), (aotp_launch_shape){{1, 1, 1}, {24, 1, 1}, 0},
              args, AOTP_COUNT(args));
}
