// The special functions, windows and integer functions that Inductor leaves to ATen. Whatever the
// tensors' type, real functions work in float64 and round once. Poles and values outside a domain
// give what ATen's do.
#include "runtime/kernels/elementwise.cuh"

constexpr double EPSILON = 0x1p-54;
constexpr double EULER_GAMMA = 0.57721566490153286;

// The Bernoulli numbers B2, B4, ... B20.
__device__ inline double bernoulli(int i) {
  constexpr double numbers[] = {1. / 6,       -1. / 30, 1. / 42,      -1. / 30,     5. / 66,
                                -691. / 2730, 7. / 6,   -3617. / 510, 43867. / 798, -174611. / 330};
  return numbers[i];
}

// Reflection, then recurrence up to where the asymptotic series is exact.
__device__ __noinline__ double digamma(double x) {
  if (x == 0)
    return copysign(INFINITY, -x);
  if (x < 0 && x == trunc(x))
    return NAN;
  double sum = 0, series = 0;
  if (x < 0) {
    sum = -M_PI * cospi(x) / sinpi(x);
    x = 1 - x;
  }
  for (; x < 10; x++)
    sum -= 1 / x;
#pragma unroll
  for (int k = 8; k > 0; k--)
    series = (series + bernoulli(k - 1) / (2 * k)) * (1 / (x * x));
  return sum + log(x) - 0.5 / x - series;
}

// Hurwitz's, by Euler-Maclaurin summation.
__device__ __noinline__ double zeta(double s, double q) {
  if (s == 1)
    return INFINITY;
  if (s < 1)
    return NAN;
  if (q <= 0 && q == floor(q))
    return INFINITY;
  if (isnan(s + q) || (q <= 0 && s != floor(s)))
    return NAN;
  double sum = 0, term;
  for (;; q++) {
    term = pow(q, -s);
    if (q >= s + 12)
      break;
    sum += term;
    if (!isfinite(sum) || (q > 0 && term * (1 + q / (s - 1)) <= EPSILON * fabs(sum)))
      return sum;
  }
  sum += term * (q / (s - 1) + 0.5);
  term *= s / (2 * q);
#pragma unroll
  for (int k = 1; k <= 10; k++) {
    sum += bernoulli(k - 1) * term;
    term *= (s + 2 * k - 1) * (s + 2 * k) / (q * q * ((2 * k + 1) * (2 * k + 2)));
  }
  return sum;
}

__device__ inline double polygamma(double n, double x) {
  if (n == 0)
    return digamma(x);
  if (n == 1 && x < 0.5) {
    double cosecant = M_PI / sinpi(x);
    return cosecant * cosecant - zeta(2, 1 - x);
  }
  if (n == 1 && isinf(x))
    return 0;
  return (int64_t(n) % 2 ? 1 : -1) * tgamma(n + 1) * zeta(n + 1, x);
}

// x / a - 1 - log(x / a)
__device__ __noinline__ double gamma_distance(double a, double x) {
  double excess = (x - a) / a;
  return excess - (fabs(excess) < 0.5 ? log1p(excess) : log(x / a));
}

// x^a e^-x / Gamma(a). For a large `a`, Stirling's series lets the large terms cancel exactly.
__device__ inline double gamma_density(double a, double x) {
  if (a < 20)
    return exp(a * log(x) - x - lgamma(a));
  double series = 0;
#pragma unroll
  for (int k = 6; k > 0; k--)
    series = series * (1 / (a * a)) + bernoulli(k - 1) / (2 * k * (2 * k - 1));
  return sqrt(a / (2 * M_PI)) * exp(-a * gamma_distance(a, x) - series / a);
}

// Temme's expansion, uniform in x, for an `a` at which the series would take thousands of terms.
__device__ inline double gamma_uniform(double a, double x, double side) {
  double eta = copysign(sqrt(2 * gamma_distance(a, x)), x - a);
  double tail = erfc(side * eta * sqrt(a / 2)) / 2;
  if (!(fabs(eta) < 1))
    return tail;
  double first = -1. / 3 + eta * (1. / 12 + eta * (-2. / 135 + eta * (1. / 864 + eta / 2835)));
  double second = -1. / 540 + eta * (-1. / 288 + eta / 378);
  return tail + side * exp(-a * eta * eta / 2) / sqrt(2 * M_PI * a) * (first + second / a);
}

// The regularised incomplete gamma function: Q if `upper`, else P.
__device__ __noinline__ double incomplete_gamma(double a, double x, bool upper) {
  if (!(a >= 0 && x >= 0) || (a == 0 && x == 0) || (isinf(a) && isinf(x)))
    return NAN;
  if (a == 0 || isinf(x))
    return !upper;
  if (x == 0 || isinf(a))
    return upper;
  if (a > 1e5)
    return gamma_uniform(a, x, upper ? 1 : -1);
  double density = gamma_density(a, x);
  if (x < a + 1) {
    double sum = 1;
    for (double term = 1, k = a + 1; term > EPSILON * sum; k++)
      sum += term *= x / k;
    return upper ? 1 - density * sum / a : density * sum / a;
  }
  // Legendre's continued fraction, by Lentz's method.
  double b = x + 1 - a, c = INFINITY, d = 1 / b, fraction = d;
  for (double k = 1; k < 10000; k++) {
    b += 2;
    d = 1 / (b + k * (a - k) * d);
    c = b + k * (a - k) / c;
    fraction *= c * d;
    if (fabs(c * d - 1) < 8 * EPSILON)
      break;
  }
  return upper ? density * fraction : 1 - density * fraction;
}

// e^-x I(order, x) for x >= 0: CUDA's own until that overflows, then Hankel's series.
template <int order> __device__ inline double scaled_bessel_i(double x) {
  if (x < 700)
    return (order ? cyl_bessel_i1(x) : cyl_bessel_i0(x)) * exp(-x);
  double sum = 1, term = 1;
#pragma unroll 1
  for (int k = 1; k <= 6; k++)
    sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  return sum * rsqrt(2 * M_PI * x);
}

// e^x K(order, x) is the integral of exp(-x (cosh t - 1)) cosh(order t) over t > 0. At this step
// the trapezoidal rule gives it to the last digit, in about 25 terms.
__device__ __noinline__ double scaled_bessel_k(double order, double x) {
  if (!(x > 0) || isinf(x))
    return x == 0 ? INFINITY : x > 0 ? 0 : NAN;
  if (x < 1e-9)
    return (1 + x) * (order == 0 ? -log(x / 2) - EULER_GAMMA : 1 / x);
  double step = fmin(0.2, 0.5 * rsqrt(x)), sum = 0.5, term = 1;
  for (int i = 1; term > EPSILON * sum; i++) {
    double half = sinh(i * step / 2);
    sum += term = exp(-2 * half * half * x) * cosh(order * i * step);
  }
  return sum * step;
}

__device__ inline double bessel_k(double order, double x) {
  return scaled_bessel_k(order, x) * exp(-x);
}

__device__ inline double airy_series(double x) {
  double even = 0.35502805388781724, odd = -0.25881940379280680 * x, sum = even + odd;
#pragma unroll 1
  for (int k = 3; k < 100; k += 3) {
    even *= x * x * x / (k * (k - 1));
    odd *= x * x * x / (k * (k + 1));
    sum += even + odd;
  }
  return sum;
}

__device__ inline double airy_ai(double x) {
  if (!isfinite(x))
    return NAN;
  double phase = 2. / 3 * fabs(x) * sqrt(fabs(x));
  if (x > 1)
    return sqrt(x / 3) / M_PI * bessel_k(1. / 3, phase);
  if (x > -7)
    return airy_series(x);
  // The asymptotic series, whose terms shrink for 24 steps at least; each turns the sum by 90°.
  double cosine = 1, sine = 0, term = 1;
#pragma unroll 1
  for (int k = 1; k <= 24; k++) {
    term *= (6 * k - 5) * (6 * k - 1) / (72 * k * phase);
    (k % 2 ? sine : cosine) += k & 2 ? -term : term;
  }
  double turn = phase / M_PI - 0.25;
  return (cosine * cospi(turn) + sine * sinpi(turn)) * rsqrt(M_PI * sqrt(-x));
}

__device__ inline double log_ndtr(double x) {
  double t = x * M_SQRT1_2;
  return x < -1 ? log(erfcx(-t) / 2) - t * t : log1p(-erfc(t) / 2);
}

// The polynomial of degree `n` in the family that starts with 1 and `first`, and goes on by
// next(k, p[k], p[k - 1]).
template <typename Next> __device__ inline double recurrence(double n, double first, Next next) {
  if (!(n >= 1))
    return n > -1;
  double before = 1, last = first;
  for (double k = 1; k < trunc(n) && !isnan(last); k++) {
    double following = next(k, last, before);
    before = last;
    last = following;
  }
  return last;
}

// The four kinds differ only in their polynomial of degree 1.
__device__ __noinline__ double chebyshev(double x, double n, double first) {
  n = trunc(n);
  if (n > 64 && fabs(x) == 1)
    return (x < 0 && fmod(n, 2.) != 0 ? -1 : 1) * (first * x * n - (n - 1));
  if (n > 64 && fabs(x) < 1) {
    double turn = acos(x) / M_PI;
    return cospi(n * turn) + (first - x) * sinpi(n * turn) / sinpi(turn);
  }
  return recurrence(n, first, [=](double, double p, double q) { return 2 * x * p - q; });
}

__device__ inline double legendre(double x, double n) {
  return recurrence(
      n, x, [=](double k, double p, double q) { return ((2 * k + 1) * x * p - k * q) / (k + 1); });
}

__device__ inline double laguerre(double x, double n) {
  return recurrence(n, 1 - x, [=](double k, double p, double q) {
    return ((2 * k + 1 - x) * p - k * q) / (k + 1);
  });
}

// `scale` is 2 for the physicists' and 1 for the probabilists'.
__device__ inline double hermite(double x, double n, double scale, int dtype) {
  if (trunc(n) > (dtype == AOTP_FLOAT64 ? 512 : 128))
    return NAN;
  return recurrence(n, scale * x,
                    [=](double k, double p, double q) { return scale * (x * p - k * q); });
}

// Of a Dirichlet sample: neither 0 nor 1 once rounded, so that its density can be computed.
__device__ inline double share(double fraction, int dtype) {
  double gap = dtype == AOTP_FLOAT64   ? 0x1p-52
               : dtype == AOTP_FLOAT32 ? 0x1p-23
               : dtype == AOTP_FLOAT16 ? 0x1p-10
                                       : 0x1p-7;
  return isnan(fraction) ? fraction : fmin(fmax(fraction, least_normal(dtype)), 1 - gap);
}

#define FUNCTION(name, operands, ...) ELEMENTWISE(name, double, operands, (__VA_ARGS__))
FUNCTION(digamma, 1, digamma(a))
FUNCTION(polygamma, 2, polygamma(a, b))
FUNCTION(zeta, 2, zeta(a, b))
FUNCTION(igamma, 2, incomplete_gamma(a, b, false))
FUNCTION(igammac, 2, incomplete_gamma(a, b, true))
FUNCTION(ndtr, 1, normcdf(a))
FUNCTION(ndtri, 1, normcdfinv(a))
FUNCTION(log_ndtr, 1, log_ndtr(a))
FUNCTION(i0e, 1, scaled_bessel_i<0>(fabs(a)))
FUNCTION(i1e, 1, copysign(scaled_bessel_i<1>(fabs(a)), a))
FUNCTION(k0, 1, bessel_k(0, a))
FUNCTION(k1, 1, bessel_k(1, a))
FUNCTION(k0e, 1, scaled_bessel_k(0, a))
FUNCTION(k1e, 1, scaled_bessel_k(1, a))
FUNCTION(spherical_j0, 1, a == 0 ? 1 : isinf(a) ? 0 : sin(a) / a)
FUNCTION(airy_ai, 1, airy_ai(a))
FUNCTION(chebyshev_t, 2, chebyshev(a, b, a))
FUNCTION(chebyshev_u, 2, chebyshev(a, b, 2 * a))
FUNCTION(chebyshev_v, 2, chebyshev(a, b, 2 * a - 1))
FUNCTION(chebyshev_w, 2, chebyshev(a, b, 2 * a + 1))
FUNCTION(shifted_chebyshev_t, 2, chebyshev(2 * a - 1, b, 2 * a - 1))
FUNCTION(shifted_chebyshev_u, 2, chebyshev(2 * a - 1, b, 4 * a - 2))
FUNCTION(shifted_chebyshev_v, 2, chebyshev(2 * a - 1, b, 4 * a - 3))
FUNCTION(shifted_chebyshev_w, 2, chebyshev(2 * a - 1, b, 4 * a - 1))
FUNCTION(legendre, 2, legendre(a, b))
FUNCTION(laguerre, 2, laguerre(a, b))
FUNCTION(hermite_h, 2, hermite(a, b, 2, plan.dtypes[0]))
FUNCTION(hermite_he, 2, hermite(a, b, 1, plan.dtypes[0]))
FUNCTION(real_pow, 2, pow(a, b))

// What follows a draw of random numbers.
FUNCTION(dropout, 3, a *b *(c == 0 ? 0 : 1 / c))
FUNCTION(leaky_slope, 2, a <= 0 ? b : 1)
FUNCTION(leaky_relu, 2, a <= 0 ? a * b : a)
FUNCTION(share, 2, share(a / b, plan.dtypes[0]))

// These fill a vector, and depend on the place in it. For a window, `a` is the period.
__device__ inline double window_place(double period, int64_t length) {
  return length == 1 ? 0 : 2 * thread_place() / period - 1; // From -1 to 1.
}

__device__ inline double blackman(double t) {
  return 0.42 + 0.5 * cospi(t) + 0.08 * cospi(2 * t);
}

__device__ inline double kaiser(double t, double beta) {
  return cyl_bessel_i0(beta * sqrt(fmax(0., 1 - t * t))) / cyl_bessel_i0(beta);
}

__device__ inline double signed_frequency(int64_t length) {
  return thread_place() - (thread_place() < (length + 1) / 2 ? 0 : length);
}

FUNCTION(hamming_window, 3,
         plan.first.count == 1 ? 1 : b + c * cospi(window_place(a, plan.first.count)))
FUNCTION(blackman_window, 1, blackman(window_place(a, plan.first.count)))
FUNCTION(bartlett_window, 1, 1 - fabs(window_place(a, plan.first.count)))
FUNCTION(kaiser_window, 2, kaiser(window_place(a, plan.first.count), b))
FUNCTION(fftfreq, 2, signed_frequency(plan.first.count) / (a * b))
FUNCTION(rfftfreq, 2, thread_place() / (a * b))

__device__ inline int64_t gcd(int64_t a, int64_t b) {
  uint64_t x = a < 0 ? 0 - uint64_t(a) : a, y = b < 0 ? 0 - uint64_t(b) : b;
  while (y != 0) {
    uint64_t rest = x % y;
    x = y;
    y = rest;
  }
  return x;
}

// A negative power is truncated to an integer.
__device__ inline int64_t integer_pow(int64_t base, int64_t power) {
  if (power < 0)
    return base == 1 || base == -1 ? (power & 1 ? base : 1) : 0;
  uint64_t product = 1;
  for (uint64_t square = base; power > 0; power >>= 1, square *= square)
    product *= power & 1 ? square : 1;
  return product;
}

ELEMENTWISE(gcd, int64_t, 2, gcd(a, b))
ELEMENTWISE(integer_pow, int64_t, 2, integer_pow(a, b))
