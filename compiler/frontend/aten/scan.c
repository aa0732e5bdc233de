// Running totals. Inductor writes most itself; it leaves those of a few long rows to ATen.
#include "runtime/ops/scan.h"
#include "compiler/frontend/aten/elementwise.h"
#include "runtime/dtype.h"

// (self, dim), computed in `dtype`.
static bool scan(Builder *b, Call *call, aotp_dtype dtype, int operation) {
  const Tensor *input = call->args[0].tensor;
  const Tensor *out = call->results[0] = build_dense(b, dtype, input->rank, input->shape, NULL);
  int dim = 0;
  if (!argument_dim(b, input, call->args[1].scalar, &dim) || !argument_ordinary(b, out))
    return false;
  if (dtype == AOTP_UINT64 && operation >= AOTP_SCAN_MAX)
    return build_refuse(b, "uint64 is not supported here; convert it with .long() first");
  if (input->dtype != dtype) {
    input = build_dense(b, dtype, input->rank, input->shape, NULL);
    if (!build_copy(b, input, call->args[0].tensor))
      return false;
  }
  if (operation >= AOTP_SCAN_MAX)
    call->results[1] = build_dense(b, AOTP_INT64, input->rank, input->shape, NULL);
  add_scan(b, (ScanOp){.out = tensor_with_a_dim(b, out),
                       .indices = call->results[1] ? tensor_with_a_dim(b, call->results[1]) : NULL,
                       .input = tensor_with_a_dim(b, input),
                       .dim = sym_int(b->syms, dim),
                       .operation = sym_int(b->syms, operation)});
  return true;
}

// (self, dim, dtype). Integers widen unless a type is given.
static aotp_dtype total_dtype(const Call *call) {
  aotp_dtype own = call->args[0].tensor->dtype;
  return argument_dtype(&call->args[2], own < AOTP_FLOAT16 ? AOTP_INT64 : own);
}

bool lower_cumsum(Builder *b, Call *call) {
  if (dtype_is_complex(total_dtype(call)))
    return lower_complex_scan(b, call);
  return scan(b, call, total_dtype(call), AOTP_SCAN_SUM);
}

bool lower_cumprod(Builder *b, Call *call) {
  if (dtype_is_complex(total_dtype(call)))
    return lower_complex_scan(b, call);
  return scan(b, call, total_dtype(call), AOTP_SCAN_PRODUCT);
}

bool lower_logcumsumexp(Builder *b, Call *call) {
  return argument_real(b, call->args[0].tensor) &&
         scan(b, call, call->args[0].tensor->dtype, AOTP_SCAN_LOG_SUM_EXP);
}

bool lower_cummax(Builder *b, Call *call) {
  return scan(b, call, call->args[0].tensor->dtype, AOTP_SCAN_MAX);
}

bool lower_cummin(Builder *b, Call *call) {
  return scan(b, call, call->args[0].tensor->dtype, AOTP_SCAN_MIN);
}
