// Decides whether a body can run inside a matrix-vector kernel.
//
// A thread that finishes a sum can see the other 15 of its unit in the same row, and no more. So an
// epilogue is tried at each of its points, to see that it loads nothing else of the results.
#include "compiler/ir/body_ptx.h"
#include "compiler/passes/matvec/group.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

#define STRIP AOTP_STRIP_COLUMNS
#define MOST_EPILOGUE_NODES 200
#define MOST_POINTS (1 << 21)
#define MOST_APART_COLUMNS (1 << 18) // The kernel divides by the distance in 31 bits.
// Every block computes a prologue in full, and holds the row in registers.
#define MOST_PROLOGUE_POINTS 8192
#define MOST_PROLOGUE_STEPS (MOST_PROLOGUE_POINTS * 32)
#define MOST_REDUCTIONS (AOTP_MATVEC_PROLOGUE_BYTES / (4 * AOTP_MATVEC_WARPS))

static const GroupProduct *product_in(const Group *group, const Tensor *tensor) {
  for (size_t i = 0; i < group->product_count; i++)
    if (tensors_share_buffer(group->products[i].op.out, tensor))
      return &group->products[i];
  return NULL;
}

const GroupProduct *group_source(const Group *group, const BodyNode *node) {
  return node->op == BODY_LOAD ? product_in(group, node->tensor) : NULL;
}

int64_t source_offset(const GroupProduct *product, const BodyNode *load) {
  return (load->tensor->offset_bytes->value - product->op.out->offset_bytes->value) /
         (int64_t)aotp_dtype_bytes(load->type);
}

static bool is_plain_reduction(const BodyNode *node) {
  return node->op >= BODY_REDUCE_SUM && node->op <= BODY_REDUCE_MIN && !node->function &&
         node->type == AOTP_FLOAT32;
}

static bool is_printable(const Body *body) {
  bool is = sym_is(body->sizes[AXIS_Y], 1) && sym_is(body->sizes[AXIS_Z], 1) &&
            sym_is_constant(body->sizes[AXIS_X]) && sym_is_constant(body->sizes[AXIS_R]);
  size_t reductions = 0;
  for (size_t i = 0; is && i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    reductions += is_plain_reduction(node);
    is = (is_plain_reduction(node) || body_ptx_can_print(node)) &&
         (node->op != BODY_INTEGER || sym_is_constant(node->integer));
  }
  for (size_t i = 0; is && i < body->stores.count; i++)
    is = aotp_dtype_bytes(body->stores.items[i].value->type) > 1;
  return is && reductions <= MOST_REDUCTIONS;
}

// ---- Indices at one point ----

// Stands for a value that depends on data, or that may not fit 32 bits.
#define UNKNOWN INT64_MIN

static int64_t binary_value(BodyOp op, int64_t a, int64_t b) {
  switch (op) {
  case BODY_ADD:
    return a + b;
  case BODY_SUBTRACT:
    return a - b;
  case BODY_MULTIPLY:
    return a * b;
  case BODY_DIVIDE:
    return b ? a / b : UNKNOWN;
  case BODY_REMAINDER:
    return b ? a % b : UNKNOWN;
  case BODY_AND:
    return a & b;
  case BODY_OR:
    return a | b;
  case BODY_EQUAL:
    return a == b;
  case BODY_UNEQUAL:
    return a != b;
  case BODY_LESS:
    return a < b;
  case BODY_LESS_EQUAL:
    return a <= b;
  default:
    return UNKNOWN;
  }
}

static int64_t node_value(const BodyNode *node, const int64_t *values, int64_t point) {
  if (node->is_data || body_type_is_float(node->type))
    return UNKNOWN;
  if (!node->a)
    return node->op == BODY_INTEGER ? node->integer->value : node->axis == AXIS_X ? point : 0;
  int64_t a = values[node->a->id], b = node->b ? values[node->b->id] : 0;
  if (a == UNKNOWN || b == UNKNOWN)
    return UNKNOWN;
  if (node->op == BODY_CAST)
    return node->type == AOTP_BOOL ? a != 0 : a;
  return node->op == BODY_NEGATE ? -a : binary_value(node->op, a, b);
}

static void values_find(const Body *body, int64_t point, int64_t *values) {
  for (size_t i = 0; i < body->nodes.count; i++) {
    int64_t value = node_value(body->nodes.items[i], values, point);
    values[i] = value < INT32_MIN || value > INT32_MAX ? UNKNOWN : value;
  }
}

// ---- Epilogues ----

typedef struct {
  int64_t least, most; // Elements of a result; `most` is below `least` where none is loaded.
} Loaded;

static int64_t unit_of(int64_t column, int64_t distance) {
  int64_t strip = column / STRIP;
  return distance ? strip / (2 * distance) * distance + strip % distance : strip;
}

// At the point whose `values` are given. False if an index is unknown, or if the loads lie in more
// than one unit of the same row; a `distance` below 0 allows that.
static bool loaded_find(const Group *group, const Body *body, const int64_t *values,
                        int64_t distance, Loaded *loaded) {
  *loaded = (Loaded){INT64_MAX, -1};
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    const GroupProduct *source = group_source(group, node);
    if (!source || (node->b && values[node->b->id] == 0))
      continue;
    if (values[node->a->id] == UNKNOWN)
      return false;
    int64_t element = values[node->a->id] + source_offset(source, node), size = source->columns;
    if (element < 0 ||
        (distance >= 0 && loaded->most >= 0 &&
         (element / size != loaded->most / size ||
          unit_of(element % size, distance) != unit_of(loaded->most % size, distance))))
      return false;
    *loaded = (Loaded){aotp_min(loaded->least, element), aotp_max(loaded->most, element)};
  }
  return true;
}

// A store into a result must be that of each element in its turn.
static bool stores_fit(const Group *group, const Body *body, const int64_t *values, int64_t point) {
  for (size_t i = 0; i < body->stores.count; i++)
    if (product_in(group, body->stores.items[i].tensor) &&
        values[body->stores.items[i].index->id] != point)
      return false;
  return true;
}

static bool mapping_fits(const Group *group, const GroupEpilogue *e, int64_t *values) {
  const GroupProduct *product = &group->products[e->product];
  int64_t distance = product->distance, columns = product->columns;
  if (e->mapping == BY_COLUMN ? e->offset + e->width > columns
      : distance              ? 2 * e->width != columns || e->width % (STRIP * distance) != 0
                              : e->width != columns)
    return false;
  for (int64_t point = 0; point < group->rows * e->width; point++) {
    int64_t place = point % e->width;
    int64_t unit = e->mapping == BY_UNIT ? place / STRIP : unit_of(place + e->offset, distance);
    Loaded loaded;
    values_find(e->body, point, values);
    if (!loaded_find(group, e->body, values, distance, &loaded) ||
        !stores_fit(group, e->body, values, point) ||
        (loaded.most >= 0 && (loaded.most / columns != point / e->width ||
                              unit_of(loaded.most % columns, distance) != unit)))
      return false;
  }
  return true;
}

// The first point suggests the offset and, unless that is settled, the distance.
static bool mapping_choose(Group *group, GroupEpilogue *e) {
  GroupProduct *product = &group->products[e->product];
  int64_t *values = NEW_ARRAY(e->body->arena, int64_t, e->body->nodes.count);
  Loaded first;
  values_find(e->body, 0, values);
  if (!loaded_find(group, e->body, values, -1, &first) || first.most < 0 ||
      first.most >= product->columns)
    return false;
  bool is_settled = product->distance == 0;
  for (size_t i = 0; i < group->epilogue_count; i++)
    is_settled |= group->epilogues[i].product == e->product;
  if (!is_settled && product->columns <= MOST_APART_COLUMNS)
    product->distance = aotp_max(first.most / STRIP - first.least / STRIP, 1);
  e->mapping = BY_COLUMN;
  e->offset = first.least;
  if (product->distance && mapping_fits(group, e, values))
    return true;
  e->mapping = BY_UNIT;
  return mapping_fits(group, e, values);
}

// A bit for each product that the node depends on.
static unsigned sources_of(const Group *group, const Body *body, const BodyNode *node) {
  unsigned sources = 0;
  for (size_t i = 0; node && i <= node->id; i++) {
    const GroupProduct *source = group_source(group, body->nodes.items[i]);
    if (source && body_depends_on(body, node, body->nodes.items[i]))
      sources |= 1U << (source - group->products);
  }
  return sources;
}

static unsigned store_sources(const Group *group, const Body *body, const BodyStore *store) {
  return sources_of(group, body, store->value) | sources_of(group, body, store->index) |
         sources_of(group, body, store->mask);
}

// Two results that meet in one store are finished side by side, which leaves no room for a third.
static bool products_pair(Group *group) {
  GroupProduct *p = group->products;
  if (group->product_count != 2 || p[0].columns != p[1].columns ||
      (group->epilogue_count && p[0].distance))
    return false;
  p[0].distance = p[1].distance = 0;
  return true;
}

// Whether the results that it touches lie as plain rows, and are still the products' own.
static bool results_are_plain(const Group *group, const Body *body) {
  for (size_t i = 0; i < body->nodes.count + body->stores.count; i++) {
    const BodyStore *store =
        i < body->nodes.count ? NULL : &body->stores.items[i - body->nodes.count];
    const Tensor *tensor = store ? store->tensor : body->nodes.items[i]->tensor;
    const GroupProduct *product = product_in(group, tensor);
    if (!product)
      continue;
    const Tensor *out = product->op.out;
    if (product->is_overwritten || tensor->dtype != out->dtype ||
        !tensor_is_dense_in(body->syms, out, NULL) || !sym_is_constant(out->offset_bytes) ||
        !sym_is_constant(tensor->offset_bytes) ||
        (store && (store->mask || tensor->offset_bytes != out->offset_bytes ||
                   !sym_is(body->sizes[AXIS_X], group->rows * product->columns))))
      return false;
  }
  return true;
}

// Parts of one launch run in different blocks, so none may store what another loads.
static bool can_be_split(const Group *group, const Body *body) {
  for (size_t i = 0; i < body->stores.count; i++)
    for (size_t j = 0; j < body->nodes.count; j++)
      if (tensors_share_buffer(body->stores.items[i].tensor, body->nodes.items[j]->tensor) &&
          !group_source(group, body->nodes.items[j]))
        return false;
  return true;
}

// Adds the stores of the launch that depend on exactly these products.
static bool part_take(Program *program, Group *group, const Op *op, size_t product,
                      unsigned sources) {
  Body *body = launch_body(program, op);
  size_t kept = 0;
  for (size_t i = 0; i < body->stores.count; i++)
    if (store_sources(group, body, &body->stores.items[i]) & sources)
      body->stores.items[kept++] = body->stores.items[i];
  if (kept == 0)
    return true;
  if ((kept < body->stores.count && !can_be_split(group, body)) ||
      group->epilogue_count == GROUP_EPILOGUES)
    return false;
  body->stores.count = kept;
  body_prune(body);
  GroupEpilogue e = {op, body, product, .width = body->sizes[AXIS_X]->value / group->rows};
  if (!mapping_choose(group, &e))
    return false;
  group->epilogues[group->epilogue_count++] = e;
  for (size_t i = 0; i < kept; i++) {
    const GroupProduct *target = product_in(group, body->stores.items[i].tensor);
    if (target)
      group->products[target - group->products].is_overwritten = true;
  }
  return true;
}

bool group_take_epilogue(Program *program, Group *group, const Op *op) {
  const Body *body = launch_body(program, op);
  if (!body || body->is_reduction || !body->stores.count || !is_printable(body) ||
      body->nodes.count > MOST_EPILOGUE_NODES || !results_are_plain(group, body))
    return false;
  int64_t points = body->sizes[AXIS_X]->value;
  if (points <= 0 || points > MOST_POINTS || points % group->rows != 0)
    return false;
  for (size_t i = 0; i < body->assertions.count; i++)
    if (sources_of(group, body, body->assertions.items[i]))
      return false;
  for (size_t i = 0; i < body->stores.count; i++) {
    unsigned sources = store_sources(group, body, &body->stores.items[i]);
    if (!sources || (sources & (sources - 1) && !products_pair(group)))
      return false;
  }
  if (group->products->distance == 0)
    return part_take(program, group, op, 0, 3);
  for (size_t i = 0; i < group->product_count; i++)
    if (!part_take(program, group, op, i, 1U << i))
      return false;
  return true;
}

// ---- Prologues ----

BodyAxis prologue_axis(const Body *prologue) {
  return prologue->is_reduction ? AXIS_R : AXIS_X;
}

bool prologue_store_is_row(const Body *prologue, const BodyStore *store) {
  BodySpace space = body_space(prologue);
  BodyStrides strides;
  return !store->mask && space.rank == 1 &&
         body_strides(prologue, &space, store->index, &strides) && sym_is(strides.offset, 0) &&
         sym_is(strides.strides[0], 1);
}

bool group_take_prologue(Program *program, Group *group, const Op *op) {
  const Tensor *a = group->products->op.a;
  Body *body = group->rows == 1 ? launch_body(program, op) : NULL;
  if (!body || !is_printable(body) || body->sizes[prologue_axis(body)] != a->shape[1] ||
      (body->is_reduction && !sym_is(body->sizes[AXIS_X], 1)) || !sym_is(a->strides[1], 1))
    return false;
  int64_t steps = 0;
  for (size_t i = 0; i < body->nodes.count; i++)
    steps += body->nodes.items[i]->axes ? a->shape[1]->value : 0;
  if (a->shape[1]->value > MOST_PROLOGUE_POINTS || steps > MOST_PROLOGUE_STEPS)
    return false;
  for (size_t i = 0; i < body->stores.count; i++) {
    const BodyStore *store = &body->stores.items[i];
    if (!tensors_share_buffer(store->tensor, a))
      continue;
    if (group->staged || store->tensor->dtype != a->dtype ||
        store->tensor->offset_bytes != a->offset_bytes || !prologue_store_is_row(body, store))
      return false;
    group->staged = store->value;
  }
  group->prologue = body;
  return group->staged != NULL;
}
