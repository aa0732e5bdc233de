// Plays the kernels of the tests' module on the fake driver, so that data has a path to follow.
// What the real relayout kernel does is for the GPU tests.
#include "runtime/layout.h"
#include "tests/fake_driver/fake_driver.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { GATE_OPEN, GATE_SHUT, GATE_REACHED };

atomic_int play_gate; // A test shuts it to keep the next run from ending.

static void play_probe(const FakeStep *step) {
  if (atomic_compare_exchange_strong(&play_gate, &(int){GATE_SHUT}, GATE_REACHED))
    while (play_gate != GATE_OPEN)
      usleep(1000);
  const float *x = fake_pointer(step, 0), *bias = fake_pointer(step, 4);
  int16_t *tally = fake_pointer(step, 1);
  float *y = fake_pointer(step, 2);
  int32_t *calls = fake_pointer(step, 3), *count = fake_pointer(step, 5);
  for (int i = 0; i < 24; i++)
    y[i] = x[i] + *bias;
  for (int i = 0; i < 6; i++)
    tally[i] += i;
  *calls = ++*count;
}

static void play_relayout(const aotp_strided_copy *copy) {
  for (uint64_t index = 0; index < copy->count; index++) {
    uint64_t to = copy->to, from = copy->from, rest = index;
    for (uint64_t axis = 0; axis < copy->axis_count; rest /= copy->axes[axis++].size) {
      to += rest % copy->axes[axis].size * copy->axes[axis].to_bytes;
      from += rest % copy->axes[axis].size * copy->axes[axis].from_bytes;
    }
    if ((copy->word_bytes == 16 ? to : to | from) % copy->word_bytes != 0)
      fake_lose_context();
    memcpy((void *)(uintptr_t)to, (void *)(uintptr_t)from, copy->element_bytes);
  }
}

static void play(void *user, const FakeStep *step) {
  (void)user;
  if (strcmp(step->kernel, "probe") == 0)
    play_probe(step);
  else if (strcmp(step->kernel, "relayout") == 0)
    play_relayout(step->args[0]);
}

void play_start(size_t memory_bytes) {
  fake_reset(&(FakeConfig){.device_count = 2, .memory_bytes = memory_bytes});
  fake_hook(play, NULL);
}
