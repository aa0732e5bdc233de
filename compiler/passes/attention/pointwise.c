// Prints a body of one axis as the code of a kernel, in which each thread takes a run of points.
// What is the same along a run is computed once, and consecutive elements move 16 bytes at a time.
#include "compiler/passes/attention/attention.h"

#include "compiler/ir/body_ptx.h"
#include "runtime/dtype.h"
#include "runtime/ops/epilogue.h"

enum { VECTOR_BYTES = 16, VECTOR_WORDS = 4 };

// What a value is along a run of RUN points.
typedef enum {
  COURSE_ANY,
  COURSE_RAMP, // A multiple of RUN, plus the point's place in the run.
  COURSE_LEVEL,
  COURSE_LEVEL_MULTIPLE, // Of RUN.
} Course;

static Course integer_course(const BodyNode *node, Course a, Course b) {
  bool shifts = b == COURSE_LEVEL_MULTIPLE;
  switch (node->op) {
  case BODY_CAST:
    return node->type == AOTP_INT32 || node->type == AOTP_INT64 ? a : COURSE_ANY;
  case BODY_ADD:
    return shifts ? a : a == COURSE_LEVEL_MULTIPLE ? b : COURSE_ANY;
  case BODY_SUBTRACT:
    return shifts ? a : COURSE_ANY;
  case BODY_MULTIPLY:
    return a >= COURSE_LEVEL && b >= COURSE_LEVEL ? (a > b ? a : b) : COURSE_ANY;
  case BODY_REMAINDER:
    return shifts && node->is_natural ? a : COURSE_ANY;
  case BODY_DIVIDE:
    return shifts && node->is_natural && a == COURSE_RAMP ? COURSE_LEVEL : COURSE_ANY;
  case BODY_LESS:
    return shifts && a == COURSE_RAMP ? COURSE_LEVEL : COURSE_ANY;
  case BODY_LESS_EQUAL:
    return a == COURSE_LEVEL_MULTIPLE && b == COURSE_RAMP ? COURSE_LEVEL : COURSE_ANY;
  default:
    return COURSE_ANY;
  }
}

static Course course_of(const Course *courses, const BodyNode *node) {
  if (node->op == BODY_INDEX)
    return COURSE_RAMP;
  if (node->op == BODY_INTEGER && sym_divisible(node->integer, RUN))
    return COURSE_LEVEL_MULTIPLE;
  const BodyNode *operands[] = {node->a, node->b, node->c};
  Course given[3] = {COURSE_LEVEL, COURSE_LEVEL, COURSE_LEVEL};
  bool is_level = true;
  for (size_t i = 0; i < COUNT(operands) && operands[i]; i++)
    is_level &= (given[i] = courses[operands[i]->id]) >= COURSE_LEVEL;
  Course course = node->a && !body_type_is_float(node->a->type)
                      ? integer_course(node, given[0], given[1])
                      : COURSE_ANY;
  return course == COURSE_ANY && is_level ? COURSE_LEVEL : course;
}

static const Course *courses_find(Builder *b, const Body *body) {
  Course *courses = NEW_ARRAY(&b->program->scratch, Course, body->nodes.count);
  for (size_t i = 0; i < body->nodes.count; i++)
    courses[i] = course_of(courses, body->nodes.items[i]);
  return courses;
}

static bool is_vector(const Course *courses, const Tensor *tensor, const BodyNode *index,
                      const BodyNode *mask) {
  return courses[index->id] == COURSE_RAMP && (!mask || courses[mask->id] >= COURSE_LEVEL) &&
         body_type_is_float(tensor->dtype) && sym_divisible(tensor->offset_bytes, VECTOR_BYTES);
}

bool pointwise_has_runs(Builder *b, const Body *body) {
  const Course *courses = courses_find(b, body);
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (node->op == BODY_LOAD && courses[i] < COURSE_LEVEL &&
        !is_vector(courses, node->tensor, node->a, node->b))
      return false;
  }
  for (size_t i = 0; i < body->stores.count; i++)
    if (!is_vector(courses, body->stores.items[i].tensor, body->stores.items[i].index, NULL))
      return false;
  return sym_divisible(body->sizes[AXIS_X], RUN);
}

// ---- Printing ----

typedef struct {
  Epilogue *code;
  int run;
  const Course *courses; // By id.
  const char **pointers; // By the id of a load.
  BodyPrinter points[RUN];
} Printer;

static const char *argument_add(Printer *p, aotp_dtype type, EpilogueArg arg) {
  PUSH(p->points->code->arena, &p->code->args, arg);
  return body_ptx_emit(p->points, type, type == AOTP_INT64 ? "ld.param.b64" : "ld.param.b32",
                       "[argument_%zu]", p->code->args.count - 1);
}

static const char *address_print(BodyPrinter *point, const char *start, const BodyNode *index,
                                 aotp_dtype type) {
  return body_ptx_emit(point, AOTP_INT64, index->type == AOTP_INT64 ? "mad.lo.s64" : "mad.wide.s32",
                       "%s, %zu, %s", body_ptx_value(point, index), aotp_dtype_bytes(type), start);
}

// The registers of a run's elements, as words. Returns how many.
static size_t words_pack(Printer *p, aotp_dtype type, const char *const elements[RUN],
                         const char *words[RUN]) {
  size_t count = type == AOTP_FLOAT32 ? RUN : RUN / 2;
  for (size_t i = 0; i < count; i++)
    words[i] = type == AOTP_FLOAT32 ? body_ptx_emit(p->points, type, "mov.b32", "%s", elements[i])
                                    : body_ptx_emit(p->points, AOTP_INT32, "mov.b32", "{%s, %s}",
                                                    elements[2 * i], elements[2 * i + 1]);
  return count;
}

static void vector_load(Printer *p, const BodyNode *load) {
  BodyPrinter *first = p->points;
  const char *elements[RUN], *words[RUN];
  for (int i = 0; i < RUN; i++)
    elements[i] =
        load->b ? body_ptx_value(&p->points[i], load->c) : body_ptx_register(first, load->type);
  size_t count = words_pack(p, load->type, elements, words);
  const char *address = address_print(first, p->pointers[load->id], load->a, load->type);
  const char *mask = load->b ? body_ptx_value(first, load->b) : NULL;
  for (size_t i = 0; i < count; i += VECTOR_WORDS)
    text_format(first->code, "\t%s%s ld.global.v4.b32 {%s, %s, %s, %s}, [%s+%zu];\n",
                mask ? "@" : "", mask ? mask : "", words[i], words[i + 1], words[i + 2],
                words[i + 3], address, 4 * i);
  for (int i = 0; i < RUN; i++)
    p->points[i].values[load->id] = count == RUN ? words[i] : body_ptx_register(first, load->type);
  for (size_t i = 0; count < RUN && i < count; i++)
    text_format(first->code, "\tmov.b32 {%s, %s}, %s;\n", p->points[2 * i].values[load->id],
                p->points[2 * i + 1].values[load->id], words[i]);
}

static const char *load_print(Printer *p, BodyPrinter *point, const BodyNode *load) {
  const char **pointer = &p->pointers[load->id];
  if (!*pointer)
    *pointer = argument_add(p, AOTP_INT64, (EpilogueArg){load->tensor, ACCESS_READ, NULL});
  if (p->run == 1 || !is_vector(p->courses, load->tensor, load->a, load->b))
    return body_ptx_load(point, load, *pointer);
  vector_load(p, load);
  return point->values[load->id];
}

static const char *supply(BodyPrinter *point, const BodyNode *node) {
  Printer *p = point->user;
  if (point != p->points && p->courses[node->id] >= COURSE_LEVEL)
    return body_ptx_value(p->points, node);
  if (node->op == BODY_INDEX) {
    const char *index = body_ptx_emit(point, AOTP_INT64, "mad.lo.s64", "%%place, %d, %td", p->run,
                                      point - p->points);
    return node->type == AOTP_INT64 ? index
                                    : body_ptx_emit(point, node->type, "cvt.u32.u64", "%s", index);
  }
  if (node->op == BODY_LOAD)
    return load_print(p, point, node);
  if (node->op != BODY_INTEGER || sym_is_constant(node->integer))
    return NULL;
  return argument_add(p, node->type, (EpilogueArg){.size = node->integer});
}

static void store_print(Printer *p, const BodyStore *store) {
  aotp_dtype type = store->tensor->dtype;
  const char *start = argument_add(p, AOTP_INT64, (EpilogueArg){store->tensor, ACCESS_WRITE, NULL});
  const char *elements[RUN] = {0}, *words[RUN];
  for (int i = 0; i < p->run; i++)
    elements[i] = body_ptx_value(&p->points[i], store->value);
  if (p->run == 1 || !is_vector(p->courses, store->tensor, store->index, NULL)) {
    for (int i = 0; i < p->run; i++)
      text_format(p->points->code, "\tst.global.b%zu [%s], %s;\n", 8 * aotp_dtype_bytes(type),
                  address_print(&p->points[i], start, store->index, type), elements[i]);
    return;
  }
  const char *address = address_print(p->points, start, store->index, type);
  for (size_t i = 0, count = words_pack(p, type, elements, words); i < count; i += VECTOR_WORDS)
    text_format(p->points->code, "\tst.global.v4.b32 [%s+%zu], {%s, %s, %s, %s};\n", address, 4 * i,
                words[i], words[i + 1], words[i + 2], words[i + 3]);
}

bool pointwise_can_print(const Body *body) {
  size_t arguments = body->stores.count;
  for (size_t i = 0; i < body->stores.count; i++)
    if (body->stores.items[i].mask || !body_type_is_float(body->stores.items[i].value->type))
      return false;
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    bool is_formula = node->op == BODY_INTEGER && !sym_is_constant(node->integer);
    if (!body_ptx_can_print(node) || (is_formula && node->type == AOTP_BOOL))
      return false;
    arguments += node->op == BODY_LOAD || is_formula;
  }
  return arguments <= AOTP_EPILOGUE_ARGS && !body->assertions.count && !body->is_reduction &&
         sym_is(body->sizes[AXIS_Y], 1) && sym_is(body->sizes[AXIS_Z], 1);
}

void pointwise_add(Builder *b, const Body *body, int run) {
  Arena *scratch = &b->program->scratch;
  size_t nodes = body->nodes.count, registers = 0;
  Text declarations = {.arena = b->arena}, text = {.arena = b->arena};
  Printer p = {NEW(b->arena, Epilogue), run, courses_find(b, body),
               .pointers = NEW_ARRAY(scratch, const char *, nodes)};
  p.code->body = body;
  for (int i = 0; i < RUN; i++)
    p.points[i] = (BodyPrinter){
        &text, &declarations, "%v", &registers, NEW_ARRAY(scratch, const char *, nodes), supply,
        &p};
  // Every load comes before any store.
  for (size_t i = 0; i < nodes; i++)
    for (int j = 0; j < run && body->nodes.items[i]->op == BODY_LOAD; j++)
      body_ptx_value(&p.points[j], body->nodes.items[i]);
  for (size_t i = 0; i < body->stores.count; i++)
    store_print(&p, &body->stores.items[i]);
  p.code->declarations = text_string(&declarations);
  p.code->store = text_string(&text);
  Sym threads = sym_ceil_div(b->syms, body->sizes[AXIS_X], run);
  add_attention_operand(b, (AttentionOperandOp){.threads = threads, .code = p.code});
}
