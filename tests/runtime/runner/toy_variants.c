// Makes the toy the program behind toy-run. The variable TOY picks a variant of it.
#include "tests/runtime/toy.h"

#include <stdlib.h>
#include <string.h>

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
  if (strcmp(variant, "transposed") == 0) {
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
