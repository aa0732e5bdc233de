// Judges an output against the expected one.
#include "host-tensor.h"

#include <math.h>
#include <string.h>

// A float of up to 16 bits. With `has_infinity` the top exponent is as in IEEE 754; without, only
// the pattern of all ones is special.
static double small_float(unsigned bits, int exponent_bits, int fraction_bits, bool has_infinity) {
  const unsigned top = (1U << exponent_bits) - 1, one = 1U << fraction_bits;
  const unsigned exponent = bits >> fraction_bits & top, fraction = bits & (one - 1);
  const double sign = bits >> (exponent_bits + fraction_bits) ? -1 : 1;
  if (exponent == top && (has_infinity || fraction == one - 1))
    return fraction ? NAN : sign * INFINITY;
  const int scale = (int)(exponent ? exponent : 1) - (int)(top >> 1) - fraction_bits;
  return sign * ldexp(exponent ? one + fraction : fraction, scale);
}

static aotp_dtype real_type(aotp_dtype dtype) {
  return dtype == AOTP_COMPLEX64 ? AOTP_FLOAT32 : dtype == AOTP_COMPLEX128 ? AOTP_FLOAT64 : dtype;
}

// Files need not align their tensors.
static double real_at(const char *at, aotp_dtype dtype) {
  union {
    uint32_t bits;
    float f32;
    double f64;
  } value = {0};
  memcpy(&value, at, aotp_dtype_bytes(dtype));
  switch (dtype) {
  case AOTP_FLOAT8_E4M3FN:
    return small_float(value.bits, 4, 3, false);
  case AOTP_FLOAT8_E5M2:
    return small_float(value.bits, 5, 2, true);
  case AOTP_FLOAT16:
    return small_float(value.bits, 5, 10, true);
  case AOTP_BFLOAT16:
    return small_float(value.bits, 8, 7, true);
  case AOTP_FLOAT32:
    return value.f32;
  default:
    return value.f64;
  }
}

static bool reals_pass(const aotp_tensor *got, const aotp_tensor *want, double tolerance,
                       aotp_message *verdict) {
  const aotp_dtype dtype = real_type(got->dtype);
  const size_t span = aotp_layout_bytes(got), bytes = aotp_dtype_bytes(dtype);
  long double difference = 0, norm = 0; // Wide enough for the square of any double.
  for (size_t at = 0; at < span; at += bytes) {
    const long double is = real_at((const char *)got->data + at, dtype);
    const long double wanted = real_at((const char *)want->data + at, dtype);
    if (isfinite(is) && isfinite(wanted)) {
      difference += (is - wanted) * (is - wanted);
      norm += wanted * wanted;
    } else if (is != wanted) {
      return explain(verdict, "element %zu is %Lg, and %Lg was expected",
                     at / aotp_dtype_bytes(got->dtype), is, wanted);
    }
  }
  const double error = difference == 0 ? 0
                       : norm == 0     ? INFINITY
                                       : (double)sqrtl(difference / norm);
  explain(verdict, "error %.3g, tolerance %g", error, tolerance);
  return error <= tolerance;
}

static bool integers_pass(const aotp_tensor *got, const aotp_tensor *want, aotp_message *verdict) {
  const size_t bytes = aotp_dtype_bytes(got->dtype), count = aotp_layout_bytes(got) / bytes;
  size_t wrong = 0, first = 0;
  for (size_t i = count; i-- > 0;)
    if (memcmp((const char *)got->data + i * bytes, (const char *)want->data + i * bytes, bytes) !=
        0) {
      wrong++;
      first = i;
    }
  if (wrong)
    return explain(verdict, "%zu of %zu elements differ, first element %zu", wrong, count, first);
  explain(verdict, "equal");
  return true;
}

bool tensor_passes(const aotp_tensor *got, const aotp_tensor *want, double tolerance,
                   aotp_message *verdict) {
  if (got->dtype != want->dtype || got->rank != want->rank ||
      memcmp(got->shape, want->shape, (size_t)got->rank * sizeof got->shape[0]) != 0) {
    const aotp_message wanted = tensor_text(want);
    return explain(verdict, "%s was expected", wanted.text);
  }
  return got->dtype <= AOTP_INT64 ? integers_pass(got, want, verdict)
                                  : reals_pass(got, want, tolerance, verdict);
}
