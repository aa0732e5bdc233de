#include "gpu-limits.h"

enum { MATH_COUNT = AOTP_MATH_FLOAT8 + 1 };

// Dense operations of a multiprocessor in a clock, from NVIDIA's peak rates for its data-centre and
// Jetson parts. A GeForce does half of these on tensor cores when it accumulates in float32.
static const struct {
  int32_t architecture;
  uint16_t per_clock[MATH_COUNT]; // Unknown, float32, float64, tf32, half, int8, float8.
} rates[] = {
    {75, {0, 128, 4, 0, 1024, 2048, 0}},
    {80, {0, 128, 64, 1024, 2048, 4096, 0}},
    {86, {0, 256, 4, 512, 1024, 2048, 0}},
    {87, {0, 256, 4, 1024, 2048, 4096, 0}},
    {89, {0, 256, 4, 512, 1024, 2048, 2048}},
    {90, {0, 256, 128, 2048, 4096, 8192, 8192}},
    {100, {0, 256, 128, 4096, 8192, 16384, 16384}},
    {110, {0, 256, 4, 4096, 8192, 16384, 16384}},
    {120, {0, 256, 4, 512, 1024, 2048, 2048}},
};

double operations_limit(const aotp_gpu_info *gpu, aotp_math math) {
  for (size_t i = 0; (unsigned)math < MATH_COUNT && i < sizeof rates / sizeof *rates; i++)
    if (rates[i].architecture == gpu->architecture)
      return gpu->clock_khz / 1e3 * gpu->multiprocessors * rates[i].per_clock[math];
  return 0;
}

double bytes_limit(const aotp_gpu_info *gpu) {
  return gpu->memory_clock_khz / 1e3 * 2 * gpu->memory_bus_bits / 8;
}

const char *math_text(aotp_math math) {
  static const char *const names[MATH_COUNT] = {"",     "float32", "float64", "tf32",
                                                "half", "int8",    "float8"};
  return (unsigned)math < MATH_COUNT ? names[math] : "";
}
