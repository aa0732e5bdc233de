// Preloaded into an example, it plays the kernels of harness.write_package and write_probe on the
// fake driver. An input of 666 makes a kernel fault.
#include "tests/fake_driver/fake_driver.h"

#include <string.h>

static void play_probe(const FakeStep *step) {
  const float *x = fake_pointer(step, 0), *bias = fake_pointer(step, 4);
  float *y = fake_pointer(step, 2);
  int32_t *calls = fake_pointer(step, 3), *count = fake_pointer(step, 5);
  for (int i = 0; i < 24; i++)
    y[i] = x[i] + *bias;
  for (int16_t i = 0, *tally = fake_pointer(step, 1); i < 6; i++)
    tally[i] += i;
  *calls = ++*count;
}

static void play_affine(const FakeStep *step, bool scales) {
  const float *x = fake_pointer(step, 0), *w = fake_pointer(step, 1);
  float *y = fake_pointer(step, 2);
  if (x[0] == 666)
    fake_lose_context();
  for (int i = 0; i < 4; i++)
    y[i] = scales ? x[i] * w[i] : x[i] + w[i];
}

static void play(void *user, const FakeStep *step) {
  (void)user;
  if (strcmp(step->kernel, "probe") == 0)
    play_probe(step);
  else if (strcmp(step->kernel, "scale") == 0 || strcmp(step->kernel, "shift") == 0)
    play_affine(step, strcmp(step->kernel, "scale") == 0);
}

__attribute__((constructor)) static void start(void) {
  fake_hook(play, NULL);
}
