// Matrix-vector products: a product of a few rows with a large weight becomes a launch that streams
// the weight, and takes in its neighbours. Those are the products of the same rows, the launch that
// computes one row (as a norm does), and pointwise launches on the results (as a gate, a rotation
// or a write into a cache).
//
// It is sound because:
//   - Members share no buffer that one of them writes, but for the row and the results, and those
//     are passed on inside a block. A result that is widened to float32 skips its rounding.
//   - Each op between the members goes before the launch or, if it depends on a member, after it;
//     and no member depends on one that goes after.
//   - A value is left unstored only if it lies in the workspace and nothing else uses it.
//   - Every block reads what the prologue reads, so what that changed in place gets a new buffer.
#include "compiler/passes/matvec/group.h"
#include "compiler/passes/passes.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

// A smaller weight takes less time to read than a kernel to start.
#define LEAST_WEIGHT_BYTES (64 * 1024)
#define REACH 24 // How many ops from its first product a member may lie, either way.
#define WINDOW (2 * REACH + 1)

typedef enum { OUTSIDE, PROLOGUE, PRODUCT, EPILOGUE, AFTER } Role;

typedef struct {
  Builder b;
  Ops *ops;
  LIST(size_t) last_uses; // By buffer id: no op after this one uses it.
  Table kernels;
} Fuser;

// A group in the making. Its window is `count` ops from `start`, with no control flow among them.
typedef struct {
  Group group;
  size_t start, count;
  Role roles[WINDOW];
  size_t tensors; // That its bodies may have.
} Trial;

// What a fused op leaves in the list until the pass ends.
static const Op gap = {.kind = OP_MATVEC};

static bool is_fence(const Op *op) {
  return !op_is_work(op) || op->opaque;
}

static Op *op_at(const Fuser *f, const Trial *t, size_t place) {
  return &f->ops->items[t->start + place];
}

static bool is_member(Role role) {
  return role != OUTSIDE && role != AFTER;
}

static Access access_to(const Op *op, const Tensor *tensor) {
  Access access = 0;
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    access |= tensors_share_buffer(at.tensor, tensor) ? at.access : 0;
  return access;
}

// ---- Products ----

static bool is_streamed(const Fuser *f, const Tensor *weight) {
  return tensor_is_constant(f->b.program, weight) && gemm_can_fetch(weight, 1) &&
         sym_is_constant(weight->shape[0]) && sym_is_constant(weight->shape[1]) &&
         tensor_elements(f->b.syms, weight)->value >=
             LEAST_WEIGHT_BYTES / (int64_t)aotp_dtype_bytes(weight->dtype);
}

static bool has_few_rows(const QuantisedMatmulOp *q) {
  return q->a->shape[0]->max <= AOTP_MATVEC_ROWS && sym_is_constant(q->a->shape[1]) &&
         sym_is_constant(q->out->shape[1]) && q->out->shape[1]->value > 0 && matvec_has_room(q->a);
}

static bool product_read(const Op *op, GroupProduct *product) {
  if (op->kind != OP_QUANTISED_MATMUL)
    return false;
  QuantisedMatmulOp q = op_quantised_matmul(op);
  *product = (GroupProduct){q, q.out->shape[1]->value, .distance = 1};
  return has_few_rows(&q);
}

static bool same_view(const Tensor *a, const Tensor *b) {
  return a == b || (a && b && tensors_share_buffer(a, b) && a->dtype == b->dtype &&
                    a->offset_bytes == b->offset_bytes && tensor_same_layout(a, b));
}

static bool product_take(Group *group, const Op *op) {
  const QuantisedMatmulOp first = group->products->op;
  GroupProduct product;
  if (group->product_count == AOTP_MATVEC_PRODUCTS || !product_read(op, &product))
    return false;
  group->products[group->product_count++] = product;
  const QuantisedMatmulOp *q = &product.op;
  return same_view(q->a, first.a) && same_view(q->a_scales, first.a_scales) &&
         q->weight->dtype == first.weight->dtype && q->out->dtype == first.out->dtype &&
         q->group == first.group;
}

static void builder_move(Builder *b, const Op *op) {
  b->loc = op->loc;
  b->label = op->label;
  b->block = op->block;
}

// Gives the products that this pass takes one form, whatever their types, and operands that its
// kernels can fetch. Products of the same rows share a copy of them.
static void products_pack(Fuser *f) {
  Ops given = *f->ops;
  const Tensor *rows = NULL, *packed = NULL;
  *f->ops = (Ops){0};
  for (const Op *op = given.items; op && op < given.items + given.count; op++) {
    QuantisedMatmulOp q = {0};
    builder_move(&f->b, op);
    if (op->kind == OP_QUANTISED_MATMUL)
      q = op_quantised_matmul(op);
    if ((q.a || (matmul_as_streamed(&f->b, op, &q) && is_streamed(f, q.weight))) &&
        has_few_rows(&q)) {
      const Tensor *own = q.a;
      q.a = same_view(own, rows) ? packed : own;
      q = streaming_pack(&f->b, q);
      add_quantised_matmul(&f->b, q);
      rows = own;
      packed = q.a;
    } else {
      PUSH(f->b.arena, f->ops, *op);
    }
    if (is_fence(op) || access_to(op, rows) & ACCESS_WRITE)
      rows = NULL;
  }
}

// ---- Dependences ----

static bool is_result(const Group *group, const Tensor *tensor) {
  bool is = false;
  for (size_t i = 0; i < group->product_count; i++)
    is |= tensors_share_buffer(group->products[i].op.out, tensor);
  return is;
}

// Whether the kernel itself passes this buffer from the one member to the later one.
static bool is_passed_on(const Group *group, Role earlier, Role later, const Op *later_op,
                         const Tensor *tensor) {
  if (earlier != PROLOGUE)
    return later == EPILOGUE && is_result(group, tensor);
  size_t views = 0;
  for (TensorCursor at = {.op = later_op}; tensor_next(&at);)
    views += tensors_share_buffer(at.tensor, tensor);
  return later == PRODUCT && views == 1 && tensors_share_buffer(tensor, group->products->op.a);
}

static bool depends(const Fuser *f, const Trial *t, size_t earlier, size_t later) {
  bool are_members = is_member(t->roles[earlier]) && is_member(t->roles[later]);
  for (TensorCursor at = {.op = op_at(f, t, earlier)}; tensor_next(&at);) {
    Access access = access_to(op_at(f, t, later), at.tensor);
    bool feeds_product = t->roles[earlier] == PRODUCT && at.access == ACCESS_READ;
    if (access && (access | at.access) & ACCESS_WRITE &&
        (!are_members || feeds_product ||
         !is_passed_on(&t->group, t->roles[earlier], t->roles[later], op_at(f, t, later),
                       at.tensor)))
      return true;
  }
  return false;
}

// Marks the ops that must go after the members. False if the members cannot be one launch.
static bool trial_order(const Fuser *f, Trial *t) {
  for (size_t later = 0; later < t->count; later++) {
    bool follows = false;
    for (size_t earlier = 0; !follows && earlier < later; earlier++)
      follows = t->roles[earlier] != OUTSIDE && depends(f, t, earlier, later);
    if (is_member(t->roles[later]) && follows)
      return false;
    if (!is_member(t->roles[later]))
      t->roles[later] = follows ? AFTER : OUTSIDE;
  }
  return true;
}

// Whether anything but a member may use what the member at `place` leaves in this buffer.
static bool is_needed(const Fuser *f, const Trial *t, size_t place, const Tensor *tensor) {
  const Buffer *buffer = buffer_resolve(tensor->buffer);
  bool is = buffer->kind != BUFFER_WORKSPACE || buffer->block != op_at(f, t, place)->block ||
            f->last_uses.items[buffer->id] >= t->start + t->count;
  for (size_t i = place + 1; i < t->count; i++)
    is |= !is_member(t->roles[i]) && access_to(op_at(f, t, i), tensor);
  return is;
}

static void uses_note(Fuser *f, size_t at) {
  while (f->last_uses.count < f->b.program->buffers.count)
    PUSH(&f->b.program->scratch, &f->last_uses, 0);
  for (TensorCursor use = {.op = &f->ops->items[at]}; tensor_next(&use);) {
    size_t *last = &f->last_uses.items[buffer_resolve(use.tensor->buffer)->id];
    *last = at > *last ? at : *last;
  }
}

// ---- The prologue's stores ----

static bool is_loaded(const Body *body, const Tensor *tensor) {
  bool is = false;
  for (size_t i = 0; i < body->nodes.count; i++)
    is |= tensors_share_buffer(body->nodes.items[i]->tensor, tensor);
  return is;
}

// Drops those that nothing needs. False if one that is in place cannot have a new buffer.
static bool stores_settle(const Fuser *f, const Trial *t, size_t place) {
  Body *body = t->group.prologue;
  size_t kept = 0;
  for (size_t i = 0; i < body->stores.count; i++) {
    BodyStore store = body->stores.items[i];
    const Buffer *buffer = buffer_resolve(store.tensor->buffer);
    if (!is_needed(f, t, place, store.tensor))
      continue;
    Sym bytes = sym_times(body->syms, body->sizes[prologue_axis(body)],
                          (int64_t)aotp_dtype_bytes(store.tensor->dtype));
    if (is_loaded(body, store.tensor) &&
        (buffer->kind != BUFFER_WORKSPACE || buffer->block != op_at(f, t, place)->block ||
         buffer->size_bytes != bytes || !prologue_store_is_row(body, &store)))
      return false;
    body->stores.items[kept++] = store;
  }
  body->stores.count = kept;
  return true;
}

static const Tensor *tensor_move(Arena *arena, const Tensor *tensor, const Tensor *from,
                                 Buffer *to) {
  if (!tensors_share_buffer(tensor, from))
    return tensor;
  Tensor *moved = tensor_clone(arena, tensor);
  moved->buffer = to;
  return moved;
}

// The store, and every op after `at`, get a new buffer in place of the one that it changed.
static void store_move(Fuser *f, size_t at, BodyStore *store, Sym size) {
  const Tensor *from = store->tensor;
  size_t last = f->last_uses.items[buffer_resolve(from->buffer)->id];
  Buffer *to = build_dense(&f->b, from->dtype, 1, &size, NULL)->buffer;
  store->tensor = tensor_move(f->b.arena, from, from, to);
  for (at++; at <= last; at++) {
    const Op *op = &f->ops->items[at];
    for (Operand *operand = op->operands; operand && operand < op->operands + op->operand_count;
         operand++) {
      operand->tensor = tensor_move(f->b.arena, operand->tensor, from, to);
      if (operand->kind != OPERAND_TENSORS)
        continue;
      const Tensor **items = NEW_ARRAY(f->b.arena, const Tensor *, operand->count);
      for (size_t i = 0; i < operand->count; i++)
        items[i] = tensor_move(f->b.arena, operand->tensors[i], from, to);
      operand->tensors = items;
    }
    uses_note(f, at);
  }
}

// ---- Groups ----

// Keeps the op as a member if the group can take it.
static void member_try(Fuser *f, Trial *t, size_t place, Role role) {
  const Op *op = op_at(f, t, place);
  Program *program = f->b.program;
  Trial tried = *t;
  tried.roles[place] = role;
  tried.tensors += role == PRODUCT ? 0 : op->operand_count - GRID_AXES;
  bool is_taken = role == PRODUCT    ? product_take(&tried.group, op)
                  : role == EPILOGUE ? group_take_epilogue(program, &tried.group, op)
                                     : group_take_prologue(program, &tried.group, op);
  if (is_taken && tried.tensors <= AOTP_MATVEC_BODY_TENSORS && trial_order(f, &tried) &&
      (role != PROLOGUE || stores_settle(f, &tried, place)))
    *t = tried;
}

static bool reads_a_result(const Group *group, const Op *op) {
  bool reads = false;
  for (size_t i = 0; i < group->product_count; i++)
    reads |= access_to(op, group->products[i].op.out) & ACCESS_READ;
  return reads;
}

static Trial trial_make(Fuser *f, size_t at, const GroupProduct *first) {
  Trial t = {.group.product_count = 1, .start = at, .count = 1};
  t.group.products[0] = *first;
  Sym rows = first->op.a->shape[0];
  t.group.rows = sym_is_constant(rows) ? rows->value : 0;
  for (; t.start > 0 && t.count <= REACH && !is_fence(&f->ops->items[t.start - 1]); t.count++)
    t.start--;
  size_t own = at - t.start;
  while (t.start + t.count < f->ops->count && t.count <= own + REACH &&
         !is_fence(op_at(f, &t, t.count)))
    t.count++;
  t.roles[own] = PRODUCT;
  for (size_t i = own + 1; i < t.count; i++)
    member_try(f, &t, i, PRODUCT);
  for (size_t i = own + 1; t.group.rows && i < t.count; i++)
    if (op_at(f, &t, i)->kind == OP_LAUNCH && reads_a_result(&t.group, op_at(f, &t, i)))
      member_try(f, &t, i, EPILOGUE);
  size_t writer = own;
  while (writer > 0 && !(access_to(op_at(f, &t, writer - 1), first->op.a) & ACCESS_WRITE))
    writer--;
  if (writer > 0 && op_at(f, &t, writer - 1)->kind == OP_LAUNCH)
    member_try(f, &t, writer - 1, PROLOGUE);
  trial_order(f, &t);
  return t;
}

static void stores_move(Fuser *f, const Trial *t, size_t place) {
  Body *body = t->group.prologue;
  for (BodyStore *store = body->stores.items; store < body->stores.items + body->stores.count;
       store++)
    if (is_loaded(body, store->tensor))
      store_move(f, t->start + place, store, body->sizes[prologue_axis(body)]);
}

static Op launch_make(Fuser *f, const Trial *t) {
  enum { MOST = AOTP_MATVEC_PRODUCTS };
  const Group *group = &t->group;
  QuantisedMatmulOp products[MOST];
  const Tensor *outs[MOST] = {0};
  Sym distances[MOST];
  for (size_t i = 0; i < MOST; i++) {
    products[i] = group->products[i].op;
    distances[i] = sym_int(f->b.syms, products[i].a ? group->products[i].distance : 1);
  }
  for (size_t place = 0, i = 0; place < t->count; place++) {
    if (t->roles[place] == PROLOGUE)
      stores_move(f, t, place);
    if (t->roles[place] != PRODUCT)
      continue;
    const Tensor *out = op_quantised_matmul(op_at(f, t, place)).out;
    if (!group->products[i].is_overwritten && is_needed(f, t, place, out))
      outs[i] = out;
    i++;
  }
  MatvecOp m = matvec_of(&f->b, products, group->product_count);
  m.a = group->prologue ? NULL : m.a;
  m.outs = operand_tensors(&f->b, outs, MOST, MOST);
  m.distances = operand_list(&f->b, distances, MOST);
  if (group->prologue || group->epilogue_count)
    group_print(&f->b, group, &f->kernels, &m);
  add_matvec(&f->b, m);
  return f->ops->items[--f->ops->count];
}

// Lays the ops from the first member to the last out anew, and returns where they start.
static size_t window_rewrite(Fuser *f, const Trial *t, Op launch) {
  size_t first = 0, end = t->count, count = 0;
  while (!is_member(t->roles[first]))
    first++;
  while (!is_member(t->roles[end - 1]))
    end--;
  Op ordered[WINDOW];
  for (size_t i = first; i < end; i++)
    if (t->roles[i] == OUTSIDE)
      ordered[count++] = *op_at(f, t, i);
  ordered[count++] = launch;
  for (size_t i = first; i < end; i++)
    if (t->roles[i] == AFTER)
      ordered[count++] = *op_at(f, t, i);
  for (size_t i = first; i < end; i++) {
    *op_at(f, t, i) = i - first < count ? ordered[i - first] : gap;
    uses_note(f, t->start + i);
  }
  return t->start + first;
}

bool pass_matvec(Program *program, Diag *diag) {
  Ops *ops = &program->run;
  Fuser f = {builder_new(program, diag), ops, .kernels.arena = &program->scratch};
  products_pack(&f);
  for (size_t at = 0; at < ops->count; at++)
    uses_note(&f, at);
  for (size_t at = 0; at < ops->count;) {
    GroupProduct product;
    if (!product_read(&ops->items[at], &product)) {
      at++;
      continue;
    }
    builder_move(&f.b, &ops->items[at]);
    Trial t = trial_make(&f, at, &product);
    at = window_rewrite(&f, &t, launch_make(&f, &t));
  }
  size_t kept = 0;
  for (size_t at = 0; at < ops->count; at++)
    if (ops->items[at].kind != gap.kind || ops->items[at].operand_count)
      ops->items[kept++] = ops->items[at];
  ops->count = kept;
  return true;
}
