#include "runtime/ops/scatter.h"

void aotp_scatter_start(aotp_run *run, size_t kernel, const aotp_view *targets,
                        const aotp_view *unindexed) {
  aotp_iterator iterator = aotp_iterator_views(targets, unindexed, NULL, -1);
  aotp_arg args[] = {AOTP_WRITES(targets->data), AOTP_STRUCT(iterator)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

void aotp_scatter_index(aotp_run *run, size_t kernel, const aotp_view *targets,
                        const aotp_view *index, const aotp_view *out, int64_t dim, int64_t least,
                        int64_t divisor) {
  aotp_iterator iterator = aotp_iterator_views(targets, index, NULL, -1);
  aotp_arg args[] = {AOTP_UPDATES(targets->data),
                     AOTP_READS(index->data),
                     AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, index->dtype),
                     AOTP_VALUE(int64_t, divisor),
                     AOTP_VALUE(int64_t, least),
                     AOTP_VALUE(int64_t, out->shape[dim]),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(out, (int)dim))};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

void aotp_scatter_expect(aotp_run *run, size_t kernel, const aotp_view *flags, int64_t count) {
  aotp_arg args[] = {AOTP_UPDATES(flags->data), AOTP_VALUE(int64_t, flags->shape[0]),
                     AOTP_VALUE(int64_t, count)};
  aotp_launch(run, kernel, (aotp_launch_shape){{1, 1, 1}, {1, 1, 1}, 0}, args, AOTP_COUNT(args));
}

void aotp_scatter(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *targets,
                  const aotp_view *order, const aotp_view *source, const aotp_view *flags,
                  int64_t reduction, int64_t include_self) {
  aotp_iterator iterator = aotp_iterator_views(targets, source, flags, -1);
  aotp_arg args[] = {AOTP_UPDATES(out->data),
                     AOTP_READS(targets->data),
                     AOTP_READS(order ? order->data : 0),
                     AOTP_READS(source->data),
                     AOTP_READS(flags ? flags->data : 0),
                     AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, out->dtype),
                     AOTP_VALUE(int32_t, reduction),
                     AOTP_VALUE(int32_t, include_self != 0)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}
