// Prints a group's epilogues for the threads that finish sums. Each value goes to the first mark at
// which it can be known: before the kernel's predecessors end, before the sums arrive, or after. A
// load of a result becomes a shuffle.
#include "compiler/ir/body_ptx.h"
#include "compiler/passes/matvec/group.h"
#include "runtime/dtype.h"

#include <inttypes.h>

#define EMIT(type, ...) body_ptx_emit(p, AOTP_##type, __VA_ARGS__)

typedef enum { AT_ONCE, AFTER_WAIT, AFTER_SUMS } When;

typedef struct {
  GroupCode *code;
  const Group *group;
  const char *point;  // 0 in a thread that has none, so that its loads stay inside their tensors.
  const char *active; // It has one.
  const char **lanes; // By node id: where a load of a result finds it.
  const char **sums;  // By node id: what it found, as an int32 or a float32.
  const When *whens;  // By node id.
} Finisher;

static const char *lane_print(BodyPrinter *p, const BodyNode *load) {
  const Finisher *f = p->user;
  const GroupProduct *source = group_source(f->group, load);
  const char *index = body_ptx_value(p, load->a);
  if (load->a->type == AOTP_INT64)
    index = EMIT(INT32, "cvt.u32.u64", "%s", index);
  index = EMIT(INT32, "add.s32", "%s, %" PRId64, index, source_offset(source, load));
  const char *column =
      EMIT(INT32, "mad.lo.s32", "%%mv_row, %" PRId64 ", %s", -source->columns, index);
  const char *strip = source->distance ? EMIT(INT32, "div.u32", "%s, %" PRId64, column,
                                              source->distance * AOTP_STRIP_COLUMNS)
                                       : EMIT(INT32, "mov.u32", "%td", source - f->group->products);
  const char *lane = EMIT(INT32, "mov.u32", "%%laneid");
  lane = EMIT(INT32, "bfi.b32", "%s, %s, 3, 1", strip, lane);
  return EMIT(INT32, "bfi.b32", "%s, %s, 0, 3", column, lane);
}

// In the load's type, or in float32 and so unrounded.
static const char *result_print(BodyPrinter *p, const BodyNode *load, aotp_dtype type) {
  const Finisher *f = p->user;
  const aotp_dtype held = body_type_is_float(load->type) ? AOTP_FLOAT32 : load->type;
  const char **sum = &f->sums[load->id];
  if (!*sum)
    *sum = body_ptx_emit(p, held, "shfl.sync.idx.b32", "%%mv_bits, %s, 31, -1", f->lanes[load->id]);
  const char *value = body_ptx_cast(p, type, held, *sum);
  if (!load->b)
    return value;
  const char *other = body_ptx_cast(p, type, load->type, body_ptx_value(p, load->c));
  return body_ptx_emit(p, type, aotp_dtype_bytes(type) == 2 ? "selp.b16" : "selp.b32", "%s, %s, %s",
                       value, other, body_ptx_value(p, load->b));
}

static const char *supply(BodyPrinter *p, const BodyNode *node) {
  const Finisher *f = p->user;
  if (node->op == BODY_INDEX)
    return body_ptx_emit(p, node->type, node->type == AOTP_INT64 ? "cvt.u64.u32" : "mov.u32", "%s",
                         node->axis == AXIS_X ? f->point : "0");
  if (node->op == BODY_CAST && node->type == AOTP_FLOAT32 && group_source(f->group, node->a))
    return result_print(p, node->a, AOTP_FLOAT32);
  if (node->op != BODY_LOAD)
    return NULL;
  return group_source(f->group, node)
             ? result_print(p, node, node->type)
             : body_ptx_load(p, node, code_pointer(f->code, node->tensor, ACCESS_READ));
}

static void point_print(BodyPrinter *p, const GroupEpilogue *e) {
  Finisher *f = p->user;
  const char *active = EMIT(BOOL, "setp.ne.u32", "%%mv_exists, 0"), *in_row;
  if (e->mapping == BY_COLUMN) {
    in_row = EMIT(INT32, "sub.s32", "%%mv_column, %" PRId64, e->offset);
  } else {
    const char *place = EMIT(INT32, "and.b32", "%s, 15", EMIT(INT32, "mov.u32", "%%laneid"));
    in_row = EMIT(INT32, "mad.lo.s32", "%%mv_unit, 8, %s", place);
    active = EMIT(BOOL, "setp.lt.and.u32", "%s, 8, %s", place, active);
  }
  f->active = EMIT(BOOL, "setp.lt.and.u32", "%s, %" PRId64 ", %s", in_row, e->width, active);
  const char *point = EMIT(INT32, "mad.lo.s32", "%%mv_row, %" PRId64 ", %s", e->width, in_row);
  f->point = EMIT(INT32, "selp.b32", "%s, 0, %s", point, f->active);
}

static When *whens_find(const Finisher *f, const Body *body) {
  When *whens = NEW_ARRAY(body->arena, When, body->nodes.count);
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i], *operands[] = {node->a, node->b, node->c};
    if (group_source(f->group, node))
      whens[i] = AFTER_SUMS;
    else if (node->op == BODY_LOAD && !code_may_load_early(f->code, node->tensor))
      whens[i] = AFTER_WAIT;
    for (size_t j = 0; j < COUNT(operands) && operands[j]; j++)
      whens[i] = whens[operands[j]->id] > whens[i] ? whens[operands[j]->id] : whens[i];
  }
  return whens;
}

// Constants are left to their uses, so that they take no register meanwhile.
static void nodes_print(BodyPrinter *p, const Body *body, When when) {
  const Finisher *f = p->user;
  for (size_t i = 0; i < body->assertions.count; i++)
    if (f->whens[body->assertions.items[i]->id] == when)
      text_format(p->code, "\t@!%s trap;\n", body_ptx_value(p, body->assertions.items[i]));
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (when == AT_ONCE && group_source(f->group, node))
      f->lanes[i] = lane_print(p, node);
    if (f->whens[i] == when && node->a)
      body_ptx_value(p, node);
  }
}

static void stores_print(BodyPrinter *p, const Body *body) {
  const Finisher *f = p->user;
  for (size_t i = 0; i < body->stores.count; i++) {
    const BodyStore *store = &body->stores.items[i];
    const char *when =
        store->mask ? EMIT(BOOL, "and.pred", "%s, %s", f->active, body_ptx_value(p, store->mask))
                    : f->active;
    code_store(f->code, p->code, store, body_ptx_value(p, store->index),
               body_ptx_value(p, store->value), when);
  }
}

// All threads of a block have the same product.
static void mark_print(BodyPrinter *p, const GroupEpilogue *e, Text *code, When when) {
  p->code = code;
  text_format(p->code, "\t{\n\t@%s bra.uni $mv_other;\n",
              EMIT(BOOL, "setp.ne.u32", "%%mv_product, %zu", e->product));
  nodes_print(p, e->body, when);
  if (when == AFTER_SUMS)
    stores_print(p, e->body);
  text_add(p->code, "$mv_other:\n\t}\n");
}

void epilogues_print(GroupCode *code, const Group *group) {
  for (const GroupEpilogue *e = group->epilogues; e < group->epilogues + group->epilogue_count;
       e++) {
    Arena *arena = e->body->arena;
    size_t count = e->body->nodes.count;
    Finisher f = {code, group, .lanes = NEW_ARRAY(arena, const char *, count),
                  .sums = NEW_ARRAY(arena, const char *, count)};
    f.whens = whens_find(&f, e->body);
    BodyPrinter p = {&code->places,
                     &code->declarations,
                     "%mv",
                     &code->registers,
                     NEW_ARRAY(arena, const char *, count),
                     supply,
                     &f};
    point_print(&p, e);
    mark_print(&p, e, &code->places, AT_ONCE);
    mark_print(&p, e, &code->operands, AFTER_WAIT);
    mark_print(&p, e, &code->epilogue, AFTER_SUMS);
  }
}
