// Decodes an element read back from the GPU.
#include "runtime/execute.h"

typedef union {
  uint64_t bits;
  int8_t i8;
  int16_t i16;
  int32_t i32;
  float f32;
  double f64;
} Element;

static Element element_read(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype) {
  Element element = {0};
  return aotp_read_element(run, ptr, dtype, &element) ? element : (Element){0};
}

int64_t aotp_read_integer(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype) {
  if (dtype > AOTP_INT64)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "aotp_read_integer needs an integer type");
  Element element = element_read(run, ptr, dtype);
  return dtype == AOTP_BOOL    ? element.bits != 0
         : dtype == AOTP_INT8  ? element.i8
         : dtype == AOTP_INT16 ? element.i16
         : dtype == AOTP_INT32 ? element.i32
                               : (int64_t)element.bits;
}

int64_t aotp_read_size(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype, int64_t least, int64_t most,
                       const char *name) {
  const int64_t size = aotp_read_integer(run, ptr, dtype);
  if (size < least)
    aotp_fail(run, AOTP_ERROR_ASSERTION,
              "the data makes the size %s %lld, where it must be at least %lld", name,
              (long long)size, (long long)least);
  if (size > most)
    aotp_fail(run, AOTP_ERROR_ASSERTION,
              "the data makes the size %s %lld, past its bound of %lld (see --bound)", name,
              (long long)size, (long long)most);
  if (run->mode == AOTP_RUN_GRAPH)
    run->mode = AOTP_RUN_DIRECT;
  return aotp_failed(run) ? 0 : size;
}

static double half_value(uint32_t half) {
  if (!(half & 0x7c00)) // The process may have set the processor to flush subnormal floats.
    return (half & 0x3ff) * (half & 0x8000 ? -0x1p-24 : 0x1p-24);
  // As a float with the same exponent bits, it is too small by the difference of the biases.
  uint32_t magnitude = (half & 0x7fff) << 13;
  bool finite = (half & 0x7c00) != 0x7c00;
  Element element = {.bits = (half & 0x8000) << 16 | magnitude | (finite ? 0 : 0x7f800000)};
  return finite ? element.f32 * 0x1p112 : element.f32;
}

double aotp_read_float(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype) {
  if (dtype < AOTP_FLOAT16 || dtype > AOTP_FLOAT64)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "aotp_read_float needs a float of 16 to 64 bits");
  Element element = element_read(run, ptr, dtype);
  if (dtype == AOTP_BFLOAT16)
    element.bits <<= 16;
  return dtype == AOTP_FLOAT16   ? half_value((uint32_t)element.bits)
         : dtype == AOTP_FLOAT64 ? element.f64
                                 : element.f32;
}
