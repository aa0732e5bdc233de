#include "compiler/frontend/aten/index.h"

#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#define MAX_LOOK_BACK 64     // Ops.
#define PLACES "mask_places" // A buffer that the wrapper never sees, so that nothing changes it.

static const int by_columns[] = {1, 0};

// ---- Places ----

static PrefixSumOp build_prefix_sum(Builder *b, const Tensor *input, bool adds_values) {
  PrefixSumOp sum = {.ends = build_dense(b, AOTP_INT64, input->rank, input->shape, NULL),
                     .total = build_dense(b, AOTP_INT64, 0, NULL, NULL),
                     .input = input,
                     .adds_values = sym_int(b->syms, adds_values)};
  add_prefix_sum(b, sum);
  return sum;
}

static const Tensor *build_places(Builder *b, const Tensor *ends, aotp_dtype dtype, Sym rows,
                                  Sym fill, bool exact) {
  Sym shape[] = {rows, sym_int(b->syms, ends->rank)};
  const Tensor *places = build_dense(b, dtype, 2, shape, by_columns);
  add_locate(b, (LocateOp){.out = places,
                           .ends = ends,
                           .fill = fill ? fill : sym_int(b->syms, 0),
                           .exact = sym_int(b->syms, exact)});
  return places;
}

static bool op_may_write(const Op *op, Buffer *buffer) {
  bool writes = op->opaque || !(op_is_work(op) || op->kind == OP_READ || op->kind == OP_CHECK);
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    writes |= at.access & ACCESS_WRITE && buffer_resolve(at.tensor->buffer) == buffer;
  return writes;
}

// One mask often picks from several tensors, and each count costs a wait for the GPU.
static bool nonzero_recall(const Builder *b, const Tensor *input, Nonzero *found) {
  Buffer *buffer = buffer_resolve(input->buffer);
  for (size_t back = 1; back <= b->ops->count && back <= MAX_LOOK_BACK; back++) {
    const Op *op = &b->ops->items[b->ops->count - back];
    if (op_may_write(op, buffer))
      return false;
    if (back < 3 || op->kind != OP_PREFIX_SUM || op[1].kind != OP_READ || op[2].kind != OP_LOCATE)
      continue;
    PrefixSumOp sum = op_prefix_sum(op);
    const Tensor *places = op_locate(&op[2]).out;
    if (sym_is(sum.adds_values, 0) && equal(places->buffer->name, PLACES) &&
        buffer_resolve(sum.input->buffer) == buffer &&
        sum.input->offset_bytes == input->offset_bytes && tensor_same_layout(sum.input, input)) {
      *found = (Nonzero){sum.ends, places};
      return true;
    }
  }
  return false;
}

bool build_nonzero(Builder *b, const Tensor *input, Nonzero *found) {
  if (!argument_ordinary(b, input))
    return false;
  PrefixSumOp sum = build_prefix_sum(b, input, false);
  Sym count = build_read_size(b, sum.total, tensor_elements(b->syms, input));
  *found = (Nonzero){sum.ends, build_places(b, sum.ends, AOTP_INT64, count, NULL, false)};
  return true;
}

const Tensor *tensor_column(Builder *b, const Tensor *matrix, int64_t column) {
  Tensor *list = tensor_clone(b->arena, matrix);
  int64_t bytes = column * (int64_t)aotp_dtype_bytes(matrix->dtype);
  list->rank = 1;
  list->offset_bytes =
      sym_add(b->syms, matrix->offset_bytes, sym_times(b->syms, matrix->strides[1], bytes));
  return list;
}

// nonzero(self)
bool lower_nonzero(Builder *b, Call *call) {
  Nonzero found;
  if (!build_nonzero(b, call->args[0].tensor, &found))
    return false;
  call->results[0] = found.places;
  return true;
}

// nonzero_static(self, size, fill_value)
bool lower_nonzero_static(Builder *b, Call *call) {
  const Tensor *input = call->args[0].tensor;
  Sym rows = call->args[1].scalar;
  if (!argument_ordinary(b, input) || !rows)
    return build_refuse(b, "it needs a size");
  Sym fill = call->args[2].scalar ? call->args[2].scalar : sym_int(b->syms, -1);
  const Tensor *places =
      build_places(b, build_prefix_sum(b, input, false).ends, AOTP_INT64, rows, fill, false);
  call->results[0] = places;
  return true;
}

// repeat_interleave.Tensor(repeats, output_size)
bool lower_repeat_interleave(Builder *b, Call *call) {
  const Tensor *repeats = call->args[0].tensor;
  Sym given = call->args[1].scalar;
  if (!argument_index(b, repeats) || repeats->rank != 1)
    return build_refuse(b, "the repeats must be a list");
  PrefixSumOp sum = build_prefix_sum(b, repeats, true);
  Sym count = given ? given : build_read_size(b, sum.total, NULL);
  call->results[0] =
      tensor_column(b, build_places(b, sum.ends, repeats->dtype, count, NULL, given != NULL), 0);
  return true;
}

// ---- Indexing ----

// A mask stands for the coordinates of its true elements.
static bool mask_expand(Builder *b, Indexing *x, const Tensor *mask, int dim) {
  Nonzero found;
  if (!nonzero_recall(b, mask, &found) && !build_nonzero(b, mask, &found))
    return false;
  found.places->buffer->name = PLACES;
  for (int d = 0; d < mask->rank; d++) {
    x->of_dim[dim + d] = tensor_column(b, found.places, d);
    if (!build_require_equal(b, mask->shape[d], x->self->shape[dim + d], "the mask's size"))
      return false;
  }
  return true;
}

bool indices_read(Builder *b, Indexing *x, const Tensor *const *indices, size_t count) {
  int dim = 0;
  for (size_t i = 0; i < count; i++) {
    const Tensor *index = indices[i];
    bool is_mask = index && (index->dtype == AOTP_BOOL || index->dtype == AOTP_UINT8);
    int taken = is_mask ? index->rank : 1;
    if (dim + taken > x->self->rank || taken == 0)
      return build_refuse(b, "the indices do not fit %d dimensions", x->self->rank);
    x->of_dim[dim] = index;
    if (is_mask ? !mask_expand(b, x, index, dim) : index && !argument_index(b, index))
      return false;
    dim += taken;
  }
  for (dim = 0; dim < x->self->rank; dim++)
    if (x->of_dim[dim])
      shape_include(&x->shape, x->of_dim[dim]);
  return true;
}

// The indices' dimensions replace those that they index, or come first if those lie apart.
static int indices_place(const Indexing *x) {
  int first = -1;
  for (int dim = 0; dim < x->self->rank; dim++) {
    if (x->of_dim[dim] && first >= 0 && !x->of_dim[dim - 1])
      return 0;
    first = x->of_dim[dim] && first < 0 ? dim : first;
  }
  return first;
}

// Views with the result's shape: `window` of what index 0 would give, and `spread` of `index`.
static void views_make(Builder *b, const Indexing *x, const Tensor *index, Tensor *window,
                       Tensor *spread) {
  Sym zero = sym_int(b->syms, 0);
  int place = indices_place(x), rank = 0;
  *window = *x->self;
  *spread = *index;
  for (int dim = 0; dim < x->self->rank; dim++) {
    for (int d = 0; dim == place && d < index->rank; d++, rank++) {
      window->shape[rank] = spread->shape[rank] = index->shape[d];
      window->strides[rank] = zero;
      spread->strides[rank] = index->strides[d];
    }
    if (x->of_dim[dim])
      continue;
    window->shape[rank] = spread->shape[rank] = x->self->shape[dim];
    window->strides[rank] = x->self->strides[dim];
    spread->strides[rank++] = zero;
  }
  window->rank = spread->rank = rank;
}

// Several indices become one offset in bytes.
static const Tensor *build_offsets(Builder *b, const Indexing *x) {
  Syms *syms = b->syms;
  const Tensor *offsets = build_dense(b, AOTP_INT64, x->shape.rank, x->shape.shape, NULL);
  build_fill(b, offsets, sym_int(syms, 0));
  for (int dim = 0; dim < x->self->rank; dim++) {
    if (!x->of_dim[dim])
      continue;
    const Tensor *index = build_broadcast(b, x->of_dim[dim], offsets->rank, offsets->shape);
    if (!index)
      return NULL;
    add_scatter_index(b, (ScatterIndexOp){.targets = offsets,
                                          .index = index,
                                          .out = x->self,
                                          .dim = sym_int(syms, dim),
                                          .least = sym_times(syms, x->self->shape[dim], -1),
                                          .divisor = sym_int(syms, 0)});
  }
  return offsets;
}

static const Tensor *build_indexed(Builder *b, const Indexing *x, bool row_major) {
  int count = 0, last = 0;
  for (int dim = 0; dim < x->self->rank; dim++) {
    count += x->of_dim[dim] != NULL;
    last = x->of_dim[dim] ? dim : last;
  }
  if (count == 0 || x->self->rank - count + x->shape.rank > AOTP_MAX_RANK) {
    build_refuse(b, "it needs an index, and a result of at most %d dimensions", AOTP_MAX_RANK);
    return NULL;
  }
  const Tensor *index = count == 1 ? x->of_dim[last] : build_offsets(b, x);
  if (!index)
    return NULL;
  Tensor *window = NEW(b->arena, Tensor), *spread = NEW(b->arena, Tensor);
  views_make(b, x, index, window, spread);
  const Tensor *out = row_major ? build_dense(b, window->dtype, window->rank, window->shape, NULL)
                                : build_elementwise(b, window, window, window->dtype);
  add_gather(b, (GatherOp){.out = out,
                           .window = window,
                           .index = spread,
                           .size = count == 1 ? x->self->shape[last] : sym_int(b->syms, -1),
                           .stride = x->self->strides[last]});
  return out;
}

const Tensor *build_index_select(Builder *b, const Tensor *input, int dim, const Tensor *index) {
  Indexing x = {input, .shape = *index};
  x.of_dim[dim] = index;
  return build_indexed(b, &x, true);
}

// index.Tensor(self, indices)
bool lower_index(Builder *b, Call *call) {
  Indexing x = {.self = call->args[0].tensor};
  return indices_read(b, &x, call->args[1].tensors, call->args[1].count) &&
         (call->results[0] = build_indexed(b, &x, false));
}

// masked_select(self, mask)
bool lower_masked_select(Builder *b, Call *call) {
  Tensor shape = *tensor_with_a_dim(b, call->args[0].tensor);
  shape_include(&shape, call->args[1].tensor);
  Indexing x = {.self = build_broadcast(b, call->args[0].tensor, shape.rank, shape.shape)};
  const Tensor *mask = build_broadcast(b, call->args[1].tensor, shape.rank, shape.shape);
  return x.self && mask && indices_read(b, &x, &mask, 1) &&
         (call->results[0] = build_indexed(b, &x, true));
}
