#include "compiler/support/convert.h"

#include "runtime/dtype.h"

#include <math.h>
#include <string.h>

static bool is_float(aotp_dtype dtype) {
  return dtype >= AOTP_FLOAT16 && dtype <= AOTP_FLOAT64;
}

static bool is_integer(aotp_dtype dtype) {
  return dtype >= AOTP_BOOL && dtype <= AOTP_INT64;
}

static bool is_signed(aotp_dtype dtype) {
  return dtype == AOTP_INT8 || dtype == AOTP_INT16 || dtype == AOTP_INT32 || dtype == AOTP_INT64;
}

bool convert_is_possible(aotp_dtype to, aotp_dtype from) {
  return to == from || (is_float(to) && is_float(from)) || (is_integer(to) && is_integer(from));
}

typedef union {
  double wide;
  float single;
  uint32_t bits;
  uint16_t half;
} Element;

static float half_widen(uint16_t half) {
  const int exponent = half >> 10 & 31, fraction = half & 1023;
  const Element scaled = {.bits = (uint32_t)(half & 0x7fff) << 13};
  const float size = exponent == 31 ? (fraction ? NAN : INFINITY) : scaled.single * 0x1p112F;
  return half & 0x8000 ? -size : size;
}

// To the nearest, and to an even one from halfway.
static uint32_t shift_rounding(uint32_t bits, int by) {
  return (bits + (1U << (by - 1)) - 1 + (bits >> by & 1)) >> by;
}

static uint16_t half_round(float value) {
  const Element given = {.single = value};
  const uint32_t sign = given.bits >> 16 & 0x8000, rest = given.bits & 0x7fffffff;
  const float size = fabsf(value);
  if (isnan(value) || size >= 65520)
    return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
  return (uint16_t)(sign | (size < 0x1p-14F ? (uint32_t)lrintf(size * 0x1p24F)
                                            : shift_rounding(rest - (112U << 23), 13)));
}

static double float_load(const char *at, aotp_dtype dtype) {
  Element element = {0};
  if (dtype == AOTP_FLOAT64) {
    memcpy(&element.wide, at, sizeof element.wide);
    return element.wide;
  }
  if (dtype == AOTP_FLOAT32) {
    memcpy(&element.single, at, sizeof element.single);
    return element.single;
  }
  memcpy(&element.half, at, sizeof element.half);
  return dtype == AOTP_FLOAT16 ? half_widen(element.half)
                               : (Element){.bits = (uint32_t)element.half << 16}.single;
}

// PyTorch rounds a double to a float first, whatever narrower type it is to become.
static void float_store(char *at, aotp_dtype dtype, double value) {
  const Element element = {.single = (float)value};
  if (dtype == AOTP_FLOAT64) {
    memcpy(at, &value, sizeof value);
  } else if (dtype == AOTP_FLOAT32) {
    memcpy(at, &element.single, sizeof element.single);
  } else {
    const uint16_t half = dtype == AOTP_FLOAT16 ? half_round(element.single)
                          : isnan(value)        ? 0x7fc0
                                                : (uint16_t)shift_rounding(element.bits, 16);
    memcpy(at, &half, sizeof half);
  }
}

static bool float_convert(char *to, aotp_dtype to_dtype, const char *from, aotp_dtype from_dtype) {
  const double value = float_load(from, from_dtype);
  float_store(to, to_dtype, value);
  return fabs(value) < 65504 || !isfinite(value) || isfinite(float_load(to, to_dtype));
}

// Its 64 bits, and in `negative` the 65th.
static uint64_t integer_load(const char *at, aotp_dtype dtype, bool *negative) {
  const size_t bytes = aotp_dtype_bytes(dtype);
  *negative = is_signed(dtype) && at[bytes - 1] & 0x80;
  uint64_t value = *negative ? UINT64_MAX : 0;
  memcpy(&value, at, bytes);
  return value;
}

static bool integer_convert(char *to, aotp_dtype to_dtype, const char *from,
                            aotp_dtype from_dtype) {
  bool was_negative, is_negative;
  const uint64_t value = integer_load(from, from_dtype, &was_negative);
  memcpy(to, &value, aotp_dtype_bytes(to_dtype));
  return integer_load(to, to_dtype, &is_negative) == value && is_negative == was_negative &&
         (to_dtype != AOTP_BOOL || value <= 1);
}

bool convert_elements(void *to, aotp_dtype to_dtype, const void *from, aotp_dtype from_dtype,
                      size_t count) {
  const size_t to_bytes = aotp_dtype_bytes(to_dtype), from_bytes = aotp_dtype_bytes(from_dtype);
  if (to_dtype == from_dtype) {
    memcpy(to, from, count * to_bytes);
    return true;
  }
  bool fits = true;
  for (size_t i = 0; i < count; i++) {
    char *place = (char *)to + i * to_bytes;
    const char *element = (const char *)from + i * from_bytes;
    fits &= is_float(to_dtype) ? float_convert(place, to_dtype, element, from_dtype)
                               : integer_convert(place, to_dtype, element, from_dtype);
  }
  return fits;
}
