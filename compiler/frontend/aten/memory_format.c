// The memory format in which ATen returns a convolution on a GPU. The wrapper does not state it,
// and the kernels that follow assume it.
#include "compiler/frontend/aten/lower.h"

// PyTorch decided on the sizes of an example. Any in which no dynamic size is 0 or 1 decides alike.
#define EXAMPLE_SIZE 4099

typedef struct {
  int rank;
  double shape[AOTP_MAX_RANK], strides[AOTP_MAX_RANK]; // Products of these cannot overflow.
} Example;

static Sym example_of_variable(void *user, Sym variable) {
  if (variable->definition)
    return sym_substitute(user, variable->definition, example_of_variable, user);
  int64_t size = EXAMPLE_SIZE < variable->max ? EXAMPLE_SIZE : variable->max;
  return sym_int(user, size > variable->min ? size : variable->min);
}

static Example example_of(Syms *syms, const Tensor *tensor) {
  Example example = {.rank = tensor->rank};
  for (int d = 0; d < tensor->rank; d++) {
    example.shape[d] =
        (double)sym_substitute(syms, tensor->shape[d], example_of_variable, syms)->value;
    example.strides[d] =
        (double)sym_substitute(syms, tensor->strides[d], example_of_variable, syms)->value;
  }
  return example;
}

// ATen runs a convolution over one axis as one over an image of height 1.
static Example with_height(Example line) {
  if (line.rank != 3)
    return line;
  return (Example){
      4,
      {line.shape[0], line.shape[1], 1, line.shape[2]},
      {line.strides[0], line.strides[1], line.shape[2] * line.strides[2], line.strides[2]}};
}

// The strides must grow from the channels through the axes, innermost first, to the images. Where
// sizes of 1 leave that no different from row-major, it is row-major.
static bool suggests_channels_last(Example t) {
  if (t.strides[1] == 0)
    return false;
  double covered = 0;
  for (int i = 0; i < t.rank; i++) {
    int dim = i == 0 ? 1 : i == t.rank - 1 ? 0 : t.rank - i;
    if (t.strides[dim] < covered || (dim == 0 && covered == t.strides[1]))
      return false;
    covered = t.strides[dim] * t.shape[dim];
  }
  return true;
}

bool convolution_is_channels_last(Syms *syms, const Tensor *input, const Tensor *weight) {
  if (input->dtype == AOTP_FLOAT64)
    return false;
  for (int d = 0; d < input->rank; d++)
    if (sym_is(input->shape[d], 0))
      return false;
  // An input of one axis is made row-major first, unless it counts as that already.
  bool input_counts = input->rank > 3 || tensor_is_dense_in(syms, input, NULL);
  return (input_counts && suggests_channels_last(with_height(example_of(syms, input)))) ||
         suggests_channels_last(with_height(example_of(syms, weight)));
}

bool tensor_suggests_channels_last(Syms *syms, const Tensor *tensor) {
  return suggests_channels_last(example_of(syms, tensor));
}
