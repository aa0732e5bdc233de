// What steps on the CPU call of ATen and of Inductor, in the C++ that the translator reads. It is
// inlined for one lane. calls.c says how a call is matched, and has the primitives.
//   T, N0 to N2   the template's first type (or the class's), and its numbers
//   __lane        this thread's place in the vector, of __width elements

// ---- Vectors and masks ----

auto member_loadu(auto *p, auto count) { return __lane < count ? T(p[__lane]) : T(0); }
auto member_loadu(auto *p) { return __lane < __width ? T(p[__lane]) : T(0); }
// A mask can be set past the end of the last row, and booleans are loaded whatever the mask.
auto member_loadu(auto mask, auto *p) {
  return mask && __lane < __width && __inside(p + __lane) ? T(p[__lane]) : T(0);
}
auto member_from(auto *p, auto count) {
  return __lane < count && __inside(p + __lane) ? T(p[__lane]) : T(0);
}
auto member_from(auto *p) { return T::from(p, __width); }
auto member_from(auto x) { return T(x); }
void member_store(auto x, Array p, auto count) {
  for (long i = 0; i < count; i++)
    p[i] = __lane_of(x, i);
}
void member_store(auto x, auto *p, auto count) {
  __sync();
  if (__lane < count)
    p[__lane] = x;
  __sync();
}
void member_store(auto x, auto *p) { x.store(p, __width); }
auto member_arange(auto start, auto step) { return T(start) + T(__lane) * T(step); }
auto member_blendv(auto a, auto b, auto mask) { return T(mask ? b : a); }
auto member_blend(auto a, auto b) { return T(N0 >> __lane & 1 ? b : a); }
auto member_set(auto a, auto b, auto count) { return __lane < count ? b : a; }
auto member_all_zero(auto mask) { return !__any(mask && __lane < __width); }
auto member_all_masked(auto mask) { return !__any(!mask && __lane < __width); }
auto member_is_masked(auto mask, auto lane) { return __lane_of(mask, lane); }
auto inductor_vec_mask_cast(auto mask) { return mask != 0; }

void transpose_mxn(auto *from, auto from_row, auto *to, auto to_row) {
  transpose_mxn<T, N2>(from, from_row, to, to_row, N0, N1);
}
void transpose_mxn(auto *from, auto from_row, auto *to, auto to_row, auto rows, auto columns) {
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < columns; j++) {
      if constexpr (N0)
        to[j * to_row + i] += from[i * from_row + j];
      else
        to[j * to_row + i] = from[i * from_row + j];
    }
}

// ---- Numbers ----

auto member_infinity() { return T(1.0 / 0.0); }
auto member_quiet_NaN() { return T(0.0 / 0.0); }
auto member_max() { return T(0) | T(~uint64_t(0) >> (64 - 8 * sizeof(T) + is_signed_v<T>)); }
auto member_min() { return T(is_signed_v<T> ? ~T::max() : 0); }
auto member_neg(auto x) { return -x; }
auto member_round(auto x) { return nearbyint(x); }
auto member_reciprocal(auto x) { return 1 / x; }
auto member_rsqrt(auto x) { return 1 / sqrt(x); }
auto member_exp_u20(auto x) { return exp(x); }
auto round_convert(auto x) { return convert<T>(nearbyint(x)); }
auto sqrt_without_errno(auto x) { return sqrt(x); }
auto calc_erfinv(auto x) { return erfinv(x); }
auto calc_erfcx(auto x) { return erfcx(x); }
auto calc_ndtr(auto x) { return normcdf(x); }
auto calc_ndtri(auto x) { return normcdfinv(x); }
auto calc_i0(auto x) { return i0(x); }
auto calc_i1(auto x) { return i1(x); }
auto fmadd(auto x, auto y, auto z) { return fma(x, y, z); }
auto lrint(auto x) { return long(nearbyint(x)); }
auto abs(auto x) { return decltype(x)(x <= 0 ? 0 - x : x); }
auto isnan(auto x) { return x != x; }
auto isinf(auto x) { return abs(x) == 1.0 / 0.0; }
auto signbit(auto x) { return bit_cast<long>(double(x)) < 0; }
auto frexp(auto x, auto *exponent) { *exponent = frexp_exponent(x); return frexp_fraction(x); }
auto frexp(auto x, auto exponent) { exponent = frexp_exponent(x); return frexp_fraction(x); }
auto nextafter(auto x, auto y) {
  return sizeof(decltype(x)) == 8 ? next_double(x, y) : next_float(x, y);
}
auto min(auto a, auto b) { return b < a ? b : a; }
auto max(auto a, auto b) { return a < b ? b : a; }
auto clamp_min(auto x, auto least) { return max(x, least); }
auto minimum(auto a, auto b) { return a != a || a < b ? a : b; }
auto maximum(auto a, auto b) { return a != a || a > b ? a : b; }
auto min_propagate_nan(auto a, auto b) { return minimum(a, b); }
auto max_propagate_nan(auto a, auto b) { return maximum(a, b); }

void TORCH_CHECK(auto holds, auto message) { if (!holds) throw message; }
void AOTI_TORCH_CHECK(auto holds, auto message) { TORCH_CHECK(holds, message); }
void STD_TORCH_CHECK(auto holds, auto message) { TORCH_CHECK(holds, message); }
auto nonzero(auto divisor) {
  TORCH_CHECK(divisor != 0 || __lane >= __width, "division by zero");
  return divisor;
}
auto rounds_down(auto rest, auto b) { return rest != 0 && (rest < 0) != (b < 0); }
auto div_floor_integer(auto a, auto b) { return a / b - rounds_down(a % b, b); }
auto floor_divide_integral(auto a, auto b) { return div_floor_integer(a, nonzero(b)); }
auto mod(Integer a, Integer b) { return a % nonzero(b); }
auto mod(auto a, auto b) { return fmod(a, b); }
auto div_mod(auto a, auto b) {
  auto rest = mod(a, b);
  return rounds_down(rest, b) ? rest + b : rest;
}
auto remainder_integral(auto a, auto b) { return decltype(a)(div_mod(a, b)); }
// As Python divides: the remainder is exact, and the quotient follows from it.
auto div_floor_floating(auto a, auto b) {
  auto rest = fmod(a, b);
  auto quotient = (a - rest) / b - rounds_down(rest, b);
  auto whole = floor(quotient);
  return b == 0 ? a / b : quotient == 0 ? copysign(whole, a / b) : whole + (quotient - whole > 0.5);
}
auto div_floor_floating_vec(auto a, auto b) { return div_floor_floating(a, b); }

auto normalized_rand_cpu(uint32_t seed, uint32_t offset) {
  return float(uint32_t(philox(seed, offset, 0)) >> 8) / 16777216;
}
auto randn_cpu(uint32_t seed, uint32_t offset) {
  return float(normcdfinv((philox(seed, offset, 0) + 0.5) / 4294967296));
}
auto randint64_cpu(uint32_t seed, uint32_t offset, long low, long high) {
  auto bits = uint64_t(philox(seed, offset, 1)) << 32 | uint64_t(philox(seed, offset, 0));
  return long(bits % uint64_t(high - low)) + low;
}

// ---- Reductions ----

auto omp_get_max_threads() { return 1; }
auto omp_get_thread_num() { return 0; }

// Nests that add to memory run in one group of threads, so they need no atomics.
void atomic_add(auto *p, auto x) { *p += x; }
void atomic_add_vec(auto *p, auto index, auto x, auto count) {
  for (long i = 0; i < count; i++)
    p[__lane_of(index, i)] += __lane_of(x, i);
}
void atomic_add_vec(auto *p, auto index, auto x) { atomic_add_vec(p, index, x, __width); }

auto vec_reduce_all(auto combine, auto x) {
  auto all = x;
  for (long i = 1; i < __width; i++)
    all = combine(all, __lane_of(x, i));
  return __lane_of(all, 0);
}
auto simd_vec_reduce_all(auto combine, auto x) { return vec_reduce_all(combine, x); }
auto max_masked_reduce(auto a, auto b, auto count) { return a.set(maximum(a, b), count); }
auto min_masked_reduce(auto a, auto b, auto count) { return a.set(minimum(a, b), count); }
auto sum_masked_reduce(auto a, auto b, auto count) { return a.set(a + b, count); }
auto prod_masked_reduce(auto a, auto b, auto count) { return a.set(a * b, count); }
auto xor_sum_masked_reduce(auto a, auto b, auto count) { return a.set(a ^ b, count); }
auto any_masked_reduce(auto a, auto b, auto count) { return a.set(a | b, count); }

auto cascade_sum_combine(auto x, CascadeSumHelper all) { return all.sum += x; }
auto cascade_sum_combine(auto x, auto count, CascadeSumHelper all) {
  return all.sum += __lane < count ? x : 0;
}
auto cascade_sum_final(CascadeSumHelper all) { return all.sum; }

auto welford_combine(Welford a, auto mean, auto m2, auto weight) {
  auto total = a.weight + weight;
  auto delta = mean == a.mean ? 0 : mean - a.mean;
  auto share = total == 0 ? 0 : weight / total;
  auto spread = a.weight * weight == 0 ? 0 : delta * delta * a.weight * share;
  return decltype(a)(weight == 0 ? a.mean : a.mean + delta * share, a.m2 + m2 + spread, total);
}
auto welford_combine(Welford a, auto mean, auto m2, auto weight, auto count) {
  return welford_combine(a, mean, __lane < count ? m2 : 0, __lane < count ? weight : 0);
}
auto welford_combine(Welford a, Welford b) { return welford_combine(a, b.mean, b.m2, b.weight); }
auto welford_combine(Welford a, WelfordHelper unused) { return a; }
// x - x makes the variance of an infinity a NaN.
auto welford_combine(Welford a, auto x) { return welford_combine(a, x, x - x, 1); }
auto welford_combine(Welford a, auto x, WelfordHelper unused) { return welford_combine(a, x); }
auto welford_combine(Welford a, auto x, auto count) {
  return welford_combine(a, x, x - x, 1, count);
}
auto welford_combine(Welford a, auto x, auto count, WelfordHelper unused) {
  return welford_combine(a, x, count);
}
auto welford_vec_reduce_all(Welford x) {
  auto all = Welford();
  for (long i = 0; i < __width; i++)
    all = welford_combine(all, __lane_of(x.mean, i), __lane_of(x.m2, i), __lane_of(x.weight, i));
  return all;
}

// A NaN beats every number, and the first of equals wins.
auto arg_combine(IndexValue a, auto x, auto index, auto beats) {
  auto tied = x == a.value || (x != x && a.value != a.value);
  auto wins = tied ? index < a.index : beats || x != x;
  return decltype(a)(wins ? index : a.index, wins ? x : a.value);
}
auto argmin_combine(IndexValue a, auto x, auto index) { return arg_combine(a, x, index, x < a.value); }
auto argmax_combine(IndexValue a, auto x, auto index) { return arg_combine(a, x, index, x > a.value); }
auto argmin_combine(IndexValue a, IndexValue b) { return argmin_combine(a, b.value, b.index); }
auto argmax_combine(IndexValue a, IndexValue b) { return argmax_combine(a, b.value, b.index); }
auto arg_set(IndexValue a, IndexValue b, auto count) {
  return decltype(a)(a.index.set(b.index, count), a.value.set(b.value, count));
}
// N2 says whether the lanes lie along the reduced dimension.
auto argmin_combine_vec(IndexValue a, auto x, auto index) { return argmin_combine(a, x, index + N2 * __lane); }
auto argmax_combine_vec(IndexValue a, auto x, auto index) { return argmax_combine(a, x, index + N2 * __lane); }
auto argmin_combine_vec(IndexValue a, auto x, auto index, auto count) {
  return arg_set(a, argmin_combine(a, x, index + N2 * __lane), count);
}
auto argmax_combine_vec(IndexValue a, auto x, auto index, auto count) {
  return arg_set(a, argmax_combine(a, x, index + N2 * __lane), count);
}
auto argmin_combine_vec(IndexValue a, IndexValue b) { return argmin_combine(a, b); }
auto argmax_combine_vec(IndexValue a, IndexValue b) { return argmax_combine(a, b); }
auto arg_lane(IndexValue x, auto lane) {
  return IndexValue<decltype(__lane_of(x.value, 0))>(__lane_of(x.index, lane), __lane_of(x.value, lane));
}
auto argmin_vec_reduce_all(IndexValue x) {
  auto all = arg_lane(x, 0);
  for (long i = 1; i < __width; i++)
    all = argmin_combine(all, arg_lane(x, i));
  return all;
}
auto argmax_vec_reduce_all(IndexValue x) {
  auto all = arg_lane(x, 0);
  for (long i = 1; i < __width; i++)
    all = argmax_combine(all, arg_lane(x, i));
  return all;
}
