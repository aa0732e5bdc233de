// A C package as release 0.1.0 took it. Its own names include some that a later API may want.
#include "network.h"
#include "runtime/api.h"

static void apply(aotp_run *run, const char *kernel, aotp_ptr x, aotp_arg result) {
  const aotp_arg args[] = {AOTP_READS(x), AOTP_READS(aotp_weight(run, 0)), result};
  aotp_step(run, kernel);
  aotp_launch(run, aotp_kernel_named(run, kernel), (aotp_launch_shape){{1, 1, 1}, {4, 1, 1}, 0},
              args, AOTP_COUNT(args));
}

void network_steps(aotp_run *run) {
  const aotp_ptr scaled = aotp_buffer(run, 0, 16);
  if (aotp_run_device(run)->architecture < 80 || aotp_alignment(run, scaled) < AOTP_ALIGNMENT)
    aotp_fail(run, AOTP_ERROR_ASSERTION, "%s", "the run is not as promised");
  apply(run, "scale", aotp_input(run, 0), AOTP_WRITES(scaled));
  apply(run, "shift", scaled, AOTP_UPDATES(aotp_weight(run, 1)));
  apply(run, "scale", aotp_weight(run, 1), AOTP_WRITES(aotp_output(run, 0)));
  apply(run, "shift", scaled, AOTP_UPDATES(aotp_input(run, 1)));
}

int network_method(void) {
  aotp_model *model;
  const aotp_status status = aotp_model_load(&aotp_this_program, NULL, &model);
  aotp_model_unload(model);
  return status == AOTP_OK ? (int)network_describe()->input_count : -1;
}
