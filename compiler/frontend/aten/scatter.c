// The calls that write through index tensors: scatter, index_reduce and index_put.
#include "runtime/ops/scatter.h"
#include "compiler/frontend/aten/index.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

// Every view but `out` has the shape of the elements being scattered.
typedef struct {
  const Tensor *out, *source, *targets;
  const Tensor *flags; // Set for a mask, whose targets are distinct.
  int reduction;
  Sym include_self;
} Scatter;

static void targets_start(Builder *b, Scatter *s, const Tensor *unindexed) {
  s->targets = build_dense(b, AOTP_INT64, unindexed->rank, unindexed->shape, NULL);
  add_scatter_start(b, (ScatterStartOp){.targets = s->targets, .unindexed = unindexed});
}

static void targets_index(Builder *b, const Scatter *s, const Tensor *index, int dim, Sym least,
                          Sym divisor) {
  add_scatter_index(b, (ScatterIndexOp){.targets = s->targets,
                                        .index = index,
                                        .out = s->out,
                                        .dim = sym_int(b->syms, dim),
                                        .least = least,
                                        .divisor = divisor});
}

static Tensor *row_of(Builder *b, const Tensor *row_major) {
  return tensor_row(b->syms, row_major, tensor_elements(b->syms, row_major));
}

static bool scatter_finish(Builder *b, const Scatter *s) {
  const Tensor *targets = s->targets;
  const Tensor *order = NULL;
  if (!s->flags) {
    targets = build_dense(b, AOTP_INT64, targets->rank, targets->shape, NULL);
    order = row_of(b, build_dense(b, AOTP_INT64, targets->rank, targets->shape, NULL));
    if (!build_sort(b, row_of(b, targets), order, row_of(b, s->targets), 0, sym_int(b->syms, 0)))
      return false;
  }
  add_scatter(b, (ScatterOp){.out = s->out,
                             .targets = targets,
                             .order = order,
                             .source = s->source,
                             .flags = s->flags,
                             .reduction = sym_int(b->syms, s->reduction),
                             .include_self = s->include_self});
  return true;
}

// Inductor passes one tensor as both `out` and `self`.
static bool scatter_begin(Builder *b, Scatter *s, const Tensor *out, const Tensor *self,
                          const Tensor *source) {
  *s = (Scatter){
      .out = tensor_with_a_dim(b, out), .source = source, .include_self = sym_int(b->syms, 1)};
  if (source->dtype != out->dtype)
    return build_refuse(b, "%s elements cannot be scattered into a %s tensor",
                        aotp_dtype_name(source->dtype), aotp_dtype_name(out->dtype));
  bool in_place = out->buffer == self->buffer && out->offset_bytes == self->offset_bytes &&
                  tensor_same_layout(out, self);
  return argument_ordinary(b, out) && (in_place || build_copy(b, out, self));
}

static bool reduction_named(Builder *b, const char *name, int *reduction) {
  static const char *const names[] = {[AOTP_SCATTER_SUM] = "sum",
                                      [AOTP_SCATTER_PRODUCT] = "prod",
                                      [AOTP_SCATTER_MEAN] = "mean",
                                      [AOTP_SCATTER_MAX] = "amax",
                                      [AOTP_SCATTER_MIN] = "amin"};
  for (*reduction = AOTP_SCATTER_SUM; *reduction < (int)COUNT(names); ++*reduction)
    if (equal(names[*reduction], name))
      return true;
  return build_refuse(b, "the reduction '%s' is not one of sum, prod, mean, amax and amin", name);
}

// ---- Along one dimension ----

static bool scatter_along(Builder *b, Scatter *s, Sym given_dim, const Tensor *index) {
  Syms *syms = b->syms;
  int dim = 0;
  if (!argument_dim(b, s->out, given_dim, &dim) || !argument_index(b, index))
    return false;
  if (sym_is(tensor_elements(syms, index), 0))
    return true;
  index = tensor_with_a_dim(b, index);
  Tensor *source = tensor_clone(b->arena, tensor_with_a_dim(b, s->source));
  Tensor *unindexed = tensor_clone(b->arena, s->out);
  if (index->rank != unindexed->rank || index->rank != source->rank)
    return build_refuse(b, "the tensors of a scatter differ in their number of dimensions");
  for (int d = 0; d < index->rank; d++) {
    Sym room = d == dim ? source->shape[d]
                        : sym_binary(syms, SYM_MIN, source->shape[d], unindexed->shape[d]);
    if (!build_require(b, sym_binary(syms, SYM_LESS_EQUAL, index->shape[d], room),
                       "the index of a scatter is larger than its tensors in dimension %d", d))
      return false;
    source->shape[d] = unindexed->shape[d] = index->shape[d];
  }
  s->source = source;
  unindexed->strides[dim] = sym_int(syms, 0);
  targets_start(b, s, unindexed);
  targets_index(b, s, index, dim, sym_int(syms, 0), sym_int(syms, 0));
  return scatter_finish(b, s);
}

// (out, self, dim, index, src)
bool lower_scatter(Builder *b, Call *call) {
  const Operand *args = call->args;
  Scatter s;
  return scatter_begin(b, &s, args[0].tensor, args[1].tensor, args[4].tensor) &&
         scatter_along(b, &s, args[2].scalar, args[3].tensor);
}

// (out, self, dim, index, value)
bool lower_scatter_value(Builder *b, Call *call) {
  const Operand *args = call->args;
  const Tensor *index = args[3].tensor;
  const Tensor *value = build_dense(b, args[0].tensor->dtype, 0, index->shape, NULL);
  Scatter s;
  return build_fill(b, value, args[4].scalar) &&
         scatter_begin(b, &s, args[0].tensor, args[1].tensor,
                       build_broadcast(b, value, index->rank, index->shape)) &&
         scatter_along(b, &s, args[2].scalar, index);
}

// (out, self, dim, index, src, reduce, include_self)
bool lower_scatter_reduce(Builder *b, Call *call) {
  const Operand *args = call->args;
  Scatter s;
  if (!scatter_begin(b, &s, args[0].tensor, args[1].tensor, args[4].tensor))
    return false;
  s.include_self = args[6].scalar;
  return reduction_named(b, args[5].string, &s.reduction) &&
         scatter_along(b, &s, args[2].scalar, args[3].tensor);
}

// `tensor` with its dimensions from `first` on in a shape of `rank`, and repeated along the others.
static const Tensor *spread(Builder *b, const Tensor *tensor, int first, int rank,
                            const Sym *shape) {
  Tensor padded = *tensor;
  for (; padded.rank < rank - first; padded.rank++)
    padded.shape[padded.rank] = padded.strides[padded.rank] = sym_int(b->syms, 1);
  return build_broadcast(b, &padded, rank, shape);
}

// (self, dim, index, source, reduce, include_self)
bool lower_index_reduce(Builder *b, Call *call) {
  const Operand *args = call->args;
  const Tensor *self = args[0].tensor;
  const Tensor *source = tensor_with_a_dim(b, args[3].tensor);
  call->results[0] = build_dense(b, self->dtype, self->rank, self->shape, NULL);
  Scatter s;
  int dim = 0;
  if (!argument_dim(b, source, args[1].scalar, &dim) ||
      !scatter_begin(b, &s, call->results[0], self, source))
    return false;
  s.include_self = args[5].scalar;
  const Tensor *index = spread(b, args[2].tensor, dim, source->rank, source->shape);
  return index && reduction_named(b, args[4].string, &s.reduction) &&
         scatter_along(b, &s, args[1].scalar, index);
}

// ---- index_put ----

// The view of `out` in which the dimensions of `index_shape` stand at `first` for the indexed ones.
static Tensor *unindexed_view(Builder *b, const Tensor *out, const bool *indexed, int first,
                              const Tensor *index_shape) {
  Tensor *view = tensor_clone(b->arena, out);
  view->rank = 0;
  for (int d = 0; d < out->rank; d++) {
    int added = (d == first ? index_shape->rank : 0);
    if (view->rank + added + !indexed[d] > AOTP_MAX_RANK) {
      build_refuse(b, "index_put writes more than %d dimensions", AOTP_MAX_RANK);
      return NULL;
    }
    for (int i = 0; i < added; i++, view->rank++) {
      view->shape[view->rank] = index_shape->shape[i];
      view->strides[view->rank] = sym_int(b->syms, 0);
    }
    if (!indexed[d]) {
      view->shape[view->rank] = out->shape[d];
      view->strides[view->rank++] = out->strides[d];
    }
  }
  return view;
}

static bool put_start(Builder *b, Scatter *s, const bool *indexed, int first,
                      const Tensor *index_shape) {
  const Tensor *unindexed = unindexed_view(b, s->out, indexed, first, index_shape);
  s->source = unindexed ? build_broadcast(b, s->source, unindexed->rank, unindexed->shape) : NULL;
  if (s->source)
    targets_start(b, s, unindexed);
  return s->source != NULL;
}

// As in NumPy, the indices' dimensions take their place if they are neighbours, and else go first.
static bool put_by_indices(Builder *b, Scatter *s, const Tensor *const *indices, int count) {
  bool indexed[AOTP_MAX_RANK] = {0};
  Tensor shape = {0};
  int first = -1;
  for (int d = 0; d < count; d++) {
    if (!indices[d])
      continue;
    if (!argument_index(b, indices[d]))
      return false;
    shape_include(&shape, indices[d]);
    first = first < 0 ? d : indexed[d - 1] ? first : 0;
    indexed[d] = true;
  }
  if (!put_start(b, s, indexed, first, &shape))
    return false;
  for (int d = 0; d < count; d++) {
    if (!indexed[d])
      continue;
    const Tensor *index = build_broadcast(b, indices[d], shape.rank, shape.shape);
    index = index ? spread(b, index, first, s->targets->rank, s->targets->shape) : NULL;
    if (!index)
      return false;
    targets_index(b, s, index, d, sym_times(b->syms, s->out->shape[d], -1), sym_int(b->syms, 0));
  }
  return scatter_finish(b, s);
}

// Sorting the mask lists its set places in order: `places` gets the first `count` of that list, and
// `flags` whether they are set. If `exact`, a run faults unless those are all the set places.
static bool mask_places(Builder *b, const Tensor *mask, Sym count, bool exact, Tensor **flags,
                        Tensor **places) {
  Syms *syms = b->syms;
  Sym size = tensor_elements(syms, mask);
  Sym kept = exact ? sym_binary(syms, SYM_MIN, size, sym_plus(syms, count, 1)) : count;
  const Tensor *dense = build_dense(b, AOTP_BOOL, mask->rank, mask->shape, NULL);
  const Tensor *all_flags = build_dense(b, AOTP_BOOL, 1, &kept, NULL);
  const Tensor *all_places = build_dense(b, AOTP_INT64, 1, &kept, NULL);
  if (!build_require(b, sym_binary(syms, SYM_LESS_EQUAL, count, size),
                     "index_put has more values than its mask has elements") ||
      !build_copy(b, dense, mask) ||
      !build_sort(b, all_flags, all_places, row_of(b, dense), 0, sym_int(syms, 1)))
    return false;
  if (exact)
    add_scatter_expect(b, (ScatterExpectOp){.flags = all_flags, .count = count});
  *flags = tensor_row(syms, all_flags, count);
  *places = tensor_row(syms, all_places, count);
  return true;
}

// The values either repeat over the set places, or have one slice for each.
static bool put_by_mask(Builder *b, Scatter *s, const Tensor *mask, int first) {
  Syms *syms = b->syms;
  int after = s->out->rank - first - mask->rank;
  if (after < 0 || mask->rank == 0)
    return build_refuse(b, "a mask of %d dimensions does not fit here", mask->rank);
  bool indexed[AOTP_MAX_RANK] = {0};
  for (int d = 0; d < mask->rank; d++) {
    indexed[first + d] = true;
    if (!build_require_equal(b, mask->shape[d], s->out->shape[first + d],
                             "the sizes of a mask and its tensor"))
      return false;
  }
  int slices = s->source->rank - 1 - after;
  bool exact = slices >= 0 && !sym_is(s->source->shape[slices], 1);
  Tensor *flags = NULL;
  Tensor *places = NULL;
  if (!mask_places(b, mask, exact ? s->source->shape[slices] : tensor_elements(syms, mask), exact,
                   &flags, &places) ||
      !put_start(b, s, indexed, first, places))
    return false;
  const Tensor *index = spread(b, places, first, s->targets->rank, s->targets->shape);
  Sym divisor = sym_int(syms, 1);
  for (int d = mask->rank - 1; d >= 0; d--) {
    targets_index(b, s, index, first + d, sym_int(syms, 0), divisor);
    divisor = sym_mul(syms, divisor, mask->shape[d]);
  }
  s->flags = spread(b, flags, first, s->targets->rank, s->targets->shape);
  return scatter_finish(b, s);
}

// Beside other indices, a mask stands for the coordinates of its set places, which are counted.
static bool put_by_places(Builder *b, Scatter *s, const Tensor *const *given, size_t count) {
  Indexing x = {.self = s->out};
  return indices_read(b, &x, given, count) && put_by_indices(b, s, x.of_dim, s->out->rank);
}

// (self, indices, values, accumulate)
static bool index_put(Builder *b, const Tensor *out, const Operand *args) {
  const Tensor *const *indices = args[1].tensors;
  Scatter s;
  if (!scatter_begin(b, &s, out, args[0].tensor, args[2].tensor))
    return false;
  int given = 0;
  int mask = -1;
  for (int d = 0; (size_t)d < args[1].count; d++) {
    given += indices[d] != NULL;
    if (indices[d] && (indices[d]->dtype == AOTP_BOOL || indices[d]->dtype == AOTP_UINT8))
      mask = d;
  }
  if (given == 0 || args[1].count > (size_t)s.out->rank || !sym_is_constant(args[3].scalar))
    return build_refuse(b, "index_put needs an index, and at most one for each dimension");
  s.reduction = sym_is(args[3].scalar, 0) ? AOTP_SCATTER_LAST : AOTP_SCATTER_SUM;
  return mask >= 0 && given == 1 ? put_by_mask(b, &s, indices[mask], mask)
                                 : put_by_places(b, &s, indices, args[1].count);
}

bool lower_index_put_out(Builder *b, Call *call) {
  return index_put(b, call->args[0].tensor, call->args + 1);
}

bool lower_index_put(Builder *b, Call *call) {
  call->results[0] = build_like(b, call->args[0].tensor, call->args[0].tensor->dtype);
  return index_put(b, call->results[0], call->args);
}
