// One pass of runtime/ops/fft.h, on complex numbers whose parts are REAL. Every FFT here is a
// forward one: an inverse is that between two conjugations.
//
// With N the padded length, butterfly j of a row reads points j + r N / radix. For k = j mod done,
// it turns point r by r k / (done radix), transforms them, and writes (j - k) radix + k + r done.
// The stages in shared memory follow the same rule.
#include "runtime/kernels/complex.cuh"
#include "runtime/ops/fft.h"

// e^(-2 pi i part / whole) for 0 <= part < whole. The angle is reduced in integers.
__device__ inline Complex root(int part, int whole) {
  Complex z;
  sincospi(Real(part > whole / 2 ? whole - part : -part) * 2 / whole, &z.im, &z.re);
  return z;
}

// e^(-pi i n² / length)
__device__ __noinline__ Complex chirp(int64_t n, int64_t length) {
  return root(n * n % (2 * length), 2 * length);
}

// Division by a multiplication, exact for the few thousand points of a block.
struct Divisor {
  int value;
  float inverse;

  __device__ Divisor(int divisor) : value(divisor), inverse(1.f / divisor) {}
  __device__ int quotient(int x) const { return int((x + 0.5f) * inverse); }
};

template <int radix> __device__ inline void butterfly(Complex (&v)[radix]);

template <> __device__ inline void butterfly(Complex (&v)[2]) {
  Complex difference = v[0] - v[1];
  v[0] = v[0] + v[1];
  v[1] = difference;
}

template <> __device__ inline void butterfly(Complex (&v)[3]) {
  Complex sum = v[1] + v[2], middle = v[0] - sum * Real(0.5);
  Complex side = over_i(v[1] - v[2]) * Real(0.86602540378443865);
  v[0] = v[0] + sum;
  v[1] = middle + side;
  v[2] = middle - side;
}

template <> __device__ inline void butterfly(Complex (&v)[4]) {
  Complex even = v[0] + v[2], odd = v[1] + v[3], middle = v[0] - v[2], side = over_i(v[1] - v[3]);
  v[0] = even + odd;
  v[1] = middle + side;
  v[2] = even - odd;
  v[3] = middle - side;
}

template <> __device__ inline void butterfly(Complex (&v)[5]) {
  constexpr Real cos1 = 0.30901699437494742, cos2 = -0.80901699437494742; // Of fifths of a turn.
  constexpr Real sin1 = 0.95105651629515357, sin2 = 0.58778525229247313;
  Complex sum1 = v[1] + v[4], sum2 = v[2] + v[3];
  Complex gap1 = over_i(v[1] - v[4]), gap2 = over_i(v[2] - v[3]);
  Complex middle1 = v[0] + sum1 * cos1 + sum2 * cos2, side1 = gap1 * sin1 + gap2 * sin2;
  Complex middle2 = v[0] + sum1 * cos2 + sum2 * cos1, side2 = gap1 * sin2 - gap2 * sin1;
  v[0] = v[0] + sum1 + sum2;
  v[1] = middle1 + side1;
  v[2] = middle2 + side2;
  v[3] = middle2 - side2;
  v[4] = middle1 - side1;
}

// A block's FFTs: `count` of `length` points, `pitch` apart.
struct Block {
  Complex *from, *to;
  const Complex *roots;
  int count, length, pitch;
};

template <int radix> __device__ inline void stage(const Block &b, Divisor done) {
  Divisor per_fft = b.length / radix;
  int step = per_fft.value / done.value;
  for (int i = threadIdx.x; i < b.count * per_fft.value; i += AOTP_FFT_THREADS) {
    int fft = per_fft.quotient(i), j = i - fft * per_fft.value;
    int k = j - done.quotient(j) * done.value;
    Complex v[radix];
    for (int r = 0; r < radix; r++) {
      v[r] = b.from[fft * b.pitch + j + r * per_fft.value];
      if (r > 0 && done.value > 1)
        v[r] = v[r] * b.roots[r * k * step];
    }
    butterfly(v);
    for (int r = 0; r < radix; r++)
      b.to[fft * b.pitch + (j - k) * radix + k + r * done.value] = v[r];
  }
}

// For any other prime: a thread sums each point directly.
__device__ inline void stage_direct(const Block &b, Divisor done, int radix) {
  Divisor length = b.length, merged = done.value * radix;
  int apart = b.length / radix, step = apart / done.value;
  for (int i = threadIdx.x; i < b.count * b.length; i += AOTP_FFT_THREADS) {
    int fft = length.quotient(i), point = i - fft * b.length;
    int group = merged.quotient(point), frequency = point - group * merged.value;
    const Complex *terms =
        b.from + fft * b.pitch + (group - done.quotient(frequency)) * done.value + frequency;
    Complex sum = terms[0];
    for (int r = 1, turn = 0; r < radix; r++) {
      turn += frequency * step;
      turn -= turn >= b.length ? b.length : 0;
      sum = sum + terms[r * apart] * b.roots[turn];
    }
    b.to[fft * b.pitch + point] = sum;
  }
}

// Leaves the result in `from`.
__device__ inline void stages(Block &b) {
  for (int done = 1, radix; done < b.length; done *= radix) {
    int rest = b.length / done;
    radix = rest % 4 == 0 ? 4 : 2;
    while (rest % radix != 0)
      radix++;
    if (radix == 4)
      stage<4>(b, done);
    else if (radix == 2)
      stage<2>(b, done);
    else if (radix == 3)
      stage<3>(b, done);
    else if (radix == 5)
      stage<5>(b, done);
    else
      stage_direct(b, done, radix);
    __syncthreads();
    Complex *written = b.to;
    b.to = b.from;
    b.from = written;
  }
}

// Where a butterfly's row starts: in bytes for a tensor, in points for scratch.
struct Starts {
  int64_t to, from;
};
constexpr int64_t FILTER_ROW = -1;

__device__ inline Complex signal_load(const aotp_fft_pass &p, const char *input, int64_t start,
                                      int n) {
  int length = p.row.size;
  if (start == FILTER_ROW) {
    n = min(n, int(p.padded) - n);
    return n < length ? conjugate(chirp(n, length)) : Complex{};
  }
  bool is_half = p.out_dtype < AOTP_COMPLEX64, mirrors = is_half && 2 * n > length;
  int index = mirrors ? length - n : n;
  if (n >= length || index >= p.input_size)
    return {};
  Complex z = complex_load(input + start + index * p.row.stride_bytes[1], p.input_dtype);
  if (is_half && (n == 0 || 2 * n == length))
    z.im = 0;
  if (mirrors != bool(p.is_inverse))
    z = conjugate(z);
  return p.padded == length ? z : z * chirp(n, length);
}

__device__ inline Complex point_load(const aotp_fft_pass &p, const char *from, int64_t start,
                                     int n) {
  const Complex *scratch = reinterpret_cast<const Complex *>(from);
  if (p.source == AOTP_FFT_SIGNAL)
    return signal_load(p, from, start, n);
  if (p.source == AOTP_FFT_SCRATCH)
    return scratch[start + n];
  return conjugate(scratch[start + n] * scratch[p.rows.count * p.padded + n]);
}

__device__ inline void point_store(const aotp_fft_pass &p, char *to, int64_t start, int n,
                                   Complex z, Real scale) {
  if (!p.is_last) {
    reinterpret_cast<Complex *>(to)[start + n] = z;
    return;
  }
  if (n >= p.out_size)
    return;
  if (p.padded != p.row.size)
    z = conjugate(z) * chirp(n, p.row.size);
  z = (p.is_inverse ? conjugate(z) : z) * scale;
  char *at = to + start + n * p.row.stride_bytes[0];
  if (p.out_dtype < AOTP_COMPLEX64)
    *reinterpret_cast<Real *>(at) = z.re;
  else
    *reinterpret_cast<Complex *>(at) = z;
}

__device__ inline Complex pair_load(const aotp_fft_pass &p, const char *row, int n) {
  const char *even = row + 2 * n * p.row.stride_bytes[1];
  return {real_load<Real>(even, p.input_dtype),
          real_load<Real>(even + p.row.stride_bytes[1], p.input_dtype)};
}

// Parts the spectra of a row's even and odd elements, and joins them by one more butterfly.
__device__ inline void pair_store(const aotp_fft_pass &p, char *row, const Complex *points, int n,
                                  Complex turn, Real scale) {
  Complex z = points[n], mirror = conjugate(points[n ? p.radix - n : 0]);
  Complex even = z + mirror, odd = over_i(z - mirror) * turn;
  *reinterpret_cast<Complex *>(row + n * p.row.stride_bytes[0]) = (even + odd) * (scale / 2);
  if (n == 0)
    *reinterpret_cast<Complex *>(row + p.radix * p.row.stride_bytes[0]) =
        (even - odd) * (scale / 2);
}

// Calls visit(butterfly of the block, r, j, k) for each point, in the order that suits global
// memory.
template <typename Visit>
__device__ inline void points_visit(const aotp_fft_pass &p, const Block &b, int first_j,
                                    bool across, Visit visit) {
  Divisor inner = across ? b.count : b.length;
  unsigned per_row = unsigned(p.padded) / p.radix;
#pragma unroll 2
  for (int i = threadIdx.x; i < b.count * b.length; i += AOTP_FFT_THREADS) {
    int major = inner.quotient(i), minor = i - major * inner.value;
    int fft = across ? minor : major, j = per_row > 1 ? (first_j + fft) % per_row : 0;
    visit(fft, across ? major : minor, j, p.done > 1 ? j % int(p.done) : 0);
  }
}

extern "C" __global__ void __launch_bounds__(AOTP_FFT_THREADS)
    fft(char *to, const char *from, aotp_fft_pass p) {
  extern __shared__ __align__(16) char shared[];
  Starts *starts = reinterpret_cast<Starts *>(shared);
  Complex *roots = reinterpret_cast<Complex *>(starts + p.per_block);
  int64_t first = int64_t(blockIdx.x) * p.per_block;
  int pitch = p.radix | 1, per_row = int(p.padded) / p.radix, done = p.done;
  Complex *points = roots + (p.radix << p.is_paired), *half_roots = roots + p.radix;
  int count = min(int64_t(p.per_block), p.butterflies - first);
  Block b = {points, points + p.per_block * pitch, roots, count, p.radix, pitch};

  for (int i = threadIdx.x; i < p.radix << p.is_paired; i += AOTP_FFT_THREADS)
    roots[i] = i < p.radix ? root(i, p.radix) : root(i - p.radix, 2 * p.radix);
  if (threadIdx.x < b.count) {
    int64_t row = (first + threadIdx.x) / per_row;
    Offsets at = iterator_offsets(p.rows, row);
    int64_t in_signal = row < p.rows.count ? at.bytes[1] : FILTER_ROW;
    starts[threadIdx.x] = {p.is_last ? at.bytes[0] : row * p.padded,
                           p.source == AOTP_FFT_SIGNAL ? in_signal : row * p.padded};
  }
  __syncthreads();

  int first_j = per_row > 1 ? first % per_row : 0;
  points_visit(p, b, first_j, p.loads_across, [&](int fft, int r, int j, int k) {
    Complex z = p.is_paired ? pair_load(p, from + starts[fft].from, r)
                            : point_load(p, from, starts[fft].from, j + r * per_row);
    b.from[fft * pitch + r] = done > 1 ? z * root(r * k, done * p.radix) : z;
  });
  __syncthreads();
  stages(b);
  Real scale = p.scale;
  points_visit(p, b, first_j, p.stores_across, [&](int fft, int r, int j, int k) {
    if (p.is_paired)
      pair_store(p, to + starts[fft].to, b.from + fft * pitch, r, half_roots[r], scale);
    else
      point_store(p, to, starts[fft].to, (j - k) * p.radix + k + r * done, b.from[fft * pitch + r],
                  scale);
  });
}
