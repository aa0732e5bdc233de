// Symmetric eigenvalues and singular values by Jacobi's rotations. A round rotates pairs of columns
// that have none in common, and a sweep of rounds has each pair once, as in a tournament.
#include "runtime/kernels/householder.cuh"
#include "runtime/kernels/iteration.cuh"

constexpr int MOST_SWEEPS = 60; // Convergence is quadratic; a matrix of 512 takes about 12.

struct Pair {
  int p, q; // p < q. Where the size is odd, one pair of each round has q past the end.

  __device__ Pair(int size, int round, int index) {
    int last = rounds(size), up = round + index, down = round - index;
    up -= up >= last ? last : 0;
    down = index == 0 ? last : down < 0 ? down + last : down;
    p = min(up, down);
    q = max(up, down);
  }
  __device__ static int rounds(int size) { return (size - 1) | 1; }
  __device__ static int count(int size) { return (size + 1) / 2; }
};

// It is applied as a small change to each element: the rounding of a cosine near 1 would add up.
struct Rotation {
  Real sine, half_tangent;

  __device__ void apply(Real &to_x, Real &to_y, Real x, Real y) const {
    to_x = x - sine * (y + half_tangent * x);
    to_y = y + sine * (x - half_tangent * y);
  }
  __device__ void apply(const Group &group, Matrix a, Pair pair) const {
    Matrix x = a.column(pair.p), y = a.column(pair.q);
    group.update(x, y, [&](int i, Real at_x, Real at_y) { apply(x[i], y[i], at_x, at_y); });
  }
};

// Of the smaller angle that makes [pp pq; pq qq] diagonal.
__device__ inline Real tangent_of(Real pp, Real qq, Real pq) {
  Real half = (qq - pp) / 2;
  return pq / (half + copysign(hypot(half, pq), half));
}

__device__ inline Rotation rotation_of(Real tangent) {
  Real secant = sqrt(1 + tangent * tangent);
  return {tangent / secant, tangent / (1 + secant)};
}

// Calls `round(index)` until a whole sweep has rotated nothing in any thread.
template <typename Round> __device__ inline void sweep(const Team &team, int size, Round round) {
  bool rotated = size > 1;
#pragma unroll 1
  for (int sweeps = 0; sweeps < MOST_SWEEPS && team.any(rotated); sweeps++) {
    rotated = false;
#pragma unroll 1
    for (int index = 0; index < Pair::rounds(size); index++)
      rotated |= round(index);
  }
}

// Orders the values by falling `sign * value`, and the columns of both matrices with them.
__device__ inline void columns_sort(const Team &team, Matrix values, Real sign, Matrix a,
                                    Matrix b) {
#pragma unroll 1
  for (int k = 0; k + 1 < values.rows; k++) {
    auto key = [&](int i) { return sign * values[k + i]; };
    int other = k + team.group.largest(values.rows - k, key).index;
    team.sync();
    team.each(other == k ? 0 : max(1, max(a.rows, b.rows)), [&](int i) {
      if (i == 0)
        swap(values[k], values[other]);
      if (i < a.rows)
        swap(a(i, k), a(i, other));
      if (i < b.rows)
        swap(b(i, k), b(i, other));
    });
  }
}

#if defined(KERNEL_eigh)
enum { SINE, HALF_TANGENT, NEW_PP, NEW_QQ, NOTES }; // What is kept of each pair during a round.

__device__ inline bool symmetric_round(const Team &team, Matrix a, Matrix vectors, Matrix notes,
                                       int round) {
  int n = a.rows;
  bool rotated = false;
  team.each(notes.rows, [&](int index) {
    Pair pair(n, round, index);
    notes(index, SINE) = 0;
    if (pair.q == n)
      return;
    Real pp = a(pair.p, pair.p), qq = a(pair.q, pair.q), pq = a(pair.q, pair.p);
    if (!(fabs(pq) > EPSILON * fmax(sqrt(fabs(pp * qq)) / 2, EPSILON)))
      return;
    Real tangent = tangent_of(pp, qq, pq);
    Rotation rotation = rotation_of(tangent);
    notes(index, SINE) = rotation.sine;
    notes(index, HALF_TANGENT) = rotation.half_tangent;
    notes(index, NEW_PP) = pp - tangent * pq;
    notes(index, NEW_QQ) = qq + tangent * pq;
    rotated = true;
  });
  team.each_column(0, notes.rows, [&](int index) {
    if (notes(index, SINE) == 0)
      return;
    Rotation rotation = {notes(index, SINE), notes(index, HALF_TANGENT)};
    rotation.apply(team.group, a, Pair(n, round, index));
    rotation.apply(team.group, vectors, Pair(n, round, index));
  });
  team.each_column(0, n, [&](int j) {
    team.group.each(notes.rows, [&](int index) {
      if (notes(index, SINE) == 0)
        return;
      Pair pair(n, round, index);
      Real &x = a(pair.p, j), &y = a(pair.q, j);
      if (j == pair.p || j == pair.q) {
        x = j == pair.p ? notes(index, NEW_PP) : 0;
        y = j == pair.q ? notes(index, NEW_QQ) : 0;
      } else {
        Rotation{notes(index, SINE), notes(index, HALF_TANGENT)}.apply(x, y, x, y);
      }
    });
  });
  return rotated;
}

TEAM_KERNEL eigh(Real *values_at, Real *vectors_at, Real *a_at, Real *scratch,
                 aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix values = team.next(values_at), out = team.next(vectors_at), given = team.next(a_at);
  int n = given.rows;
  Matrix a = team.take(n, n), vectors = team.take(out ? n : 0, n);
  Matrix notes = team.take(Pair::count(n), NOTES);
  team.set(a, [&](int i, int j) { return given.lower(i, j); });
  int exponent = iteration_start(team, a, vectors);
  sweep(team, n, [&](int round) { return symmetric_round(team, a, vectors, notes, round); });
  Matrix diagonal = {a.data, n, 1, n + 1, 0};
  columns_sort(team, diagonal, -1, vectors, {});
  team.each(n, [&](int i) { values[i] = ldexp(diagonal[i], exponent); });
  team.copy(out, vectors);
}
#else
// Makes pairs of columns of `a` orthogonal.
__device__ inline bool one_sided_round(const Team &team, Matrix a, Matrix vectors, int round) {
  constexpr Real NEGLIGIBLE = EPSILON * EPSILON * EPSILON * EPSILON; // A squared norm.
  const Group &group = team.group;
  Real tolerance = EPSILON * (1 + sqrt(Real(a.rows)) / 8);
  bool rotated = false;
  team.each_column(0, Pair::count(a.columns), [&](int index) {
    Pair pair(a.columns, round, index);
    if (pair.q == a.columns)
      return;
    Real pp = 0, qq = 0, pq = 0;
    group.update(a.column(pair.p), a.column(pair.q), [&](int, Real x, Real y) {
      pp += x * x;
      qq += y * y;
      pq += x * y;
    });
    pp = group.total(pp);
    qq = group.total(qq);
    pq = group.total(pq);
    if (!(fmin(pp, qq) > NEGLIGIBLE && fabs(pq) > tolerance * sqrt(pp) * sqrt(qq)))
      return;
    Rotation rotation = rotation_of(tangent_of(pp, qq, pq));
    rotation.apply(group, a, pair);
    rotation.apply(group, vectors, pair);
    rotated = true;
  });
  return rotated;
}

// The orthogonal columns of `a`, normalised. They come from its QR factorisation, which also gives
// those that a zero singular value or a full `u` leaves open.
__device__ inline void left_vectors(const Team &team, Matrix u, Matrix a, Matrix taus) {
  householder_factor(team, a, taus);
  team.each_column(0, u.columns, [&](int j) {
    Matrix x = u.column(j);
    Real sign = j < a.columns && a(j, j) < 0 ? -1 : 1;
    team.group.each(x.rows, [&](int i) { x[i] = i == j ? sign : 0; });
    team.group.sync();
#pragma unroll 1
    for (int k = min(j, a.columns - 1); k >= 0; k--)
      column_reflect(team.group, x, a, k, taus[k]);
  });
}

TEAM_KERNEL svd(Real *values_at, Real *u_at, Real *v_at, Real *a_at, Real *scratch,
                aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix values = team.next(values_at), u = team.next(u_at), v = team.next(v_at);
  Matrix given = team.next(a_at);
  if (given.rows < given.columns) {
    given = given.transposed();
    swap(u, v);
  }
  int n = given.columns;
  Matrix a = team.take(given.rows, n), vectors = team.take(v ? n : 0, n), norms = team.take(n);
  team.copy(a, given);
  int exponent = iteration_start(team, a, vectors);
  sweep(team, n, [&](int round) { return one_sided_round(team, a, vectors, round); });
  team.each_column(0, n, [&](int j) {
    Real scale = team.group.largest_magnitude(a.column(j)).value;
    Real norm = scale > 0 ? scale * scaled_norm(team.group, a.column(j), scale) : 0;
    if (team.group.lane == 0)
      norms[j] = norm;
  });
  columns_sort(team, norms, 1, a, vectors);
  team.each(n, [&](int i) { values[i] = ldexp(norms[i], exponent); });
  team.copy(v, vectors);
  if (u)
    left_vectors(team, u, a, norms);
}
#endif
