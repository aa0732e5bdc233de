// cuBLASLt is column-major, so it is given the transpose: out' = b' a'.
#include "runtime/ops/vendor_matmul.h"

#ifdef AOTP_USE_CUBLAS
#include <cublasLt.h>
#include <string.h>

#define MAX_SCRATCH_BYTES (16 << 20)

typedef struct {
  int64_t rows, columns, leading, batch_stride;
  cudaDataType_t type;
  cublasOperation_t operation;
} Matrix;

enum { LEFT, RIGHT, ADDEND, RESULT, MATRICES };

// All that a call needs besides its pointers.
typedef struct {
  Matrix matrices[MATRICES];
  int32_t batches;
  cublasLtEpilogue_t epilogue;
  float alpha, beta;
  cublasLtMatmulAlgo_t algorithm;
  size_t scratch_bytes;
} Plan;

typedef struct {
  cublasLtMatmulDescOpaque_t matmul;
  cublasLtMatrixLayoutOpaque_t layouts[MATRICES];
} Descriptors;

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const cublasStatus_t tried = (call);                                                           \
    if (tried != CUBLAS_STATUS_SUCCESS)                                                            \
      return tried;                                                                                \
  } while (0)
#define SET(setter, object, attribute, value)                                                      \
  TRY(setter(object, attribute, &(value), sizeof(value)))

static bool succeeded(aotp_run *run, cublasStatus_t status, const char *call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    aotp_fail(run,
              status == CUBLAS_STATUS_ALLOC_FAILED ? AOTP_ERROR_OUT_OF_MEMORY : AOTP_ERROR_DRIVER,
              "%s failed with %s; configure without AOTP_USE_CUBLAS to use the built-in kernels",
              call, cublasLtGetStatusName(status));
  return status == CUBLAS_STATUS_SUCCESS;
}

static void release_handle(void *handle) {
  cublasLtDestroy(handle);
}

static cublasLtHandle_t handle_of(aotp_run *run) {
  aotp_attachment *attached = aotp_attached(run, AOTP_ATTACH_CUBLAS);
  cublasLtHandle_t handle = NULL;
  if (!attached->data && succeeded(run, cublasLtCreate(&handle), "cublasLtCreate"))
    *attached = (aotp_attachment){handle, release_handle};
  return attached->data;
}

// The transpose of a `rows` x `columns` operand. False unless it is dense along one of them.
static bool transpose_of(Matrix *matrix, aotp_strides strides, int64_t rows, int64_t columns,
                         cudaDataType_t type) {
  const bool dense_rows =
      (strides.column == 1 || columns == 1) && (rows == 1 || strides.row >= columns);
  if (dense_rows)
    *matrix =
        (Matrix){columns, rows, rows > 1 ? strides.row : columns, strides.batch, type, CUBLAS_OP_N};
  else
    *matrix = (Matrix){rows,          columns, columns > 1 ? strides.column : rows,
                       strides.batch, type,    CUBLAS_OP_T};
  return dense_rows || ((strides.row == 1 || rows == 1) && matrix->leading >= rows);
}

static bool plan_bias(aotp_run *run, Plan *plan, const aotp_gemm_job *job) {
  const aotp_gemm_params *p = &job->params;
  Matrix *addend = &plan->matrices[ADDEND];
  *addend = plan->matrices[RESULT];
  plan->epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  if (!job->bias)
    return true;
  if (p->beta == 1 && p->bias.batch == 0 && p->bias.row == 0 && p->bias.column == 1 &&
      job->bias != job->out && aotp_alignment(run, job->bias) >= 16) {
    plan->epilogue = CUBLASLT_EPILOGUE_BIAS;
    return true;
  }
  plan->beta = p->beta;
  return transpose_of(addend, p->bias, p->rows, p->columns, addend->type) &&
         addend->operation == CUBLAS_OP_N;
}

static bool plan_matrices(aotp_run *run, Plan *plan, const aotp_gemm_job *job) {
  const aotp_gemm_params *p = &job->params;
  const cudaDataType_t type = p->dtype == AOTP_FLOAT32   ? CUDA_R_32F
                              : p->dtype == AOTP_FLOAT16 ? CUDA_R_16F
                                                         : CUDA_R_16BF;
  Matrix *m = plan->matrices;
  plan->batches = (int32_t)p->batches.value;
  plan->alpha = p->alpha;
  return p->depth > 0 && transpose_of(&m[LEFT], p->b, p->depth, p->columns, type) &&
         transpose_of(&m[RIGHT], p->a, p->rows, p->depth, type) &&
         transpose_of(&m[RESULT], p->out, p->rows, p->columns,
                      p->flags & AOTP_GEMM_OUT_FLOAT ? CUDA_R_32F : type) &&
         m[RESULT].operation == CUBLAS_OP_N && plan_bias(run, plan, job);
}

static cublasStatus_t describe(Descriptors *d, const Plan *plan) {
  const Matrix *m = plan->matrices;
  TRY(cublasLtMatmulDescInit(&d->matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  SET(cublasLtMatmulDescSetAttribute, &d->matmul, CUBLASLT_MATMUL_DESC_TRANSA, m[LEFT].operation);
  SET(cublasLtMatmulDescSetAttribute, &d->matmul, CUBLASLT_MATMUL_DESC_TRANSB, m[RIGHT].operation);
  SET(cublasLtMatmulDescSetAttribute, &d->matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, plan->epilogue);
  for (int i = 0; i < MATRICES; i++) {
    cublasLtMatrixLayout_t layout = &d->layouts[i];
    TRY(cublasLtMatrixLayoutInit(layout, m[i].type, (uint64_t)m[i].rows, (uint64_t)m[i].columns,
                                 m[i].leading));
    SET(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
        plan->batches);
    SET(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        m[i].batch_stride);
  }
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t prefer(aotp_run *run, cublasLtMatmulPreference_t preference, const Plan *plan,
                             const aotp_gemm_job *job) {
  static const cublasLtMatmulPreferenceAttributes_t attributes[MATRICES] = {
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
  const aotp_ptr pointers[MATRICES] = {job->b, job->a, plan->beta != 0 ? job->bias : job->out,
                                       job->out};
  const uint64_t scratch_bytes = MAX_SCRATCH_BYTES;
  // The other ways of splitting the depth round each part, or add the parts in any order.
  const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  TRY(cublasLtMatmulPreferenceInit(preference));
  SET(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
      scratch_bytes);
  SET(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      reductions);
  for (int i = 0; i < MATRICES; i++) {
    const uint32_t alignment = aotp_alignment(run, pointers[i]);
    SET(cublasLtMatmulPreferenceSetAttribute, preference, attributes[i], alignment);
  }
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t plan_algorithm(aotp_run *run, Plan *plan, const aotp_gemm_job *job) {
  Descriptors d;
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulHeuristicResult_t best;
  int found = 0;
  TRY(describe(&d, plan));
  TRY(prefer(run, &preference, plan, job));
  TRY(cublasLtMatmulAlgoGetHeuristic(handle_of(run), &d.matmul, &d.layouts[LEFT], &d.layouts[RIGHT],
                                     &d.layouts[ADDEND], &d.layouts[RESULT], &preference, 1, &best,
                                     &found));
  if (!found)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  plan->algorithm = best.algo;
  plan->scratch_bytes = best.workspaceSize;
  return CUBLAS_STATUS_SUCCESS;
}

enum { ARG_PLAN, ARG_OUT, ARG_A, ARG_B, ARG_BIAS, ARG_SCRATCH };

static void *pointer_at(void *const *args, int index) {
  void *pointer;
  memcpy(&pointer, args[index], sizeof pointer);
  return pointer;
}

static cublasStatus_t multiply(cublasLtHandle_t handle, void *const *args, cudaStream_t stream) {
  Plan plan;
  Descriptors d;
  memcpy(&plan, args[ARG_PLAN], sizeof plan);
  void *out = pointer_at(args, ARG_OUT), *bias = pointer_at(args, ARG_BIAS);
  TRY(describe(&d, &plan));
  if (plan.epilogue == CUBLASLT_EPILOGUE_BIAS)
    SET(cublasLtMatmulDescSetAttribute, &d.matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return cublasLtMatmul(handle, &d.matmul, &plan.alpha, pointer_at(args, ARG_B), &d.layouts[LEFT],
                        pointer_at(args, ARG_A), &d.layouts[RIGHT], &plan.beta,
                        plan.beta != 0 ? bias : out, &d.layouts[ADDEND], out, &d.layouts[RESULT],
                        &plan.algorithm, pointer_at(args, ARG_SCRATCH), plan.scratch_bytes, stream);
}

static void issue(aotp_run *run, void *const *args, void *stream) {
  succeeded(run, multiply(handle_of(run), args, stream), "cublasLtMatmul");
}

bool aotp_vendor_matmul(aotp_run *run, const aotp_gemm_job *job) {
  Plan plan;
  memset(&plan, 0, sizeof plan);
  if (!plan_matrices(run, &plan, job))
    return false;
  if (!handle_of(run))
    return true;
  const cublasStatus_t status = plan_algorithm(run, &plan, job);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED)
    return false;
  if (!succeeded(run, status, "cublasLtMatmulAlgoGetHeuristic"))
    return true;
  const aotp_ptr scratch = plan.scratch_bytes ? aotp_scratch(run, (int64_t)plan.scratch_bytes) : 0;
  const aotp_arg args[] = {AOTP_STRUCT(plan),  AOTP_WRITES(job->out), AOTP_READS(job->a),
                           AOTP_READS(job->b), AOTP_READS(job->bias), AOTP_UPDATES(scratch)};
  aotp_call(run, "cublasLtMatmul", issue, args, AOTP_COUNT(args));
  return true;
}
#endif
