// cuDNN takes forward convolutions whose input and weight are dense in one memory format. An output
// in the other format goes through scratch memory.
#include "runtime/ops/vendor_convolution.h"

#ifdef AOTP_USE_CUDNN
#include <cudnn.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANK (2 + AOTP_SPATIAL_AXES)
#define MAX_WORK_BYTES (256 << 20)
#define MAX_CHOICES 512

typedef struct {
  int shape[MAX_RANK], strides[MAX_RANK];
} Layout;

// STAGED is the output in the format of the input.
enum { INPUT, OUT, STAGED, BIAS, TENSORS };

// All that a call needs besides its pointers. One axis counts as two, the first of size 1.
typedef struct {
  size_t work_bytes, staged_bytes; // Scratch memory holds the staged output, then the work.
  Layout tensors[TENSORS], weight;
  int rank, groups;
  int stride[AOTP_SPATIAL_AXES], padding[AOTP_SPATIAL_AXES], dilation[AOTP_SPATIAL_AXES];
  cudnnDataType_t type;
  cudnnTensorFormat_t format;
  cudnnConvolutionFwdAlgo_t algorithm;
} Plan;

// cuDNN takes most of a millisecond to choose an algorithm, and a model that reads values back from
// the GPU is recorded anew in each run.
typedef struct {
  Plan asked, chosen;
  cudnnStatus_t status;
} Choice;

// The descriptors are set anew for each call.
typedef struct {
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t tensors[TENSORS];
  cudnnFilterDescriptor_t weight;
  cudnnConvolutionDescriptor_t convolution;
  Choice choices[MAX_CHOICES]; // The latest.
  size_t choice_count;
} Library;

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const cudnnStatus_t tried = (call);                                                            \
    if (tried != CUDNN_STATUS_SUCCESS)                                                             \
      return tried;                                                                                \
  } while (0)

static bool succeeded(aotp_run *run, cudnnStatus_t status, const char *call) {
  if (status != CUDNN_STATUS_SUCCESS)
    aotp_fail(run, AOTP_ERROR_DRIVER,
              "%s failed with %s; configure without AOTP_USE_CUDNN to use the built-in kernels",
              call, cudnnGetErrorString(status));
  return status == CUDNN_STATUS_SUCCESS;
}

static void library_destroy(void *data) {
  Library *library = data;
  if (!library)
    return;
  for (int i = 0; i < TENSORS; i++)
    cudnnDestroyTensorDescriptor(library->tensors[i]);
  cudnnDestroyFilterDescriptor(library->weight);
  cudnnDestroyConvolutionDescriptor(library->convolution);
  if (library->handle)
    cudnnDestroy(library->handle);
  free(library);
}

static cudnnStatus_t library_create(Library *library) {
  if (!library)
    return CUDNN_STATUS_ALLOC_FAILED;
  TRY(cudnnCreate(&library->handle));
  for (int i = 0; i < TENSORS; i++)
    TRY(cudnnCreateTensorDescriptor(&library->tensors[i]));
  TRY(cudnnCreateFilterDescriptor(&library->weight));
  return cudnnCreateConvolutionDescriptor(&library->convolution);
}

static Library *library_of(aotp_run *run) {
  aotp_attachment *attached = aotp_attached(run, AOTP_ATTACH_CUDNN);
  if (attached->data)
    return attached->data;
  Library *library = calloc(1, sizeof *library);
  if (succeeded(run, library_create(library), "cudnnCreate"))
    *attached = (aotp_attachment){library, library_destroy};
  else
    library_destroy(library);
  return attached->data;
}

// Merges the dimensions `merged` and the next, if `merged` is not negative.
static bool layout_of(Layout *layout, const aotp_view *view, int merged, int rank) {
  int64_t elements = 1;
  for (int dim = 0; dim < view->rank; dim++)
    elements *= view->shape[dim];
  if (elements > INT32_MAX || aotp_span_of(view, 0) > INT32_MAX)
    return false;
  const int own_rank = view->rank - (merged >= 0);
  layout->shape[2] = 1;
  for (int dim = 0; dim < own_rank; dim++) {
    const int from = dim + (merged >= 0 && dim >= merged),
              to = dim < 2 ? dim : dim + rank - own_rank;
    int64_t size = view->shape[from], stride = aotp_stride_of(view, from);
    if (dim == merged && view->shape[dim] > 1) {
      if (size > 1 && view->strides[dim] != size * stride)
        return false;
      stride = size > 1 ? stride : view->strides[dim];
      size *= view->shape[dim];
    }
    layout->shape[to] = (int)size;
    layout->strides[to] = (int)stride;
  }
  return true;
}

static Layout dense_layout(Layout layout, int rank, cudnnTensorFormat_t format) {
  int stride = format == CUDNN_TENSOR_NHWC ? layout.shape[1] : 1;
  for (int dim = rank - 1; dim >= 2; dim--) {
    layout.strides[dim] = stride;
    stride *= layout.shape[dim];
  }
  layout.strides[1] = format == CUDNN_TENSOR_NHWC ? 1 : stride;
  layout.strides[0] = format == CUDNN_TENSOR_NHWC ? stride : stride * layout.shape[1];
  return layout;
}

static bool is_dense(const Layout *layout, int rank, cudnnTensorFormat_t format) {
  const Layout dense = dense_layout(*layout, rank, format);
  for (int dim = 0; dim < rank; dim++)
    if (layout->shape[dim] > 1 && layout->strides[dim] != dense.strides[dim])
      return false;
  return true;
}

static bool plan_layouts(Plan *plan, const aotp_convolution_args *c) {
  Layout *t = plan->tensors;
  const int rank = plan->rank;
  if (!layout_of(&t[INPUT], c->input, 1, rank) || !layout_of(&t[OUT], c->out, -1, rank) ||
      !layout_of(&plan->weight, c->weight, 0, rank))
    return false;
  plan->format =
      is_dense(&t[INPUT], rank, CUDNN_TENSOR_NHWC) ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  if (!is_dense(&t[INPUT], rank, plan->format) || !is_dense(&plan->weight, rank, plan->format))
    return false;
  t[INPUT] = dense_layout(t[INPUT], rank, plan->format);
  t[STAGED] = dense_layout(t[OUT], rank, plan->format);
  if (is_dense(&t[OUT], rank, plan->format)) {
    t[OUT] = t[STAGED];
  } else {
    const size_t bytes = (size_t)aotp_span_of(c->out, 0) * (c->out->dtype == AOTP_FLOAT32 ? 4 : 2);
    plan->staged_bytes = (bytes + 255) / 256 * 256;
    t[OUT] = dense_layout(
        t[OUT], rank, plan->format == CUDNN_TENSOR_NHWC ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC);
  }
  for (int dim = 0; dim < rank; dim++)
    t[BIAS].shape[dim] = dim == 1 ? t[OUT].shape[1] : 1;
  t[BIAS] = dense_layout(t[BIAS], rank, CUDNN_TENSOR_NCHW);
  return !c->bias || aotp_stride_of(c->bias, 0) == (c->bias->shape[0] > 1);
}

static void plan_geometry(Plan *plan, const aotp_convolution_args *c) {
  const int axes = c->out->rank - 2, added = axes == 1;
  plan->rank = c->out->rank + added;
  plan->groups = (int)c->weight->shape[0];
  plan->type = c->out->dtype == AOTP_FLOAT32   ? CUDNN_DATA_FLOAT
               : c->out->dtype == AOTP_FLOAT16 ? CUDNN_DATA_HALF
                                               : CUDNN_DATA_BFLOAT16;
  plan->stride[0] = plan->dilation[0] = 1;
  for (int axis = 0; axis < axes; axis++) {
    plan->stride[added + axis] = (int)c->stride[axis];
    plan->padding[added + axis] = (int)c->padding[axis];
    plan->dilation[added + axis] = (int)c->dilation[axis];
  }
}

static cudnnStatus_t describe(const Library *library, const Plan *plan) {
  for (int i = 0; i < TENSORS; i++)
    TRY(cudnnSetTensorNdDescriptor(library->tensors[i], plan->type, plan->rank,
                                   plan->tensors[i].shape, plan->tensors[i].strides));
  TRY(cudnnSetFilterNdDescriptor(library->weight, plan->type, plan->format, plan->rank,
                                 plan->weight.shape));
  TRY(cudnnSetConvolutionNdDescriptor(library->convolution, plan->rank - 2, plan->padding,
                                      plan->stride, plan->dilation, CUDNN_CROSS_CORRELATION,
                                      CUDNN_DATA_FLOAT));
  TRY(cudnnSetConvolutionGroupCount(library->convolution, plan->groups));
#ifdef AOTP_NO_TF32
  if (plan->type == CUDNN_DATA_FLOAT)
    return cudnnSetConvolutionMathType(library->convolution, CUDNN_FMA_MATH);
#endif
  // Like PyTorch, let float32 be rounded to TF32 and no further.
  return cudnnSetConvolutionMathType(library->convolution, plan->type == CUDNN_DATA_FLOAT
                                                               ? CUDNN_DEFAULT_MATH
                                                               : CUDNN_TENSOR_OP_MATH);
}

// The first of cuDNN's suggestions that gives the same bits on every run.
static cudnnStatus_t plan_algorithm(const Library *l, Plan *plan) {
  cudnnConvolutionFwdAlgoPerf_t ranked[2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
  int count = 0;
  TRY(describe(l, plan));
  TRY(cudnnGetConvolutionForwardAlgorithm_v7(l->handle, l->tensors[INPUT], l->weight,
                                             l->convolution, l->tensors[STAGED],
                                             (int)AOTP_COUNT(ranked), &count, ranked));
  for (int i = 0; i < count; i++) {
    plan->algorithm = ranked[i].algo;
    if (ranked[i].status == CUDNN_STATUS_SUCCESS && ranked[i].determinism == CUDNN_DETERMINISTIC &&
        cudnnGetConvolutionForwardWorkspaceSize(l->handle, l->tensors[INPUT], l->weight,
                                                l->convolution, l->tensors[STAGED], plan->algorithm,
                                                &plan->work_bytes) == CUDNN_STATUS_SUCCESS &&
        plan->work_bytes <= MAX_WORK_BYTES)
      return CUDNN_STATUS_SUCCESS;
  }
  return CUDNN_STATUS_NOT_SUPPORTED;
}

static cudnnStatus_t plan_recall(Library *library, Plan *plan) {
  for (size_t i = 0; i < library->choice_count && i < MAX_CHOICES; i++) {
    const Choice *choice = &library->choices[i];
    if (memcmp(&choice->asked, plan, sizeof *plan) == 0) {
      memcpy(plan, &choice->chosen, sizeof *plan);
      return choice->status;
    }
  }
  Choice choice;
  memcpy(&choice.asked, plan, sizeof *plan);
  choice.status = plan_algorithm(library, plan);
  memcpy(&choice.chosen, plan, sizeof *plan);
  if (choice.status == CUDNN_STATUS_SUCCESS ||
      CUDNN_STATUS_CATEGORY(choice.status) == CUDNN_STATUS_NOT_SUPPORTED)
    memcpy(&library->choices[library->choice_count++ % MAX_CHOICES], &choice, sizeof choice);
  return choice.status;
}

enum { ARG_PLAN, ARG_OUT, ARG_INPUT, ARG_WEIGHT, ARG_BIAS, ARG_SCRATCH };

static char *pointer_at(void *const *args, int index) {
  char *pointer;
  memcpy(&pointer, args[index], sizeof pointer);
  return pointer;
}

static cudnnStatus_t convolve(const Library *l, void *const *args, cudaStream_t stream) {
  const float one = 1, zero = 0;
  Plan plan;
  memcpy(&plan, args[ARG_PLAN], sizeof plan);
  char *out = pointer_at(args, ARG_OUT), *bias = pointer_at(args, ARG_BIAS);
  char *scratch = pointer_at(args, ARG_SCRATCH), *staged = plan.staged_bytes ? scratch : out;
  TRY(describe(l, &plan));
  TRY(cudnnSetStream(l->handle, stream));
  TRY(cudnnConvolutionForward(l->handle, &one, l->tensors[INPUT], pointer_at(args, ARG_INPUT),
                              l->weight, pointer_at(args, ARG_WEIGHT), l->convolution,
                              plan.algorithm, plan.work_bytes ? scratch + plan.staged_bytes : NULL,
                              plan.work_bytes, &zero, l->tensors[STAGED], staged));
  if (plan.staged_bytes)
    TRY(cudnnTransformTensor(l->handle, &one, l->tensors[STAGED], staged, &zero, l->tensors[OUT],
                             out));
  if (bias)
    TRY(cudnnAddTensor(l->handle, &one, l->tensors[BIAS], bias, &one, l->tensors[OUT], out));
  return CUDNN_STATUS_SUCCESS;
}

static void issue(aotp_run *run, void *const *args, void *stream) {
  succeeded(run, convolve(library_of(run), args, stream), "cudnnConvolutionForward");
}

bool aotp_vendor_convolution(aotp_run *run, const aotp_convolution_args *c) {
  Plan plan;
  memset(&plan, 0, sizeof plan);
  plan_geometry(&plan, c);
  if (c->transposed || aotp_alignment(run, c->input->data) < 16 ||
      aotp_alignment(run, c->weight->data) < 16 || !plan_layouts(&plan, c))
    return false;
  Library *library = library_of(run);
  if (!library)
    return true;
  const cudnnStatus_t status = plan_recall(library, &plan);
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED)
    return false;
  if (!succeeded(run, status, "cudnnGetConvolutionForwardAlgorithm_v7"))
    return true;
  const size_t scratch_bytes = plan.staged_bytes + plan.work_bytes;
  const aotp_ptr scratch = scratch_bytes ? aotp_scratch(run, (int64_t)scratch_bytes) : 0;
  const aotp_arg args[] = {AOTP_STRUCT(plan),
                           AOTP_WRITES(c->out->data),
                           AOTP_READS(c->input->data),
                           AOTP_READS(c->weight->data),
                           AOTP_READS(c->bias ? c->bias->data : 0),
                           AOTP_UPDATES(scratch)};
  aotp_call(run, "cudnnConvolutionForward", issue, args, AOTP_COUNT(args));
  return true;
}
#endif
