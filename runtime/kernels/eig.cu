// The eigenvalues of a general real matrix: balancing, reduction to Hessenberg form, and Francis's
// QR steps with two shifts. That leaves a = z h z^T, where h is triangular but for a block of 2 x 2
// for each conjugate pair. Every thread works out a step's few numbers for itself.
#include "runtime/kernels/householder.cuh"
#include "runtime/kernels/iteration.cuh"

constexpr int MOST_BALANCINGS = 32, MOST_STEPS = 300; // The steps are for one value; 3 are usual.

struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  __device__ Complex(Real real = 0, Real imaginary = 0) : re(real), im(imaginary) {}
  __device__ Complex operator-(Complex y) const { return {re - y.re, im - y.im}; }
  __device__ Complex operator*(Complex y) const {
    return {re * y.re - im * y.im, re * y.im + im * y.re};
  }
  __device__ Complex scaled(Real by) const { return {re * by, im * by}; }
  __device__ Real size() const { return fabs(re) + fabs(im); }
  // A divisor below `least` counts as that, as where an eigenvalue repeats.
  __device__ Complex over(Complex y, Real least) const {
    y = y.size() < least ? least : y;
    Complex unit = y.scaled(1 / y.size());
    return (*this * Complex(unit.re, -unit.im)).scaled(1 / (unit.re * y.re + unit.im * y.im));
  }
};

// h = inverse(D) h D, with powers of two that bring each row's norm near its column's.
__device__ inline void balance(const Team &team, Matrix h, Matrix scales) {
  team.each(h.rows, [&](int i) { scales[i] = 1; });
  bool changed = true;
#pragma unroll 1
  for (int round = 0; changed && round < MOST_BALANCINGS; round++) {
    changed = false;
#pragma unroll 1
    for (int k = 0; k < h.rows; k++) {
      Real column = team.group.sum(h.rows, [&](int i) { return fabs(h(i, k)); });
      Real row = team.group.sum(h.rows, [&](int j) { return fabs(h(k, j)); });
      int exponent = column > 0 && row > 0 ? (ilogb(row) - ilogb(column)) / 2 : 0;
      if (exponent == 0)
        continue;
      Real factor = ldexp(Real(1), exponent);
      changed = true;
      team.sync();
      team.each(h.rows, [&](int i) {
        (i == k ? scales[k] : h(i, k)) *= factor;
        if (i != k)
          h(k, i) /= factor;
      });
    }
  }
  team.sync();
}

__device__ inline void hessenberg(const Team &team, Matrix h, Matrix z) {
  Matrix below = h.from_row(1);
  int n = h.rows;
#pragma unroll 1
  for (int k = 0; k + 2 < n; k++) {
    Real tau = reflector_make(team, below.column(k).from_row(k));
    team.each_column(k + 1, n,
                     [&](int j) { column_reflect(team.group, below.column(j), below, k, tau); });
    team.each_column(0, n + z.rows, [&](int i) {
      Matrix row = i < n ? h.transposed().column(i) : z.transposed().column(i - n);
      column_reflect(team.group, row.from_row(1), below, k, tau);
    });
    team.each(n - k - 2, [&](int i) { h(k + 2 + i, k) = 0; });
  }
}

// Applies, from both sides, the reflector that turns (a, b, c) at row `k` into its first element.
// Its `size` is 2 or 3. With `chases`, those numbers are the bulge in the column before.
__device__ inline void reflect_at(const Team &team, Matrix h, Matrix z, int k, int size, Real a,
                                  Real b, Real c, bool chases) {
  Real scale = fabs(a) + fabs(b) + fabs(c);
  if (!(scale > 0))
    return;
  a /= scale, b /= scale, c /= scale;
  Real beta = -copysign(sqrt(a * a + b * b + c * c), a), tau = (beta - a) / beta;
  b /= a - beta, c /= a - beta;
  auto reflect = [&](Matrix x) {
    Real amount = tau * (x[k] + b * x[k + 1] + (size == 3 ? c * x[k + 2] : 0));
    x[k] -= amount;
    x[k + 1] -= amount * b;
    if (size == 3)
      x[k + 2] -= amount * c;
  };
  team.sync();
  for (int i = 0; chases && team.rank == 0 && i < size; i++)
    h(k + i, k - 1) = i ? 0 : beta * scale;
  team.each(h.rows - k, [&](int j) { reflect(h.column(k + j)); });
  int rows = min(k + 4, h.rows);
  team.each(rows + z.rows, [&](int i) {
    reflect(i < rows ? h.transposed().column(i) : z.transposed().column(i - rows));
  });
}

// On rows `low` to `high`. The shifts are the last block's eigenvalues, or now and then others,
// which break a cycle.
__device__ inline void francis_step(const Team &team, Matrix h, Matrix z, int low, int high,
                                    bool exceptional) {
  Real x = h(high, high), y = h(high - 1, high - 1), w = h(high, high - 1) * h(high - 1, high);
  if (exceptional) {
    Real size = fabs(h(high, high - 1)) + fabs(h(high - 1, high - 2));
    x = y = x + Real(0.75) * size;
    w = Real(-0.4375) * size * size;
  }
  Real first = h(low, low);
  Real a = ((x - first) * (y - first) - w) / h(low + 1, low) + h(low, low + 1);
  Real b = h(low + 1, low + 1) - first - (x - first) - (y - first), c = h(low + 2, low + 1);
#pragma unroll 1
  for (int k = low; k < high; k++) {
    int size = min(3, high - k + 1);
    if (k > low)
      a = h(k, k - 1), b = h(k + 1, k - 1), c = size == 3 ? h(k + 2, k - 1) : 0;
    reflect_at(team, h, z, k, size, a, b, c, k > low);
  }
}

// The block at `k` has the eigenvalues h(k + 1, k + 1) + half +- sqrt(discriminant).
struct Block {
  Real half, discriminant;

  __device__ Block(Matrix h, int k)
      : half((h(k, k) - h(k + 1, k + 1)) / 2),
        discriminant(half * half + h(k, k + 1) * h(k + 1, k)) {}
};

__device__ inline void subdiagonal_clear(const Team &team, Matrix h, int k) {
  team.sync();
  team.each(k > 0, [&](int) { h(k, k - 1) = 0; });
}

// False if it does not converge.
__device__ inline bool schur(const Team &team, Matrix h, Matrix z) {
  int steps = 0;
#pragma unroll 1
  for (int high = h.rows - 1; high > 0 && steps < MOST_STEPS;) {
    int low = high;
    while (low > 0 && fabs(h(low, low - 1)) >
                          EPSILON * fmax(fabs(h(low, low)) + fabs(h(low - 1, low - 1)), EPSILON))
      low--;
    subdiagonal_clear(team, h, low);
    if (high - low > 1) {
      francis_step(team, h, z, low, high, ++steps % 10 == 0);
      continue;
    }
    if (low < high && Block(h, low).discriminant >= 0) {
      Block block(h, low);
      Real along = block.half + copysign(sqrt(block.discriminant), block.half);
      reflect_at(team, h, z, low, 2, along, h(high, low), 0, false);
      subdiagonal_clear(team, h, high);
    }
    high = low - 1;
    steps = 0;
  }
  return steps < MOST_STEPS;
}

// The first row of the block that holds row `k`, and its last.
__device__ inline int block_first(Matrix h, int k) {
  return k - (k > 0 && h(k, k - 1) != 0);
}

__device__ inline int block_last(Matrix h, int k) {
  return k + (k + 1 < h.rows && h(k + 1, k) != 0);
}

__device__ inline Complex eigenvalue(Matrix h, int k) {
  int first = block_first(h, k), last = block_last(h, k);
  if (first == last)
    return h(k, k);
  Block block(h, first);
  return {h(last, last) + block.half, (k == first ? 1 : -1) * sqrt(-block.discriminant)};
}

// A complex vector in a team's memory, which is aligned only for reals.
struct Parts {
  Matrix re, im;

  __device__ Complex operator[](int i) const { return {re[i], im[i]}; }
  __device__ void set(int i, Complex value) const { re[i] = value.re, im[i] = value.im; }
};

// Eigenvector `k` of `h`, by back substitution in one thread. Returns its last row that is not 0.
__device__ inline int schur_vector(Matrix h, int k, Parts x) {
  constexpr Real LARGE = 1 / EPSILON;
  Complex value = eigenvalue(h, k);
  Real least = EPSILON * fmax(value.size(), EPSILON);
  int top = block_first(h, k), end = block_last(h, k);
  x.set(end, 1);
  if (top < end)
    x.set(top, (value - h(end, end)).over(h(end, top), 0));
  auto rest = [&](int row) {
    Complex sum;
#pragma unroll 1
    for (int j = top; j <= end; j++)
      sum = sum - x[j].scaled(h(row, j));
    return sum;
  };
#pragma unroll 1
  while (top > 0) {
    int last = top - 1, first = block_first(h, last);
    Complex lower = Complex(h(last, last)) - value, second = rest(last);
    if (first == last) {
      x.set(last, second.over(lower, least));
    } else {
      Complex upper = Complex(h(first, first)) - value, known = rest(first);
      Real above = h(first, last), below = h(last, first);
      Complex determinant = upper * lower - above * below;
      Real floor = least * (fabs(above) + fabs(below));
      x.set(first, (known * lower - second.scaled(above)).over(determinant, floor));
      x.set(last, (upper * second - known.scaled(below)).over(determinant, floor));
    }
    top = first;
    Real size = x[first].size() + x[last].size();
#pragma unroll 1
    for (int j = top; size > LARGE && j <= end; j++)
      x.set(j, x[j].scaled(1 / size));
  }
  return end;
}

// out = scales z x, of length 1. As in LAPACK, its largest element is real.
__device__ inline void vector_store(View<Complex> out, Matrix scales, Matrix z, Parts x, int end) {
  int place = 0;
  Real largest = 0, squares = 0;
#pragma unroll 1
  for (int i = 0; i < out.rows; i++) {
    Complex sum;
#pragma unroll 1
    for (int j = 0; j <= end; j++)
      sum = sum - x[j].scaled(-z(i, j));
    out[i] = sum = sum.scaled(scales[i]);
    if (hypot(sum.re, sum.im) > largest)
      largest = hypot(sum.re, sum.im), place = i;
  }
  Complex divisor = out[place];
#pragma unroll 1
  for (int i = 0; i < out.rows; i++) {
    Complex part = out[i] = i == place ? Complex(1) : out[i].over(divisor, 0);
    squares += part.re * part.re + part.im * part.im;
  }
#pragma unroll 1
  for (int i = 0; i < out.rows; i++)
    out[i] = out[i].scaled(1 / sqrt(squares));
}

TEAM_KERNEL eig(Complex *values_at, Complex *vectors_at, Real *a_at, Real *scratch,
                aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  View<Complex> values = team.next(values_at), vectors = team.next(vectors_at);
  Matrix a = team.next(a_at);
  int n = a.rows, kept = vectors ? n : 0;
  Matrix h = team.take(n, n), scales = team.take(n), z = team.take(kept, n);
  Matrix re = team.take(kept, n), im = team.take(kept, n);
  team.copy(h, a);
  int exponent = iteration_start(team, h, z);
  balance(team, h, scales);
  hessenberg(team, h, z);
  if (!schur(team, h, z)) {
    team.sync();
    team.set(h, [](int, int) { return Real(NAN); });
  }
  team.each(n, [&](int k) {
    Complex value = eigenvalue(h, k);
    values[k] = {ldexp(value.re, exponent), ldexp(value.im, exponent)};
    Parts x = {re.column(k), im.column(k)};
    if (vectors)
      vector_store(vectors.column(k), scales, z, x, schur_vector(h, k, x));
  });
}
