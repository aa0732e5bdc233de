// Linear algebra on batches of float32 or float64 matrices. The operands of one call have the same
// batch dimensions. Pivots and `info` are int32, and mean what they do in LAPACK. An absent `b` is
// the identity. `work_size` and `scratch` are those of aotp_team_job.
#ifndef AOTP_OPS_LINALG_H
#define AOTP_OPS_LINALG_H

#include "runtime/program.h"

// The steps of a substitution, in their order.
enum {
  AOTP_EXCHANGE_FIRST = 1, // Of rows, by the pivots.
  AOTP_LOWER = 2,
  AOTP_LOWER_IS_UNIT = 4,
  AOTP_UPPER = 8,
  AOTP_UPPER_IS_UNIT = 16,
  AOTP_UPPER_MIRRORS = 32, // It is the lower triangle, transposed.
  AOTP_EXCHANGE_LAST = 64, // In reverse.
  AOTP_LU_STEPS = AOTP_EXCHANGE_FIRST | AOTP_LOWER | AOTP_LOWER_IS_UNIT | AOTP_UPPER,
};

enum { AOTP_SPECTRAL_INVERSE, AOTP_SPECTRAL_ROOT, AOTP_SPECTRAL_SAME, AOTP_SPECTRAL_ONE };

void aotp_lu(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
             const aotp_view *info, const aotp_view *a, int64_t pivoting, size_t kernel,
             int64_t work_size, const aotp_view *scratch);
// Any of the three results may be NULL; `pivots` is needed for the first.
void aotp_lu_unpack(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
                    const aotp_view *permutation, const aotp_view *lower, const aotp_view *upper,
                    size_t kernel);
// Factors and substitutes in one kernel, for small systems.
void aotp_solve(aotp_run *run, const aotp_view *x, const aotp_view *info, const aotp_view *a,
                const aotp_view *b, size_t kernel, int64_t work_size, const aotp_view *scratch);
// With a `logarithm`, which gets that of the magnitude, `out` gets the sign.
void aotp_determinant(aotp_run *run, const aotp_view *out, const aotp_view *logarithm,
                      const aotp_view *a, size_t kernel, int64_t work_size,
                      const aotp_view *scratch);
void aotp_substitute(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *pivots,
                     const aotp_view *b, int64_t steps, size_t kernel);

// These three read the lower triangle alone.
void aotp_cholesky(aotp_run *run, const aotp_view *factor, const aotp_view *info,
                   const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch);
void aotp_ldl(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
              const aotp_view *info, const aotp_view *a, size_t kernel, int64_t work_size,
              const aotp_view *scratch);
void aotp_eigh(aotp_run *run, const aotp_view *values, const aotp_view *vectors, const aotp_view *a,
               size_t kernel, int64_t work_size, const aotp_view *scratch);
void aotp_ldl_solve(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *pivots,
                    const aotp_view *b, size_t kernel);

// `factors` and `taus` are those of geqrf; `r`, or NULL, gets the upper triangle.
void aotp_qr(aotp_run *run, const aotp_view *factors, const aotp_view *taus, const aotp_view *r,
             const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch);
// x = Q b, or Q^T b, for the reflectors in `a`.
void aotp_reflect(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *taus,
                  const aotp_view *b, int64_t transposed, size_t kernel);
// a = u values v^T. Both `u` and `v` may be NULL, and either may be square.
void aotp_svd(aotp_run *run, const aotp_view *values, const aotp_view *u, const aotp_view *v,
              const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch);
// `values` and `vectors`, which may be NULL, are complex.
void aotp_eig(aotp_run *run, const aotp_view *a, const aotp_view *values, const aotp_view *vectors,
              size_t kernel, int64_t work_size, const aotp_view *scratch);
// out = left function(values) right^T. The tolerances, which may be NULL, are torch.linalg.pinv's.
void aotp_spectral(aotp_run *run, const aotp_view *out, const aotp_view *left,
                   const aotp_view *values, const aotp_view *right, const aotp_view *absolute,
                   const aotp_view *relative, int64_t function, size_t kernel);
void aotp_matrix_exp(aotp_run *run, const aotp_view *out, const aotp_view *a, size_t kernel,
                     int64_t work_size, const aotp_view *scratch);

// Between the rows of `x` and of `y`. Without `y`, `out` is a vector of the pairs within `x`.
void aotp_distances(aotp_run *run, const aotp_view *out, const aotp_view *x, const aotp_view *y,
                    double p, size_t kernel);

#endif
