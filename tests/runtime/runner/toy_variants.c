// Makes the toy the program behind toy-run. The variable TOY picks a variant of it.
#define _GNU_SOURCE
#include "tests/runtime/toy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The runtime declares it const; here it is filled in before main.
aotp_program chosen __asm__("aotp_this_program");
static aotp_tensor_info input;

// x and y are column-major.
static void transposed_shapes(aotp_shapes *shapes) {
  toy.shapes(shapes);
  shapes->inputs[0].strides[0] = shapes->outputs[0].strides[0] = 1;
  shapes->inputs[0].strides[1] = shapes->outputs[0].strides[1] = shapes->inputs[0].shape[0];
}

static void add_then_double(aotp_run *run) {
  const aotp_ptr x = aotp_input(run, 0);
  toy_add(run, TOY_ADD, x, aotp_weight(run, TOY_DOUBLED), aotp_output(run, 0), aotp_sizes(run)[0]);
  toy_add(run, TOY_ADD, x, x, x, aotp_sizes(run)[0]);
}

static void broadcast_shapes(aotp_shapes *shapes) {
  toy.shapes(shapes);
  shapes->inputs[0].strides[0] = 0;
  shapes->sizes[0] = TOY_WIDTH;
}

// The method `peek`, which has no input: y = total + total, for one row.
static void peek_shapes(aotp_shapes *shapes) {
  shapes->outputs[0].shape[0] = 1;
}

static void peek(aotp_run *run) {
  const aotp_ptr total = aotp_weight(run, TOY_TOTAL);
  aotp_step(run, "a \"peek\"");
  aotp_work(run, AOTP_MATH_HALF, 535e6, 0); // Half of what the fake GPU does in a microsecond.
  toy_add(run, TOY_ADD, total, total, aotp_output(run, 0), TOY_WIDTH);
}

static void add_methods(void) {
  static const aotp_metadata_info metadata[] = {{"version", "3"}};
  static aotp_method_info methods[2];
  methods[0] = (aotp_method_info){"add", toy.signature, toy.shapes, 1, 2048, toy.run};
  methods[1] = (aotp_method_info){"peek", toy.signature, peek_shapes, 0, 0, peek};
  methods[1].signature.input_count = 0;
  chosen.methods = methods;
  chosen.method_count = AOTP_COUNT(methods);
  chosen.metadata = metadata;
  chosen.metadata_count = AOTP_COUNT(metadata);
  chosen.workspace_bytes = chosen.staging_bytes = 2048;
}

// ---- TOY=tunable: y = x + bias, in one of three widths, on a clock that only kernels advance ----

static int64_t played_ns = -1;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
  if (played_ns < 0)
    return __real_clock_gettime(clock, now);
  *now = (struct timespec){played_ns / 1000000000, played_ns % 1000000000};
  return 0;
}

// Two blocks are the fastest for two rows, and one block for any other number.
static void play_timed(void *user, const FakeStep *step) {
  toy_play(user, step);
  const unsigned best = fake_arg(step, 3) == 2 * TOY_WIDTH ? 2 : 1;
  played_ns += step->grid[0] == best ? 8000000 : 10000000 - step->grid[0] * 100000;
}

static void add_in_some_width(aotp_run *run) {
  static const char *const variants[] = {"add/1", "add/2", "add/3"};
  const int64_t count = aotp_sizes(run)[0];
  char work[32];
  snprintf(work, sizeof work, "add %d", (int)count);
  const size_t blocks = 1 + aotp_choose(run, work, variants, AOTP_COUNT(variants), 0);
  const aotp_arg args[] = {AOTP_READS(aotp_input(run, 0)), AOTP_READS(aotp_weight(run, TOY_BIAS)),
                           AOTP_WRITES(aotp_output(run, 0)), AOTP_VALUE(int32_t, count)};
  aotp_launch(run, TOY_ADD, (aotp_launch_shape){{(int64_t)blocks, 1, 1}, {32, 1, 1}, 0}, args,
              AOTP_COUNT(args));
}

// Weights as the toy's, with a bias of zero.
static void write_other_weights(const char *path) {
  ToyWeights other = toy_weights;
  memset(other.bias, 0, sizeof other.bias);
  toy_seal(&other.header, toy.payload_bytes);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(&other, sizeof other, 1, file) != 1 || fclose(file) != 0)
    abort();
}

static void play_unsteadily(void *user, const FakeStep *step) {
  static float drift;
  toy_play(user, step);
  *(float *)fake_pointer(step, 2) += ++drift;
}

__attribute__((constructor)) static void choose(void) {
  const char *variant = getenv("TOY");
  variant = variant ? variant : "";
  chosen = toy;
  toy_build("sm_90");
  fake_hook(strcmp(variant, "unsteady") == 0 ? play_unsteadily : toy_play, NULL);
  const char *other_weights = getenv("TOY_WEIGHTS");
  if (other_weights)
    write_other_weights(other_weights);
  if (strcmp(variant, "methods") == 0) {
    add_methods();
  } else if (strcmp(variant, "tunable") == 0) {
    chosen.run = add_in_some_width;
    played_ns = 0;
    fake_hook(play_timed, NULL);
  } else if (strcmp(variant, "transposed") == 0) {
    input = toy.signature.inputs[0];
    input.written = 1;
    chosen.signature.inputs = &input;
    chosen.shapes = transposed_shapes;
    chosen.run = add_then_double;
  } else if (strcmp(variant, "complex") == 0) {
    input = toy.signature.inputs[0];
    input.dtype = AOTP_COMPLEX128;
    chosen.signature.inputs = chosen.signature.outputs = &input;
  } else if (strcmp(variant, "broadcast") == 0) {
    chosen.shapes = broadcast_shapes;
  }
}
