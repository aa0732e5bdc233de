// The device's side of runtime/ops/teams.h. A team is groups of lanes. A group lies within a warp
// and works on one column at a time, its lanes on the rows. What all groups need, such as a pivot,
// each finds for itself, so a team passes nothing around but its matrices.
#ifndef KERNELS_TEAM_CUH
#define KERNELS_TEAM_CUH

#include "runtime/ops/teams.h"

using Real = REAL;
constexpr Real EPSILON = sizeof(Real) == 8 ? 0x1p-52 : 0x1p-23;

#define TEAM_KERNEL extern "C" __global__ __launch_bounds__(AOTP_TEAM_THREADS) void

template <typename T> struct View {
  T *data;
  int rows, columns, row_stride, column_stride;

  __device__ explicit operator bool() const { return data; }
  __device__ T &operator()(int i, int j) const { return data[i * row_stride + j * column_stride]; }
  __device__ T &operator[](int i) const { return data[i * row_stride]; }
  __device__ View transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  __device__ View column(int j) const { return {data + j * column_stride, rows, 1, row_stride, 0}; }
  __device__ View from_row(int i) const {
    return {data + i * row_stride, rows - i, columns, row_stride, column_stride};
  }
  __device__ View first_columns(int count) const {
    return {data, rows, count, row_stride, column_stride};
  }
  // Backwards along both axes, which makes an upper triangle a lower one.
  __device__ View reversed() const {
    return {&(*this)(rows - 1, columns - 1), rows, columns, -row_stride, -column_stride};
  }
  // The element of a symmetric matrix that lies in its lower triangle.
  __device__ T &lower(int i, int j) const { return (*this)(max(i, j), min(i, j)); }
};
using Matrix = View<Real>;

template <typename T> __device__ inline void swap(T &a, T &b) {
  T first = a;
  a = b;
  b = first;
}

struct Largest {
  Real value;
  int index;
};

// Each of these is called by all the lanes of a group.
struct Group {
  int lane = threadIdx.x, lanes = blockDim.x;
  unsigned mask = mask_of(lanes);

  // Of the `size` neighbouring threads, a power of two, that this one is among.
  __device__ static unsigned mask_of(int size) {
    int in_warp = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
    return size >= 32 ? ~0u : ((1u << size) - 1) << (in_warp & -size);
  }

  __device__ void sync() const { __syncwarp(mask); }

  template <typename Visit> __device__ void each(int count, Visit visit) const {
#pragma unroll 1
    for (int i = lane; i < count; i += lanes)
      visit(i);
  }

  __device__ Real total(Real own) const {
#pragma unroll 1
    for (int step = 1; step < lanes; step *= 2)
      own += __shfl_xor_sync(mask, own, step);
    return own;
  }

  template <typename Term> __device__ Real sum(int count, Term term) const {
    Real own = 0;
#pragma unroll 2
    for (int i = lane; i < count; i += lanes)
      own += term(i);
    return total(own);
  }

  // The first of the largest terms; a NaN counts as infinite.
  template <typename Term> __device__ Largest largest(int count, Term term) const {
    Largest best = {-INFINITY, 0};
    auto include = [&](Real value, int index) {
      if (value > best.value || (value == best.value && index < best.index))
        best = {value, index};
    };
    each(count, [&](int i) {
      Real value = term(i);
      include(value == value ? value : Real(INFINITY), i);
    });
#pragma unroll 1
    for (int step = 1; step < lanes; step *= 2) {
      Real value = __shfl_xor_sync(mask, best.value, step);
      include(value, __shfl_xor_sync(mask, best.index, step));
    }
    return best;
  }

  __device__ Largest largest_magnitude(Matrix x) const {
    return largest(x.rows, [&](int i) { return fabs(x[i]); });
  }

  // Calls `change(i, x[i], y[i])` on copies. Several rows are loaded before any is stored, since a
  // large matrix lies in global memory, and the compiler may not move a load past a store.
  template <typename Change> __device__ void update(Matrix x, Matrix y, Change change) const {
    constexpr int AHEAD = 4;
    int i = lane;
#pragma unroll 1
    for (; i + (AHEAD - 1) * lanes < x.rows; i += AHEAD * lanes) {
      Real xs[AHEAD], ys[AHEAD];
      for (int u = 0; u < AHEAD; u++) {
        xs[u] = x[i + u * lanes];
        ys[u] = y[i + u * lanes];
      }
      for (int u = 0; u < AHEAD; u++)
        change(i + u * lanes, xs[u], ys[u]);
    }
#pragma unroll 1
    for (; i < x.rows; i += lanes)
      change(i, x[i], y[i]);
  }

  // x -= factor * y
  __device__ void subtract(Matrix x, Real factor, Matrix y) const {
    update(x, y, [&](int i, Real from, Real term) { x[i] = from - factor * term; });
  }

  // Column `j` of `from`, or of the identity if that is absent.
  __device__ void load(Matrix x, Matrix from, int j) const {
    each(x.rows, [&](int i) { x[i] = from ? from(i, j) : Real(i == j); });
    sync();
  }
};

struct Team {
  const aotp_team_plan &plan;
  Group group;
  int size = blockDim.x * blockDim.y, rank = threadIdx.y * blockDim.x + threadIdx.x;
  int64_t index = int64_t(blockIdx.x) * blockDim.z + threadIdx.z;
  int64_t matrix = plan.parts > 1 ? index / plan.parts : index;
  int column = index - matrix * plan.parts; // Where a team has only one.
  int operand_count = 0, work_taken = 0;
  Real *work;

  __device__ Team(const aotp_team_plan &given, Real *scratch) : plan(given) {
    extern __shared__ Real shared[];
    work = scratch ? scratch + index * plan.work_size : shared + threadIdx.z * plan.work_size;
  }

  __device__ bool is_idle() const { return index >= plan.teams; }

  // The team's part of each of the kernel's pointers, which must be asked for in their order.
  template <typename T> __device__ View<T> next(T *data) {
    const aotp_team_operand &operand = plan.operands[operand_count++];
    uint64_t place = matrix;
#pragma unroll 1
    for (int d = 0; data && d < plan.batch_rank; d++) {
      uint64_t outer = d + 1 < plan.batch_rank ? place / uint64_t(plan.batch_sizes[d]) : 0;
      data += (place - outer * plan.batch_sizes[d]) * operand.batch_strides[d];
      place = outer;
    }
    return {data, operand.rows, operand.columns, operand.row_stride, operand.column_stride};
  }

  // A matrix in the team's own memory, whose size passes/select/linalg.c has worked out.
  __device__ Matrix take(int rows, int columns = 1) {
    Matrix taken = {work + work_taken, rows, columns, 1, rows};
    work_taken += rows * columns;
    if (work_taken > plan.work_size)
      __trap();
    return taken;
  }

  __device__ void sync() const {
    if (size > 32)
      __syncthreads();
    else
      __syncwarp(Group::mask_of(size));
  }

  __device__ bool any(bool holds) const {
    return size > 32 ? __syncthreads_or(holds) : __any_sync(Group::mask_of(size), holds);
  }

  // These three share out their indices among threads, groups and both, and then wait for the team.
  template <typename Visit> __device__ void each(int count, Visit visit) const {
#pragma unroll 1
    for (int i = rank; i < count; i += size)
      visit(i);
    sync();
  }

  template <typename Visit> __device__ void each_column(int first, int end, Visit visit) const {
#pragma unroll 1
    for (int j = first + threadIdx.y; j < end; j += blockDim.y)
      visit(j);
    sync();
  }

  template <typename Value> __device__ void set(Matrix to, Value value) const {
    each_column(0, to ? to.columns : 0,
                [&](int j) { group.each(to.rows, [&](int i) { to(i, j) = value(i, j); }); });
  }

  __device__ void copy(Matrix to, Matrix from) const {
    set(to, [&](int i, int j) { return from(i, j); });
  }
};

#endif
