#include "runtime/ops/failures.h"

#include "runtime/ops/iterator.h"

void aotp_failures(aotp_run *run, size_t kernel, const aotp_view *any, const aotp_view *info) {
  aotp_iterator iterator = aotp_iterator_views(info, NULL, NULL, -1);
  aotp_arg args[] = {AOTP_WRITES(any->data), AOTP_READS(info->data), AOTP_STRUCT(iterator)};
  aotp_launch(run, kernel, aotp_iterator_launch(1), args, AOTP_COUNT(args));
}
