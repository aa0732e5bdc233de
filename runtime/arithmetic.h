// Size arithmetic for generated code, and for the tool when it folds the same formulas. None of it
// traps: an empty input can make a divisor zero in a formula whose result is then never used.
#ifndef AOTP_ARITHMETIC_H
#define AOTP_ARITHMETIC_H

#include <stdint.h>

static inline int64_t aotp_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t aotp_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline double aotp_min_float(double a, double b) {
  return b < a ? b : a;
}

static inline double aotp_max_float(double a, double b) {
  return a < b ? b : a;
}

static inline int64_t aotp_div(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

static inline int64_t aotp_mod(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

static inline int64_t aotp_floor_div(int64_t a, int64_t b) {
  return aotp_div(a, b) - (aotp_mod(a, b) != 0 && (a < 0) != (b < 0));
}

// For `a` from 0 and `b` from 1, as in counting tiles.
static inline int64_t aotp_ceil_div(int64_t a, int64_t b) {
  return aotp_div(a, b) + (aotp_mod(a, b) != 0);
}

static inline int64_t aotp_floor_mod(int64_t a, int64_t b) {
  int64_t rest = aotp_mod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline int64_t aotp_shift_left(int64_t a, int64_t bits) {
  return bits < 0 || bits > 63 ? 0 : (int64_t)((uint64_t)a << bits);
}

static inline int64_t aotp_shift_right(int64_t a, int64_t bits) {
  return a >> (bits < 0 || bits > 63 ? 63 : bits);
}

// Truncates, and saturates; NaN gives 0.
static inline int64_t aotp_to_int(double x) {
  return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (int64_t)x : x < 0 ? INT64_MIN : 0;
}

#endif
