// A thread for each bin of each region, computing in REAL. torchvision works out places in the
// tensor's own type, which in float16 moves them visibly, so each step of that is rounded here too.
// Sums are fused where its CUDA kernel fuses them, as a last bit can add a row of samples.
#include "runtime/kernels/image.cuh"
#include "runtime/ops/regions.h"

#include <cfloat>

__device__ inline REAL multiply_add(REAL a, REAL b, REAL c, int dtype) {
  return dtype < AOTP_FLOAT32 ? real_round(real_round(a * b, dtype) + c, dtype) : fma(a, b, c);
}

// One axis of a bin.
struct Axis {
  const aotp_regions_plan &plan;
  REAL low, high; // The region's ends, in pixels, with their centres at whole numbers.
  int bin, bins, size;

  __device__ REAL rounded(REAL x) const { return real_round(x, plan.input.dtype); }
};

__device__ inline Axis axis_of(const char *regions, const aotp_regions_plan &plan, int64_t region,
                               int dim, int bin) {
  int column = 1 + AOTP_WIDTH - dim, dtype = plan.input.dtype;
  auto end = [&](int at) {
    return multiply_add(image_load(regions, plan.regions, {region, at}),
                        real_round(plan.scale, dtype), plan.aligned ? -0.5 : 0, dtype);
  };
  return {plan,
          end(column),
          end(column + 2),
          bin,
          int(plan.out.sizes[dim]),
          int(plan.input.sizes[dim])};
}

struct Samples {
  const Axis &axis;
  REAL start, width;
  int count;

  __device__ explicit Samples(const Axis &of) : axis(of) {
    REAL length = axis.rounded(axis.high - axis.low);
    width = axis.rounded((axis.plan.aligned ? length : fmax(length, REAL(1))) / axis.bins);
    start = multiply_add(axis.bin, width, axis.low, axis.plan.input.dtype);
    count = axis.plan.samples > 0 ? int(axis.plan.samples) : int(ceil(width));
  }

  // A point up to a pixel outside the image moves onto its edge; one further out is left out.
  __device__ bool place(int i, REAL &x) const {
    x = axis.rounded(start + axis.rounded(axis.rounded((i + REAL(0.5)) * width) / count));
    bool counts = x >= -1 && x <= axis.size;
    x = fmin(fmax(x, REAL(0)), REAL(axis.size - 1));
    return counts;
  }
};

__device__ inline REAL bin_interpolate(const char *input, const aotp_regions_plan &plan,
                                       Place plane, const Axis &down, const Axis &across) {
  Samples rows(down), columns(across);
  REAL total = 0, y, x;
#pragma unroll 1
  for (int i = 0; i < rows.count; i++) {
    if (!rows.place(i, y))
      continue;
#pragma unroll 1
    for (int j = 0; j < columns.count; j++)
      if (columns.place(j, x))
        total += image_bilinear(input, plan.input, plane, y, x);
  }
  int count = rows.count * columns.count;
  return total / (plan.by_position ? count : max(count, 1));
}

struct Pixels {
  int first, end;

  // Pooling by position leaves out the last pixel of the region, and that of the image.
  __device__ explicit Pixels(const Axis &axis) {
    int last = !axis.plan.by_position, limit = axis.size - 1 + last;
    int low = round(axis.low), length = max(int(round(axis.high)) - low + last, 1);
    REAL width = axis.rounded(axis.rounded(length) / axis.bins);
    first = min(max(low + int(floor(axis.rounded(axis.bin * width))), 0), limit);
    end = min(max(low + int(ceil(axis.rounded((axis.bin + 1) * width))), 0), limit);
  }
};

__device__ inline REAL bin_pool(const char *input, const aotp_regions_plan &plan, Place at,
                                Pixels rows, Pixels columns, int &source) {
  if (rows.end <= rows.first || columns.end <= columns.first)
    return 0;
  REAL total = 0, most = real_round(-FLT_MAX, plan.input.dtype);
#pragma unroll 1
  for (at.y = rows.first; at.y < rows.end; at.y++) {
#pragma unroll 1
    for (at.x = columns.first; at.x < columns.end; at.x++) {
      REAL value = image_load(input, plan.input, at);
      total += value;
      if (value > most) {
        most = value;
        source = at.y * plan.input.sizes[AOTP_WIDTH] + at.x;
      }
    }
  }
  return plan.by_position ? total / ((rows.end - rows.first) * (columns.end - columns.first))
                          : most;
}

extern "C" __global__ void pool_regions(char *out, int32_t *sources, const char *input,
                                        const char *regions, aotp_regions_plan plan) {
  Place at = image_place(plan.out);
  if (at.n >= plan.out.sizes[AOTP_BATCH])
    return;
  Axis down = axis_of(regions, plan, at.n, AOTP_HEIGHT, at.y);
  Axis across = axis_of(regions, plan, at.n, AOTP_WIDTH, at.x);
  int64_t image = image_load(regions, plan.regions, {at.n});
  Place plane = {index_checked(image, 0, plan.input.sizes[AOTP_BATCH]),
                 plan.by_position ? (at.c * down.bins + at.y) * across.bins + at.x : at.c};
  int source = -1;
  REAL value = plan.interpolates
                   ? bin_interpolate(input, plan, plane, down, across)
                   : bin_pool(input, plan, plane, Pixels(down), Pixels(across), source);
  real_store(out + image_offset(plan.out, at), plan.out.dtype, value);
  if (sources)
    sources[thread_place()] = plan.by_position ? plane.c : source;
}
