#include "runtime/ops/select.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

static aotp_ptr data_of(const aotp_view *view) {
  return view ? view->data : 0;
}

void aotp_prefix_sum(aotp_run *run, size_t kernel, size_t partial_kernel, const aotp_view *ends,
                     const aotp_view *total, const aotp_view *input, const aotp_view *partials,
                     int64_t adds_values) {
  aotp_iterator iterator = aotp_iterator_views(ends, input, NULL, -1);
  int64_t blocks = aotp_ceil_div(iterator.count, AOTP_PREFIX_THREADS * AOTP_PREFIX_ITEMS);
  blocks = partials ? aotp_min(aotp_max(blocks, 1), AOTP_PREFIX_BLOCKS) : 1;
  const aotp_launch_shape shape = {{blocks, 1, 1}, {AOTP_PREFIX_THREADS, 1, 1}, 0};
  aotp_arg args[] = {AOTP_READS(input->data),
                     AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, input->dtype),
                     AOTP_VALUE(int32_t, adds_values != 0),
                     AOTP_UPDATES(blocks > 1 ? data_of(partials) : 0),
                     AOTP_WRITES(ends->data),
                     AOTP_WRITES(total->data)};
  if (blocks > 1)
    aotp_launch(run, partial_kernel, shape, args, AOTP_COUNT(args) - 2);
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}

void aotp_locate(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *ends,
                 int64_t fill, int64_t exact) {
  aotp_iterator places = {.count = 1, .rank = ends->rank};
  for (int dim = 0; dim < ends->rank; dim++) {
    places.dims[ends->rank - 1 - dim].size = ends->shape[dim];
    places.count *= ends->shape[dim];
  }
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_READS(ends->data),
                     AOTP_STRUCT(places),
                     AOTP_VALUE(int64_t, out->shape[0]),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(out, 0)),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(out, 1)),
                     AOTP_VALUE(int32_t, aotp_dtype_bytes(out->dtype)),
                     AOTP_VALUE(int64_t, fill),
                     AOTP_VALUE(int32_t, exact != 0)};
  aotp_launch(run, kernel, aotp_iterator_launch(aotp_max(out->shape[0], exact != 0)), args,
              AOTP_COUNT(args));
}

void aotp_gather(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *window,
                 const aotp_view *index, int64_t size, int64_t stride) {
  const int64_t bytes = (int64_t)aotp_dtype_bytes(out->dtype);
  aotp_iterator iterator = aotp_iterator_views(out, window, index, -1);
  aotp_arg args[] = {AOTP_WRITES(out->data),     AOTP_READS(window->data),
                     AOTP_READS(index->data),    AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, bytes), AOTP_VALUE(int32_t, index->dtype),
                     AOTP_VALUE(int64_t, size),  AOTP_VALUE(int64_t, stride * bytes)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

void aotp_boundaries(aotp_run *run, size_t kernel, const aotp_view *flags, const aotp_view *rows) {
  aotp_arg args[] = {AOTP_WRITES(flags->data),
                     AOTP_READS(rows->data),
                     AOTP_VALUE(int32_t, rows->dtype),
                     AOTP_VALUE(int64_t, rows->shape[0]),
                     AOTP_VALUE(int64_t, rows->shape[1]),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(rows, 0)),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(rows, 1))};
  aotp_launch(run, kernel, aotp_iterator_launch(rows->shape[0]), args, AOTP_COUNT(args));
}

void aotp_groups(aotp_run *run, size_t kernel, const aotp_view *inverse, const aotp_view *counts,
                 const aotp_view *ends, const aotp_view *starts, const aotp_view *order) {
  aotp_arg args[] = {AOTP_WRITES(data_of(inverse)),
                     AOTP_WRITES(data_of(counts)),
                     AOTP_READS(ends->data),
                     AOTP_READS(starts->data),
                     AOTP_READS(data_of(order)),
                     AOTP_VALUE(int64_t, ends->shape[0]),
                     AOTP_VALUE(int64_t, starts->shape[0])};
  aotp_launch(run, kernel, aotp_iterator_launch(ends->shape[0]), args, AOTP_COUNT(args));
}

void aotp_bin_count(aotp_run *run, size_t kernel, const aotp_view *count, const aotp_view *input,
                    int64_t least) {
  aotp_arg args[] = {AOTP_WRITES(count->data),
                     AOTP_READS(input->data),
                     AOTP_VALUE(int32_t, input->dtype),
                     AOTP_VALUE(int64_t, input->shape[0]),
                     AOTP_VALUE(int64_t, aotp_stride_bytes(input, 0)),
                     AOTP_VALUE(int64_t, least)};
  aotp_launch(run, kernel, (aotp_launch_shape){{1, 1, 1}, {AOTP_PREFIX_THREADS, 1, 1}, 0}, args,
              AOTP_COUNT(args));
}
