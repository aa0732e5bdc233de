// Says which arm of a three-armed spiral each of 64 points lies on, with three dense layers.
#include "runtime/program.h"

#include <math.h>

enum { POINTS = 64, COORDINATES = 2, HIDDEN = 32, ARMS = 3 };
enum { BUFFER_BYTES = POINTS * HIDDEN * sizeof(float) };

// y = max(x * weight^T + bias, least). The manifest lists each layer's weight, then its bias.
static void dense(aotp_run *run, size_t layer, aotp_ptr x, aotp_ptr y, uint32_t inputs,
                  uint32_t outputs, float least) {
  const aotp_arg args[] = {
      AOTP_READS(x),
      AOTP_READS(aotp_weight(run, 2 * layer)),
      AOTP_READS(aotp_weight(run, 2 * layer + 1)),
      AOTP_WRITES(y),
      AOTP_VALUE(uint32_t, inputs),
      AOTP_VALUE(float, least),
  };
  aotp_launch_shape shape = {.grid = {POINTS, 1, 1}, .block = {outputs, 1, 1}};
  aotp_launch(run, aotp_kernel_named(run, "dense"), shape, args, AOTP_COUNT(args));
}

static void softmax(aotp_run *run, aotp_ptr x, aotp_ptr y, uint32_t columns) {
  const aotp_arg args[] = {AOTP_READS(x), AOTP_WRITES(y), AOTP_VALUE(uint32_t, columns)};
  aotp_launch_shape shape = {.grid = {POINTS, 1, 1}, .block = {columns, 1, 1}};
  aotp_launch(run, aotp_kernel_named(run, "softmax"), shape, args, AOTP_COUNT(args));
}

void spiral_steps(aotp_run *run) {
  aotp_ptr a = aotp_buffer(run, 0, BUFFER_BYTES);
  aotp_ptr b = aotp_buffer(run, BUFFER_BYTES, BUFFER_BYTES);

  aotp_step(run, "fc1, relu");
  dense(run, 0, aotp_input(run, 0), a, COORDINATES, HIDDEN, 0.0F);
  aotp_step(run, "fc2, relu");
  dense(run, 1, a, b, HIDDEN, HIDDEN, 0.0F);
  aotp_step(run, "fc3");
  dense(run, 2, b, a, HIDDEN, ARMS, -INFINITY);
  aotp_step(run, "softmax");
  softmax(run, a, aotp_output(run, 0), ARMS);
}
