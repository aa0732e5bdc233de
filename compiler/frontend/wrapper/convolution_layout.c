// Before PyTorch 2.13, a wrapper does not state the strides of a convolution's result. We give
// those of cuDNN, but an export with cuDNN turned off expects row-major ones. The kernel that reads
// a result tells which: it takes the same channel from a bias, or from a tensor of stated strides.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/wrapper/triton_index.h"

#define SAMPLES 64

typedef struct {
  const char *name;
  int64_t stride, channels; // Element i is in channel i / stride % channels.
} Channels;

static Channels channels_of(Syms *syms, const char *name, const Tensor *tensor) {
  return (Channels){name, sym_estimate(syms, tensor->strides[1]),
                    sym_estimate(syms, tensor->shape[1])};
}

static bool same_channels(const TritonKernel *kernel, Channels a, Channels b) {
  bool same = a.stride > 0 && b.stride > 0 && a.channels > 0 && a.channels == b.channels;
  for (uint64_t sample = 0; same && sample < SAMPLES; sample++) {
    int64_t x, y;
    same = triton_index(kernel, a.name, sample, &x) && triton_index(kernel, b.name, sample, &y) &&
           x / a.stride % a.channels == y / b.stride % b.channels;
  }
  return same;
}

// The result that the operand reads, perhaps to write in its place; or NULL.
static const Tensor *result_read(const Operand *operand) {
  const Tensor *tensor = operand->kind == OPERAND_TENSOR ? operand->tensor : NULL;
  if (!tensor || !(operand->access & ACCESS_READ) || !sym_is(tensor->offset_bytes, 0))
    return NULL;
  const Buffer *buffer = tensor->buffer;
  buffer = buffer->reuses && !buffer->touched && !buffer->merged ? buffer->reuses : buffer;
  return buffer->has_assumed_layout ? buffer->made_as : NULL;
}

// One that takes the place of a result may have inherited its strides. The stride is 0 for those.
static Channels witness_of(Syms *syms, const char *name, const Operand *operand,
                           const Tensor *result) {
  const Tensor *tensor = operand->kind == OPERAND_TENSOR ? operand->tensor : NULL;
  for (const Buffer *buffer = tensor ? tensor->buffer : NULL; buffer; buffer = buffer->reuses)
    if (buffer->has_assumed_layout && tensor->strides[1] == buffer->made_as->strides[1])
      return (Channels){0};
  if (tensor && tensor_elements(syms, tensor) == result->shape[1])
    return (Channels){name, 1, sym_estimate(syms, result->shape[1])};
  return tensor && tensor->rank == result->rank && tensor->shape[0] == result->shape[0]
             ? channels_of(syms, name, tensor)
             : (Channels){0};
}

static void result_judge(Interpreter *in, const TritonKernel *kernel, const KernelArg *args,
                         const Operand *operands, size_t count, size_t reader) {
  const Tensor *result = result_read(&operands[reader]);
  Tensor rows = *result;
  tensor_set_dense(in->syms, &rows, NULL);
  for (size_t i = 0; i < count; i++) {
    const Channels witness = witness_of(in->syms, args[i].name, &operands[i], result);
    const bool as_ours =
        same_channels(kernel, channels_of(in->syms, args[reader].name, result), witness);
    const bool as_rows =
        same_channels(kernel, channels_of(in->syms, args[reader].name, &rows), witness);
    in->expects_cudnn |= as_ours && !as_rows;
    if (as_rows && !as_ours && !in->expects_rows_at)
      in->expects_rows_at = in->launch_at;
  }
}

void convolution_layout_observe(Interpreter *in, Bytes source, const KernelArg *args,
                                const Operand *operands, size_t count) {
  Arena scratch = {0};
  for (size_t reader = 0; reader < count && !in->expects_cudnn; reader++) {
    if (!result_read(&operands[reader]))
      continue;
    TritonKernel kernel = {arena_copy(&scratch, source.data, source.size), {.arena = &scratch}};
    for (size_t i = 0; i < count; i++)
      if (args[i].type && !operands[i].scalar->is_float)
        table_put(&kernel.numbers, args[i].name,
                  arena_copy(&scratch, &(int64_t){sym_estimate(in->syms, operands[i].scalar)},
                             sizeof(int64_t)));
    result_judge(in, &kernel, args, operands, count, reader);
    arena_release(&scratch);
  }
}

// cuDNN is on or off for a whole export, so one kernel that expects its layout settles the matter.
bool convolution_layout_check(Interpreter *in) {
  return in->expects_cudnn || !in->expects_rows_at ||
         fail(in, in->expects_rows_at,
              "this kernel expects a convolution's result in the layout of an export with cuDNN "
              "disabled, which the wrapper does not state; export with "
              "torch.backends.cudnn.enabled = True, or with PyTorch 2.13 or later");
}
