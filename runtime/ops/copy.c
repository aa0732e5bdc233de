#include "runtime/ops/copy.h"

#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

enum { TO, FROM };
enum { WIDEST_BYTES = 16, SHORTEST_TRANSPOSED = 8 };

// Where rows are dense in the first `tensors` tensors, turns them into rows of the widest units
// that stay aligned. `addresses` holds the tensors' alignments, or-ed. Returns the unit.
static int64_t iterator_widen(aotp_iterator *iterator, int tensors, int64_t element_bytes,
                              int64_t addresses) {
  aotp_iterator_dim *row = &iterator->dims[0];
  int64_t multiples = WIDEST_BYTES | addresses | row->size * element_bytes;
  for (int i = 0; i < tensors; i++) {
    if (row->stride_bytes[i] != element_bytes)
      return element_bytes;
    for (int64_t d = 1; d < iterator->rank; d++)
      multiples |= iterator->dims[d].stride_bytes[i];
  }
  int64_t unit_bytes = multiples & -multiples;
  if (unit_bytes <= element_bytes)
    return element_bytes;
  row->size /= unit_bytes / element_bytes;
  iterator->count /= unit_bytes / element_bytes;
  for (int i = 0; i < tensors; i++)
    row->stride_bytes[i] = unit_bytes;
  return unit_bytes;
}

// The dimension along which the source is dense, if turning tiles would pay; otherwise 0.
static int64_t transposed_dim(const aotp_iterator *iterator, int64_t element_bytes) {
  if (element_bytes > 8 || iterator->dims[0].size < SHORTEST_TRANSPOSED ||
      iterator->dims[0].stride_bytes[FROM] <= element_bytes)
    return 0;
  for (int64_t d = 1; d < iterator->rank; d++)
    if (iterator->dims[d].stride_bytes[FROM] == element_bytes &&
        iterator->dims[d].size >= SHORTEST_TRANSPOSED)
      return d;
  return 0;
}

static void copy_transposed(aotp_run *run, size_t kernel, const aotp_view *to,
                            const aotp_view *from, aotp_iterator iterator, int64_t dim) {
  aotp_iterator_dim written = iterator.dims[0];
  aotp_iterator_dim read = iterator.dims[dim];
  aotp_iterator_remove(&iterator, dim);
  aotp_iterator_remove(&iterator, 0);
  iterator.count /= written.size * read.size;
  aotp_launch_shape shape = {{iterator.count * aotp_ceil_div(written.size, AOTP_TRANSPOSE_TILE) *
                                  aotp_ceil_div(read.size, AOTP_TRANSPOSE_TILE),
                              1, 1},
                             {AOTP_TRANSPOSE_TILE, AOTP_ITERATOR_THREADS / AOTP_TRANSPOSE_TILE, 1},
                             0};
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data),
                     AOTP_STRUCT(iterator), AOTP_STRUCT(written),
                     AOTP_STRUCT(read),     AOTP_VALUE(int32_t, aotp_dtype_bytes(to->dtype))};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}

void aotp_copy(aotp_run *run, size_t strided_kernel, size_t transposed_kernel, const aotp_view *to,
               const aotp_view *from) {
  aotp_iterator iterator = aotp_iterator_views(to, from, NULL, -1);
  if (iterator.count == 0)
    return;
  int64_t element_bytes = (int64_t)aotp_dtype_bytes(to->dtype);
  int64_t dim = transposed_dim(&iterator, element_bytes);
  if (dim) {
    copy_transposed(run, transposed_kernel, to, from, iterator, dim);
    return;
  }
  int64_t unit_bytes = iterator_widen(
      &iterator, 2, element_bytes, aotp_alignment(run, to->data) | aotp_alignment(run, from->data));
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data), AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, unit_bytes)};
  aotp_launch(run, strided_kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

void aotp_convert(aotp_run *run, size_t kernel, const aotp_view *to, const aotp_view *from) {
  aotp_iterator iterator = aotp_iterator_views(to, from, NULL, -1);
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data), AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, to->dtype), AOTP_VALUE(int32_t, from->dtype)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

// `value` is the 8 bytes of a `value_dtype`.
static void fill(aotp_run *run, size_t kernel, const aotp_view *to, aotp_arg value,
                 aotp_dtype value_dtype) {
  aotp_iterator iterator = aotp_iterator_views(to, NULL, NULL, -1);
  if (iterator.count == 0)
    return;
  int64_t element_bytes = (int64_t)aotp_dtype_bytes(to->dtype);
  int64_t unit_bytes = iterator_widen(&iterator, 1, element_bytes, aotp_alignment(run, to->data));
  aotp_arg args[] = {AOTP_WRITES(to->data),
                     AOTP_STRUCT(iterator),
                     AOTP_VALUE(int32_t, unit_bytes),
                     AOTP_VALUE(int32_t, to->dtype),
                     value,
                     AOTP_VALUE(int32_t, value_dtype)};
  aotp_launch(run, kernel, aotp_iterator_launch(iterator.count), args, AOTP_COUNT(args));
}

void aotp_fill_integer(aotp_run *run, size_t kernel, const aotp_view *to, int64_t value) {
  fill(run, kernel, to, AOTP_STRUCT(value), AOTP_INT64);
}

void aotp_fill_float(aotp_run *run, size_t kernel, const aotp_view *to, double value) {
  fill(run, kernel, to, AOTP_STRUCT(value), AOTP_FLOAT64);
}
