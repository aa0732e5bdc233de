// Inductor leaves every operator on complex tensors to ATen. These are the ones that compute.
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

// The complex type that is `dtype` or is made of it; 0 where there is none.
static aotp_dtype complex_type(aotp_dtype dtype) {
  if (dtype == AOTP_FLOAT32 || dtype == AOTP_COMPLEX64)
    return AOTP_COMPLEX64;
  return dtype == AOTP_FLOAT64 || dtype == AOTP_COMPLEX128 ? AOTP_COMPLEX128 : 0;
}

// mul(self, other) or polar(abs, angle)
bool lower_complex(Builder *b, Call *call) {
  bool takes_complex = !equal(call->name, "polar");
  const Tensor *x = call->args[0].tensor;
  const Tensor *y = call->args[1].tensor;
  aotp_dtype dtype = complex_type(x->dtype);
  if (!dtype || dtype != complex_type(y->dtype) ||
      takes_complex != (x->dtype == dtype || y->dtype == dtype))
    return build_refuse(b, "%s with %s is not supported; convert them with .to() first",
                        aotp_dtype_name(x->dtype), aotp_dtype_name(y->dtype));
  Tensor shape = *x;
  shape_include(&shape, y);
  x = build_broadcast(b, x, shape.rank, shape.shape);
  y = x ? build_broadcast(b, y, shape.rank, shape.shape) : NULL;
  if (!y)
    return false;
  call->results[0] = build_elementwise(b, x, y, dtype);
  if (takes_complex)
    add_complex_multiply(b, (ComplexMultiplyOp){.out = call->results[0], .a = x, .b = y});
  else
    add_polar(b, (PolarOp){.out = call->results[0], .abs = x, .angle = y});
  return true;
}
