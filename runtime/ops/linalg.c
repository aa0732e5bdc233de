#include "runtime/ops/linalg.h"

#include "runtime/ops/teams.h"

// VIEWS(2, x, info, a) says that the first two are written.
#define VIEWS(written_count, ...)                                                                  \
  .views = {__VA_ARGS__}, .count = AOTP_COUNT(((const aotp_view *[]){__VA_ARGS__})),               \
  .written = (written_count)
#define EACH_MATRIX(view) .matrices = (view), .work_size = work_size, .scratch = scratch
#define EACH_COLUMN(view) .matrices = (view), .by_column = true
#define LAUNCH(...) aotp_teams_launch(run, kernel, &(aotp_team_job){__VA_ARGS__})

static int64_t last_size(const aotp_view *view) {
  return view->shape[view->rank - 1];
}

void aotp_lu(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
             const aotp_view *info, const aotp_view *a, int64_t pivoting, size_t kernel,
             int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(3, factors, pivots, info, a), EACH_MATRIX(a), .mode = pivoting);
}

void aotp_lu_unpack(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
                    const aotp_view *permutation, const aotp_view *lower, const aotp_view *upper,
                    size_t kernel) {
  LAUNCH(VIEWS(3, permutation, lower, upper, factors, pivots), .matrices = factors);
}

void aotp_solve(aotp_run *run, const aotp_view *x, const aotp_view *info, const aotp_view *a,
                const aotp_view *b, size_t kernel, int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(2, x, info, a, b), EACH_MATRIX(a));
}

void aotp_determinant(aotp_run *run, const aotp_view *out, const aotp_view *logarithm,
                      const aotp_view *a, size_t kernel, int64_t work_size,
                      const aotp_view *scratch) {
  LAUNCH(VIEWS(2, out, logarithm, a), EACH_MATRIX(a));
}

void aotp_substitute(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *pivots,
                     const aotp_view *b, int64_t steps, size_t kernel) {
  LAUNCH(VIEWS(1, x, a, pivots, b), EACH_COLUMN(x), .work_size = last_size(a), .mode = steps);
}

void aotp_cholesky(aotp_run *run, const aotp_view *factor, const aotp_view *info,
                   const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(2, factor, info, a), EACH_MATRIX(a));
}

void aotp_ldl(aotp_run *run, const aotp_view *factors, const aotp_view *pivots,
              const aotp_view *info, const aotp_view *a, size_t kernel, int64_t work_size,
              const aotp_view *scratch) {
  LAUNCH(VIEWS(3, factors, pivots, info, a), EACH_MATRIX(a));
}

void aotp_eigh(aotp_run *run, const aotp_view *values, const aotp_view *vectors, const aotp_view *a,
               size_t kernel, int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(2, values, vectors, a), EACH_MATRIX(a));
}

void aotp_ldl_solve(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *pivots,
                    const aotp_view *b, size_t kernel) {
  LAUNCH(VIEWS(1, x, a, pivots, b), EACH_COLUMN(x), .work_size = last_size(a));
}

void aotp_qr(aotp_run *run, const aotp_view *factors, const aotp_view *taus, const aotp_view *r,
             const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(3, factors, taus, r, a), EACH_MATRIX(a));
}

void aotp_reflect(aotp_run *run, const aotp_view *x, const aotp_view *a, const aotp_view *taus,
                  const aotp_view *b, int64_t transposed, size_t kernel) {
  LAUNCH(VIEWS(1, x, a, taus, b), EACH_COLUMN(x), .mode = transposed);
}

// The kernel works on the transpose of a wide matrix, and its team is shaped for that.
void aotp_svd(aotp_run *run, const aotp_view *values, const aotp_view *u, const aotp_view *v,
              const aotp_view *a, size_t kernel, int64_t work_size, const aotp_view *scratch) {
  aotp_view tall = *a;
  tall.shape[a->rank - 1] = last_size(values);
  if (last_size(a) > last_size(values))
    tall.shape[a->rank - 2] = last_size(a);
  LAUNCH(VIEWS(3, values, u, v, a), EACH_MATRIX(&tall));
}

void aotp_eig(aotp_run *run, const aotp_view *a, const aotp_view *values, const aotp_view *vectors,
              size_t kernel, int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(2, values, vectors, a), EACH_MATRIX(a));
}

void aotp_spectral(aotp_run *run, const aotp_view *out, const aotp_view *left,
                   const aotp_view *values, const aotp_view *right, const aotp_view *absolute,
                   const aotp_view *relative, int64_t function, size_t kernel) {
  LAUNCH(VIEWS(1, out, left, values, right, absolute, relative), EACH_COLUMN(out),
         .work_size = last_size(values), .mode = function);
}

void aotp_matrix_exp(aotp_run *run, const aotp_view *out, const aotp_view *a, size_t kernel,
                     int64_t work_size, const aotp_view *scratch) {
  LAUNCH(VIEWS(1, out, a), EACH_MATRIX(a));
}

void aotp_distances(aotp_run *run, const aotp_view *out, const aotp_view *x, const aotp_view *y,
                    double p, size_t kernel) {
  aotp_view square = {.dtype = x->dtype, .rank = 2, .shape = {x->shape[0], x->shape[0]}};
  LAUNCH(VIEWS(1, out, x, y ? y : x), EACH_COLUMN(y ? out : &square), .mode = !y, .real = p);
}
