#include "runtime/ops/copy.h"

#include "runtime/dtype.h"

enum { TO, FROM };
enum { WIDEST_BYTES = 16, SHORTEST_TRANSPOSED = 8 };

// Where rows are dense in the first `tensors` tensors, turns them into rows of the widest units
// that stay aligned. `addresses` holds the tensors' alignments, or-ed. Returns the unit.
static int64_t walk_widen(aotp_walk *walk, int tensors, int64_t element_bytes, int64_t addresses) {
  aotp_walk_dim *row = &walk->dims[0];
  int64_t multiples = WIDEST_BYTES | addresses | row->size * element_bytes;
  for (int i = 0; i < tensors; i++) {
    if (row->stride_bytes[i] != element_bytes)
      return element_bytes;
    for (int64_t d = 1; d < walk->rank; d++)
      multiples |= walk->dims[d].stride_bytes[i];
  }
  int64_t unit_bytes = multiples & -multiples;
  if (unit_bytes <= element_bytes)
    return element_bytes;
  row->size /= unit_bytes / element_bytes;
  walk->count /= unit_bytes / element_bytes;
  for (int i = 0; i < tensors; i++)
    row->stride_bytes[i] = unit_bytes;
  return unit_bytes;
}

// The dimension along which the source is dense, if turning tiles would pay; otherwise 0.
static int64_t transposed_dim(const aotp_walk *walk, int64_t element_bytes) {
  if (element_bytes > 8 || walk->dims[0].size < SHORTEST_TRANSPOSED ||
      walk->dims[0].stride_bytes[FROM] <= element_bytes)
    return 0;
  for (int64_t d = 1; d < walk->rank; d++)
    if (walk->dims[d].stride_bytes[FROM] == element_bytes &&
        walk->dims[d].size >= SHORTEST_TRANSPOSED)
      return d;
  return 0;
}

static int64_t tile_count(int64_t size) {
  return (size + AOTP_TRANSPOSE_TILE - 1) / AOTP_TRANSPOSE_TILE;
}

static void copy_transposed(aotp_run *run, size_t kernel, const aotp_view *to,
                            const aotp_view *from, aotp_walk walk, int64_t dim) {
  aotp_walk_dim written = walk.dims[0];
  aotp_walk_dim read = walk.dims[dim];
  aotp_walk_remove(&walk, dim);
  aotp_walk_remove(&walk, 0);
  walk.count /= written.size * read.size;
  aotp_launch_shape shape = {{walk.count * tile_count(written.size) * tile_count(read.size), 1, 1},
                             {AOTP_TRANSPOSE_TILE, AOTP_WALK_THREADS / AOTP_TRANSPOSE_TILE, 1},
                             0};
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data),
                     AOTP_STRUCT(walk),     AOTP_STRUCT(written),
                     AOTP_STRUCT(read),     AOTP_VALUE(int32_t, aotp_dtype_bytes(to->dtype))};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}

void aotp_copy(aotp_run *run, size_t strided_kernel, size_t transposed_kernel, const aotp_view *to,
               const aotp_view *from) {
  aotp_walk walk = aotp_walk_views(to, from, NULL, -1);
  if (walk.count == 0)
    return;
  int64_t element_bytes = (int64_t)aotp_dtype_bytes(to->dtype);
  int64_t dim = transposed_dim(&walk, element_bytes);
  if (dim) {
    copy_transposed(run, transposed_kernel, to, from, walk, dim);
    return;
  }
  int64_t unit_bytes = walk_widen(&walk, 2, element_bytes,
                                  aotp_alignment(run, to->data) | aotp_alignment(run, from->data));
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data), AOTP_STRUCT(walk),
                     AOTP_VALUE(int32_t, unit_bytes)};
  aotp_launch(run, strided_kernel, aotp_walk_launch(walk.count), args, AOTP_COUNT(args));
}

void aotp_convert(aotp_run *run, size_t kernel, const aotp_view *to, const aotp_view *from) {
  aotp_walk walk = aotp_walk_views(to, from, NULL, -1);
  aotp_arg args[] = {AOTP_WRITES(to->data), AOTP_READS(from->data), AOTP_STRUCT(walk),
                     AOTP_VALUE(int32_t, to->dtype), AOTP_VALUE(int32_t, from->dtype)};
  aotp_launch(run, kernel, aotp_walk_launch(walk.count), args, AOTP_COUNT(args));
}

// `value` is the 8 bytes of a `value_dtype`.
static void fill(aotp_run *run, size_t kernel, const aotp_view *to, aotp_arg value,
                 aotp_dtype value_dtype) {
  aotp_walk walk = aotp_walk_views(to, NULL, NULL, -1);
  if (walk.count == 0)
    return;
  int64_t element_bytes = (int64_t)aotp_dtype_bytes(to->dtype);
  int64_t unit_bytes = walk_widen(&walk, 1, element_bytes, aotp_alignment(run, to->data));
  aotp_arg args[] = {AOTP_WRITES(to->data),
                     AOTP_STRUCT(walk),
                     AOTP_VALUE(int32_t, unit_bytes),
                     AOTP_VALUE(int32_t, to->dtype),
                     value,
                     AOTP_VALUE(int32_t, value_dtype)};
  aotp_launch(run, kernel, aotp_walk_launch(walk.count), args, AOTP_COUNT(args));
}

void aotp_fill_integer(aotp_run *run, size_t kernel, const aotp_view *to, int64_t value) {
  fill(run, kernel, to, AOTP_STRUCT(value), AOTP_INT64);
}

void aotp_fill_float(aotp_run *run, size_t kernel, const aotp_view *to, double value) {
  fill(run, kernel, to, AOTP_STRUCT(value), AOTP_FLOAT64);
}
