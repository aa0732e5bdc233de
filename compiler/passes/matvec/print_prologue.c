// Prints a group's prologue for the threads that stream weights. Each takes vectors of up to four
// neighbouring points and keeps them in registers, so the row is loaded once. Weights are loaded
// before the kernel's predecessors end.
#include "compiler/ir/body_ptx.h"
#include "compiler/passes/matvec/group.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

#include <inttypes.h>

#define EMIT(type, ...) body_ptx_emit(p, AOTP_##type, __VA_ARGS__)
#define MOST_WIDTH 4

typedef struct Stager Stager;

typedef struct {
  BodyPrinter printer;
  Stager *stager;
  const char *index;  // Inside the row, even where the point is not.
  const char *inside; // A predicate.
} Point;

struct Stager {
  GroupCode *code;
  const Body *body;
  BodyAxis axis;
  BodyPrinter whole; // For what is the same at every point.
  Point *points;
  size_t count, width; // Of a thread's points, and of a vector.
  size_t reductions;
  const char *thread;
};

static bool is_multiple(const BodyNode *node, int64_t of) {
  if (node->op == BODY_MULTIPLY)
    return is_multiple(node->a, of) || is_multiple(node->b, of);
  return node->op == BODY_INTEGER && node->integer->value % of == 0;
}

// Whether it is the point plus a multiple of the width that is the same at every point.
static bool steps_with_points(const Stager *s, const BodyNode *index) {
  if (index->op == BODY_CAST)
    return index->type == AOTP_INT64 && steps_with_points(s, index->a);
  if (index->op != BODY_ADD)
    return index->op == BODY_INDEX && index->axis == s->axis;
  const BodyNode *moving = body_varies(index->a, s->axis) ? index->a : index->b;
  const BodyNode *fixed = moving == index->a ? index->b : index->a;
  return !body_varies(fixed, s->axis) && is_multiple(fixed, (int64_t)s->width) &&
         steps_with_points(s, moving);
}

static bool is_vector(const Stager *s, const BodyNode *load) {
  size_t bytes = aotp_dtype_bytes(load->type);
  return s->width > 1 && !load->b && body_type_is_float(load->type) &&
         sym_divisible(load->tensor->offset_bytes, (int64_t)(s->width * bytes)) &&
         steps_with_points(s, load->a);
}

// ".v2.b16 {a, b}" is ".v2.b16" and "{a, b}".
static const char *vector_type(const Stager *s, aotp_dtype type) {
  Arena *arena = s->body->arena;
  return arena_format(arena, "%s.b%zu", s->width > 1 ? arena_format(arena, ".v%zu", s->width) : "",
                      8 * aotp_dtype_bytes(type));
}

static const char *vector_registers(Point *first, const BodyNode *node) {
  Text list = {.arena = first->stager->body->arena};
  for (size_t i = 0; i < first->stager->width; i++)
    text_format(&list, "%s%s", i ? ", " : "{", body_ptx_value(&first[i].printer, node));
  text_add(&list, "}");
  return list.data;
}

static void vector_load(Point *first, const BodyNode *load, const char *pointer) {
  const Stager *s = first->stager;
  BodyPrinter *p = &first->printer;
  const char *address =
      EMIT(INT64, load->a->type == AOTP_INT64 ? "mad.lo.s64" : "mad.wide.s32", "%s, %zu, %s",
           body_ptx_value(p, load->a), aotp_dtype_bytes(load->type), pointer);
  for (size_t i = 0; i < s->width; i++)
    first[i].printer.values[load->id] = body_ptx_register(p, load->type);
  text_format(p->code, "\tld.global%s %s, [%s];\n", vector_type(s, load->type),
              vector_registers(first, load), address);
}

static const char *index_print(BodyPrinter *p, const BodyNode *node, const char *index) {
  return body_ptx_emit(p, node->type, node->type == AOTP_INT64 ? "cvt.u64.u32" : "mov.u32", "%s",
                       index);
}

static const char *point_supply(BodyPrinter *p, const BodyNode *node) {
  Point *point = p->user;
  Stager *s = point->stager;
  if (!body_varies(node, s->axis))
    return body_ptx_value(&s->whole, node);
  if (node->op != BODY_LOAD)
    return node->op == BODY_INDEX ? index_print(p, node, point->index) : NULL;
  const char *pointer = code_pointer(s->code, node->tensor, ACCESS_READ);
  if (!is_vector(s, node))
    return body_ptx_load(p, node, pointer);
  vector_load(point - (size_t)(point - s->points) % s->width, node, pointer);
  return p->values[node->id];
}

// Over a thread's points, over its warp, and then over the warps, always in the same order.
static const char *reduction_print(Stager *s, const BodyNode *node) {
  static const char *const forms[][2] = {
      {"add.rn.f32", "0f00000000"}, {"max.NaN.f32", "0fFF800000"}, {"min.NaN.f32", "0f7F800000"}};
  const char *combine = forms[node->op - BODY_REDUCE_SUM][0], *total = NULL;
  BodyPrinter *p = &s->whole;
  for (Point *point = s->points; point < s->points + s->count; point++) {
    const char *value =
        EMIT(FLOAT32, "selp.f32", "%s, %s, %s", body_ptx_value(&point->printer, node->a),
             forms[node->op - BODY_REDUCE_SUM][1], point->inside);
    total = total ? EMIT(FLOAT32, combine, "%s, %s", total, value) : value;
  }
  for (int lanes = 16; lanes; lanes /= 2)
    total = EMIT(FLOAT32, combine, "%s, %s", total,
                 EMIT(FLOAT32, "shfl.sync.bfly.b32", "%s, %d, 31, -1", total, lanes));
  size_t place = s->reductions++ * 4 * AOTP_MATVEC_WARPS;
  const char *own =
      EMIT(INT32, "mad.lo.s32", "%s, 4, %%mv_scratch", EMIT(INT32, "shr.u32", "%s, 5", s->thread));
  const char *is_first =
      EMIT(BOOL, "setp.eq.u32", "%s, 0", EMIT(INT32, "and.b32", "%s, 31", s->thread));
  text_format(p->code, "\t@%s st.shared.b32 [%s+%zu], %s;\n\tbarrier.sync.aligned 1, %d;\n",
              is_first, own, place, total, GROUP_STREAMERS);
  const char *parts[AOTP_MATVEC_WARPS];
  for (size_t warp = 0; warp < COUNT(parts); warp++)
    parts[warp] = EMIT(FLOAT32, "ld.shared.b32", "[%%mv_scratch+%zu]", place + 4 * warp);
  for (size_t half = COUNT(parts) / 2; half; half /= 2)
    for (size_t i = 0; i < half; i++)
      parts[i] = EMIT(FLOAT32, combine, "%s, %s", parts[i], parts[i + half]);
  return parts[0];
}

static const char *whole_supply(BodyPrinter *p, const BodyNode *node) {
  Stager *s = p->user;
  if (node->op == BODY_INDEX)
    return index_print(p, node, "0");
  if (node->op == BODY_LOAD)
    return body_ptx_load(p, node, code_pointer(s->code, node->tensor, ACCESS_READ));
  return node->op >= BODY_REDUCE_SUM ? reduction_print(s, node) : NULL;
}

static void points_make(Stager *s) {
  BodyPrinter *p = &s->whole;
  int64_t size = s->body->sizes[s->axis]->value, width = MOST_WIDTH;
  while (width > 1 && (size % width != 0 || size <= width / 2 * GROUP_STREAMERS))
    width /= 2;
  s->width = (size_t)width;
  s->count = s->width * (size_t)aotp_ceil_div(size, width * GROUP_STREAMERS);
  s->points = NEW_ARRAY(s->body->arena, Point, s->count);
  s->thread = EMIT(INT32, "mov.u32", "%%tid.x");
  for (size_t first = 0; first < s->count; first += s->width) {
    const char *start =
        EMIT(INT32, "mad.lo.s32", "%s, %zu, %zu", s->thread, s->width, first * GROUP_STREAMERS);
    bool is_whole = (int64_t)((first + s->width) * GROUP_STREAMERS) <= size;
    const char *inside = EMIT(BOOL, "setp.lt.u32", "%s, %" PRId64, is_whole ? "0" : start, size);
    start = EMIT(INT32, "selp.b32", "%s, 0, %s", start, inside);
    for (size_t i = 0; i < s->width; i++) {
      Point *point = &s->points[first + i];
      *point = (Point){*p, s, EMIT(INT32, "add.s32", "%s, %zu", start, i), inside};
      point->printer.values = NEW_ARRAY(s->body->arena, const char *, s->body->nodes.count);
      point->printer.supply = point_supply;
      point->printer.user = point;
    }
  }
}

static void everywhere_print(const Stager *s, const BodyNode *node) {
  for (Point *point = s->points; point < s->points + s->count; point++)
    body_ptx_value(&point->printer, node);
}

// Starts those that wait for no other, or only those of constants among them.
static void loads_print(const Stager *s, bool only_constants) {
  for (size_t i = 0; i < s->body->nodes.count; i++) {
    const BodyNode *node = s->body->nodes.items[i];
    if (node->op == BODY_LOAD && !node->a->is_data && !node->b &&
        (!only_constants || code_may_load_early(s->code, node->tensor)))
      everywhere_print(s, node);
  }
}

static void row_stage(const Stager *s, const BodyNode *value) {
  for (Point *first = s->points; first < s->points + s->count; first += s->width) {
    BodyPrinter *p = &first->printer;
    const char *registers = vector_registers(first, value);
    const char *address = EMIT(INT32, "mad.lo.s32", "%s, %zu, %%mv_rows", first->index,
                               aotp_dtype_bytes(value->type));
    text_format(p->code, "\t@%s st.shared%s [%s], %s;\n", first->inside,
                vector_type(s, value->type), address, registers);
  }
}

static void store_print(const Stager *s, const BodyStore *store) {
  bool is_once = !body_varies(store->index, s->axis);
  for (Point *point = s->points; point < s->points + (is_once ? 1 : s->count); point++) {
    BodyPrinter *p = &point->printer;
    const char *when = is_once ? EMIT(BOOL, "setp.eq.u32", "%s, 0", s->thread) : point->inside;
    if (store->mask)
      when = EMIT(BOOL, "and.pred", "%s, %s", when, body_ptx_value(p, store->mask));
    const char *index = body_ptx_value(p, store->index);
    code_store(s->code, p->code, store, index, body_ptx_value(p, store->value), when);
  }
}

// The first block alone makes them.
static void stores_print(Stager *s) {
  BodyPrinter *p = &s->whole;
  text_format(p->code, "\t{\n\t@%s bra.uni $mv_other;\n",
              EMIT(BOOL, "setp.ne.u32", "%s, 0", EMIT(INT32, "mov.u32", "%%ctaid.x")));
  for (size_t i = 0; i < s->body->stores.count; i++)
    store_print(s, &s->body->stores.items[i]);
  text_add(p->code, "$mv_other:\n\t}\n");
}

void prologue_print(GroupCode *code, const Group *group) {
  const Body *body = group->prologue;
  Stager s = {code, body, .axis = prologue_axis(body)};
  s.whole = (BodyPrinter){&code->constants,
                          &code->declarations,
                          "%mv",
                          &code->registers,
                          NEW_ARRAY(body->arena, const char *, body->nodes.count),
                          whole_supply,
                          &s};
  points_make(&s);
  loads_print(&s, true);
  s.whole.code = &code->prologue;
  for (size_t i = 0; i < s.count; i++)
    s.points[i].printer.code = &code->prologue;
  loads_print(&s, false);
  for (size_t i = 0; i < body->assertions.count; i++)
    for (size_t j = 0; j < (body_varies(body->assertions.items[i], s.axis) ? s.count : 1); j++)
      text_format(&code->prologue, "\t@!%s trap;\n",
                  body_ptx_value(&s.points[j].printer, body->assertions.items[i]));
  row_stage(&s, group->staged);
  if (body->stores.count)
    stores_print(&s);
}
