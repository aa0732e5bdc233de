#include "runtime/ops/complex_math.h"

void aotp_complex_multiply(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *a,
                           const aotp_view *b) {
  aotp_iterator iterator = aotp_iterator_views(out, a, b, -1);
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_READS(a->data),
                     AOTP_READS(b->data),
                     AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, a->dtype == out->dtype),
                     AOTP_VALUE(int32_t, b->dtype == out->dtype)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

// Its kernel has the same parameters.
void aotp_polar(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *abs,
                const aotp_view *angle) {
  aotp_complex_multiply(run, kernel, out, abs, angle);
}
