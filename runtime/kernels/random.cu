// Distributions on Philox 4x32-10 (Salmon and others, 2011). The key is the seed, and the counter
// is the number of the draw, the element's place, and how many blocks of bits that element has
// taken.
#include "runtime/kernels/elementwise.cuh"
#include "runtime/ops/random.h"

struct Generator {
  uint64_t seed, draws;
};

__device__ __noinline__ uint4 philox(uint64_t key, uint64_t low, uint64_t high) {
  uint4 x = {uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 32)};
  uint32_t key0 = key, key1 = key >> 32;
  for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
    uint64_t first = uint64_t(0xd2511f53) * x.x, second = uint64_t(0xcd9e8d57) * x.z;
    x = {uint32_t(second >> 32) ^ x.y ^ key0, uint32_t(second), uint32_t(first >> 32) ^ x.w ^ key1,
         uint32_t(first)};
  }
  return x;
}

// One element's random numbers.
struct Stream {
  Generator generator;
  uint64_t place; // Under 2^40; the blocks taken are counted above that.

  __device__ ulonglong2 bits() {
    uint4 x = philox(generator.seed, place, generator.draws);
    place += uint64_t(1) << 40;
    return {uint64_t(x.x) << 32 | x.y, uint64_t(x.z) << 32 | x.w};
  }

  // Between 0 and 1, and neither.
  template <typename Real> static __device__ Real fraction(uint64_t bits) {
    constexpr Real below_one = sizeof(Real) == 4 ? 1 - 0x1p-24 : 1 - 0x1p-53;
    return fmin(Real(bits | 1) * Real(0x1p-64), below_one);
  }

  template <typename Real = double> __device__ Real uniform() { return fraction<Real>(bits().x); }

  template <typename Real = double> __device__ Real normal() {
    ulonglong2 x = bits();
    return sqrt(-2 * log(fraction<Real>(x.x))) * cospi(2 * fraction<Real>(x.y));
  }
};

// Every thread of a block must call this. The only block of a grid counts the draw.
__device__ inline Generator draw_begin(Generator *generator) {
  Generator seen = *generator;
  __syncthreads();
  if (gridDim.x == 1 && threadIdx.x == 0)
    generator->draws = seen.draws + 1;
  return seen;
}

extern "C" __global__ void advance(Generator *generator) {
  generator->draws++;
}

// The upper bound is left out, also where rounding to `dtype` would reach it.
template <typename Real> __device__ inline Real uniform(Stream &s, Real low, Real high, int dtype) {
  Real value = low + (high - low) * s.uniform<Real>();
  bool reaches = sizeof(Real) == 8 ? value >= high
                                   : float_from_bits(float_to_bits(value, dtype), dtype) >=
                                         float_from_bits(float_to_bits(high, dtype), dtype);
  return reaches ? low : value;
}

// As PyTorch's assertions do, a bad parameter stops the kernel and loses the context.
template <typename Real> __device__ inline Real checked(Real value, bool is_valid) {
  if (!is_valid)
    __trap();
  return value;
}

// Marsaglia and Tsang's method (2000).
__device__ __noinline__ double gamma_variate(Stream s, double shape) {
  if (!(shape > 0) || isinf(shape))
    return shape < 0 ? NAN : shape;
  double boost = shape < 1 ? exp(log(s.uniform()) / shape) : 1;
  double d = shape + (shape < 1) - 1. / 3;
  for (;;) {
    double x = s.normal(), root = 1 + x * rsqrt(9 * d), v = root * root * root;
    if (root > 0 && log(s.uniform()) < x * x / 2 + d * (1 - v + log(v)))
      return boost * d * v;
  }
}

// Never zero, so that its logarithm and a Dirichlet's shares exist.
__device__ inline double standard_gamma(Stream &s, double shape, int dtype) {
  double value = gamma_variate(s, shape), least = least_normal(dtype);
  return value < least ? least : value;
}

__device__ inline double gamma_next(Stream &s, double shape) {
  s.place += uint64_t(1) << 50; // Room for the blocks that each variate takes.
  return gamma_variate(s, shape);
}

// The i-th smallest of n uniform numbers has a beta distribution, and tells on which side of p half
// of them lie (Knuth, section 3.4.1). So the work grows with log n.
__device__ __noinline__ double binomial(Stream s, double n, double p) {
  if (!isfinite(n + p))
    return n + p;
  double count = 0;
  for (n = floor(n); n > 16 && p > 0 && p < 1;) {
    double i = floor(n / 2) + 1, below = gamma_next(s, i);
    double x = below / (below + gamma_next(s, n + 1 - i));
    count += x < p ? i : 0;
    n = x < p ? n - i : i - 1;
    p = x < p ? (p - x) / (1 - x) : p / x;
  }
  if (p <= 0 || p >= 1 || n <= 0)
    return count + (p >= 1 && n > 0 ? n : 0);
  for (s.place += uint64_t(1) << 50; n > 0; n--)
    count += s.uniform() < p;
  return count;
}

// Likewise, the time of the m-th arrival has a gamma distribution.
__device__ inline double poisson(Stream &s, double rate) {
  if (isinf(checked(rate, rate >= 0)))
    return rate;
  double count = 0;
  while (rate > 16) {
    double m = floor(rate * 0.875), time = gamma_next(s, m);
    if (time >= rate) {
      s.place += uint64_t(1) << 50;
      return count + binomial(s, m - 1, rate / time);
    }
    count += m;
    rate -= time;
  }
  s.place += uint64_t(1) << 50;
  for (double product = s.uniform(), limit = exp(-rate); product > limit; product *= s.uniform())
    count++;
  return count;
}

// From `low` to before `high`, which wrap around: equal bounds give all 2^64 values.
__device__ inline int64_t integer(Stream &s, uint64_t low, uint64_t high) {
  ulonglong2 x = s.bits();
  uint64_t range = high - low, rest = x.x * range;
  return range ? low + __umul64hi(x.x, range) + (rest + __umul64hi(x.y, range) < rest) : x.x;
}

#define DRAW(name, body)                                                                           \
  extern "C" __global__ void draw_##name(char *out, Generator *generator, const char *in_a,        \
                                         const char *in_b, aotp_elementwise_plan plan) {           \
    Stream s = {draw_begin(generator), uint64_t(thread_place())};                                  \
    if (thread_place() >= plan.first.count)                                                        \
      return;                                                                                      \
    Offsets at = iterator_offsets(plan.first, thread_place());                                     \
    const int dtype = plan.dtypes[0];                                                              \
    body                                                                                           \
  }

// Stores `result`, an expression of the Stream s and the parameters a and b.
#define SAMPLE(Type, result)                                                                       \
  {                                                                                                \
    using Real = Type;                                                                             \
    Real a = Element<Real>::load(in_a + at.bytes[1], plan.dtypes[1]);                              \
    [[maybe_unused]] Real b = in_b ? Element<Real>::load(in_b + at.bytes[2], plan.dtypes[2]) : 0;  \
    Element<Real>::store(out + at.bytes[0], dtype, result);                                        \
  }
#define DRAW_REAL(name, ...)                                                                       \
  DRAW(name,                                                                                       \
       if (dtype == AOTP_FLOAT64) SAMPLE(double, (__VA_ARGS__)) else SAMPLE(float, (__VA_ARGS__)))

DRAW_REAL(uniform, uniform(s, a, b, dtype))
DRAW_REAL(normal, a + checked(b, b >= 0) * s.normal<Real>())
DRAW_REAL(log_normal, exp(a + b * s.normal<Real>()))
DRAW_REAL(exponential, -log1p(-s.uniform<Real>()) / a)
DRAW_REAL(bernoulli, Real(s.uniform<Real>() < checked(a, a >= 0 && a <= 1)))
// The largest few of these keys are a sample without replacement.
DRAW_REAL(race, a / -log1p(-s.uniform<Real>()))
DRAW(cauchy, SAMPLE(double, a - b / tan(M_PI * s.uniform())))
DRAW(geometric, SAMPLE(double, fmax(1., ceil(log(s.uniform()) / log1p(-a)))))
DRAW(gamma, SAMPLE(double, standard_gamma(s, a, dtype)))
DRAW(binomial, SAMPLE(double, binomial(s, a, b)))
DRAW(poisson, SAMPLE(double, poisson(s, a)))
DRAW(integer, {
  int64_t value =
      integer(s, integer_load(in_a, plan.dtypes[1]), integer_load(in_b, plan.dtypes[2]));
  bits_store(out + at.bytes[0], element_bytes(dtype), bits_convert(value, AOTP_INT64, dtype));
})

// A block takes a row, and cuts it into a segment for each thread. A sample finds its segment among
// the running sums of those, and then walks through it.
extern "C" __global__ void __launch_bounds__(AOTP_CATEGORICAL_THREADS)
    categorical(char *out, Generator *generator, const char *weights, aotp_iterator_dim rows,
                aotp_iterator_dim row, int64_t samples, int dtype) {
  __shared__ double ends[AOTP_CATEGORICAL_THREADS];
  Generator seen = draw_begin(generator);
  out += blockIdx.x * rows.stride_bytes[0];
  weights += blockIdx.x * rows.stride_bytes[1];
  int64_t width = (row.size + blockDim.x - 1) / blockDim.x;
  auto weight = [&](int64_t i) {
    return double_from_bits(bits_load(weights + i * row.stride_bytes[1], element_bytes(dtype)),
                            dtype);
  };

  double sum = 0;
  for (int64_t i = threadIdx.x * width; i < min(row.size, (threadIdx.x + 1) * width); i++) {
    double w = weight(i);
    sum += checked(w, w >= 0);
  }
  ends[threadIdx.x] = sum;
  __syncthreads();
  // In order, so that a segment with no weight ends exactly where the one before it does.
  if (threadIdx.x == 0)
    for (int i = 1; i < blockDim.x; i++)
      ends[i] = sum += ends[i];
  __syncthreads();
  double total = ends[blockDim.x - 1];
  checked(total, total > 0 && isfinite(total));

  for (int64_t sample = threadIdx.x; sample < samples; sample += blockDim.x) {
    double target = Stream{seen, uint64_t(blockIdx.x * samples + sample)}.uniform() * total;
    int segment = 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
      double end = ends[segment + half - 1];
      segment += end <= target && end < total ? half : 0;
    }
    target -= segment ? ends[segment - 1] : 0;
    int64_t chosen = 0;
    for (int64_t i = segment * width; target >= 0 && i < min(row.size, (segment + 1) * width);
         i++) {
      double w = weight(i);
      chosen = w > 0 ? i : chosen;
      target -= w;
    }
    *reinterpret_cast<int64_t *>(out + sample * row.stride_bytes[0]) = chosen;
  }
}
