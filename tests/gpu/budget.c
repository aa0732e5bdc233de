// Runs each method from the host at growing sizes, up to its bounds, and compares the GPU memory
// that this takes with the prediction: never more, and within 5% at the end.
#include "tests/gpu/harness.h"

#include <inttypes.h>

static uint64_t total(aotp_memory memory) {
  return memory.weights + memory.state + memory.workspace + memory.staging;
}

int main(void) {
  harness_start();
  const aotp_memory most = model_budget();
  aotp_memory now = {0};
  for (int percent = 10; percent <= 100; percent += 15)
    for (size_t i = 0; model_method_name(i); i++) {
      HostRun run = host_run_make(model_method_name(i), percent);
      host_run(instance, &run);
      host_run_free(&run);
      OK(model_memory(model, &now));
      require(total(now) <= total(most) && now.peak <= most.peak, "no more than was predicted");
    }
  printf("gpu_bytes=%" PRIu64 " predicted_bytes=%" PRIu64 " peak_bytes=%" PRIu64
         " predicted_peak_bytes=%" PRIu64 "\n",
         total(now), total(most), now.peak, most.peak);
  require(total(now) >= total(most) - total(most) / 20, "within 5% of the prediction");
  harness_stop();
  return 0;
}
