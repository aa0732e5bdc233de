#include "runtime/ops/activate.h"

#include "runtime/ops/iterator.h"

void aotp_activate(aotp_run *run, size_t kernel, const aotp_view *values, int64_t gelu) {
  int64_t count = aotp_iterator_views(values, NULL, NULL, -1).count;
  aotp_arg args[] = {AOTP_UPDATES(values->data), AOTP_VALUE(int64_t, count),
                     AOTP_VALUE(int32_t, values->dtype), AOTP_VALUE(int32_t, gelu != 0)};
  aotp_launch(run, kernel, aotp_iterator_launch(count), args, AOTP_COUNT(args));
}
