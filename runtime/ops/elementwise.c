#include "runtime/ops/elementwise.h"

static int32_t dtype_of(const aotp_view *view) {
  return view ? (int32_t)view->dtype : 0;
}

aotp_elementwise_plan aotp_elementwise_planned(const aotp_view *out, const aotp_view *a,
                                               const aotp_view *b, const aotp_view *c) {
  return (aotp_elementwise_plan){aotp_iterator_views(out, a, b, -1),
                                 aotp_iterator_views(out, c, NULL, -1),
                                 {dtype_of(out), dtype_of(a), dtype_of(b), dtype_of(c)}};
}

void aotp_elementwise(aotp_run *run, size_t kernel, const char *function, const aotp_view *out,
                      const aotp_view *a, const aotp_view *b, const aotp_view *c) {
  (void)function;
  aotp_elementwise_plan plan = aotp_elementwise_planned(out, a, b, c);
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(a ? a->data : 0),
                     AOTP_READS(b ? b->data : 0), AOTP_READS(c ? c->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.first.count), args, AOTP_COUNT(args));
}
