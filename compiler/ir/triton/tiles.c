// The values of a template: its unknowns, formulas over them, and the functions that it calls.
#include "compiler/ir/triton/tiles.h"

#define MAX_LANES 65536

static const char unknown_name[] = "unknown";

const BodyNode *tiles_unknown(Reader *r, Sym count) {
  Syms *syms = r->body->syms;
  int64_t most = count && count->max > 0 ? count->max - 1 : INT64_MAX;
  if (most == 0)
    return body_integer(r->body, AOTP_INT32, sym_int(syms, 0));
  Sym place = sym_variable(syms, unknown_name, 0, most < INT32_MAX ? most : INT64_MAX);
  return body_node(r->body,
                   (BodyNode){BODY_CALL, AOTP_INT32, .integer = place, .function = unknown_name});
}

void tiles_start(Reader *r) {
  Tiles *t = r->tiles = NEW(r->names.arena, Tiles);
  for (int axis = 0; axis < GRID_AXES; axis++) {
    t->grid[axis] = triton_expanded(r->body->syms, r->op->operands[axis].scalar);
    t->blocks[axis] = tiles_unknown(r, t->grid[axis]);
  }
}

static void unknown_note(void *found, Sym variable) {
  *(bool *)found |= variable->name == unknown_name;
}

bool tiles_is_known(Sym formula) {
  bool found = !formula;
  if (formula)
    sym_visit_variables(formula, unknown_note, &found);
  return !found;
}

bool tiles_is_zero(const BodyNode *node) {
  return body_uncast(node)->op == BODY_REAL && body_uncast(node)->real == 0;
}

// Inductor picks a type for indices in which none wraps around.
static Sym formula_make(Syms *syms, const BodyNode *node, Sym a, Sym b) {
  static const SymOp binary[BODY_LESS_EQUAL + 1] = {
      [BODY_DIVIDE] = SYM_DIV,           [BODY_REMAINDER] = SYM_MOD, [BODY_MINIMUM] = SYM_MIN,
      [BODY_MAXIMUM] = SYM_MAX,          [BODY_EQUAL] = SYM_EQUAL,   [BODY_LESS] = SYM_LESS,
      [BODY_LESS_EQUAL] = SYM_LESS_EQUAL};
  bool is_truth = node->type == AOTP_BOOL;
  if (!is_truth && node->type != AOTP_INT32 && node->type != AOTP_INT64)
    return NULL;
  if (!a || (node->b && !b) || node->op > BODY_LESS_EQUAL)
    return node->integer;
  switch (node->op) {
  case BODY_CAST:
    return is_truth ? NULL : a;
  case BODY_NEGATE:
    return sym_times(syms, a, -1);
  case BODY_ADD:
    return sym_add(syms, a, b);
  case BODY_SUBTRACT:
    return sym_sub(syms, a, b);
  case BODY_MULTIPLY:
    return sym_mul(syms, a, b);
  case BODY_AND:
  case BODY_OR:
    return is_truth ? sym_binary(syms, node->op == BODY_AND ? SYM_AND : SYM_OR, a, b) : NULL;
  default:
    return binary[node->op] ? sym_binary(syms, binary[node->op], a, b) : NULL;
  }
}

Sym tiles_formula(Reader *r, const BodyNode *node) {
  Tiles *t = r->tiles;
  while (t->formulas.count <= node->id) {
    const BodyNode *next = r->body->nodes.items[t->formulas.count];
    Sym a = next->a ? t->formulas.items[next->a->id] : NULL;
    Sym b = next->b ? t->formulas.items[next->b->id] : NULL;
    PUSH(r->names.arena, &t->formulas, formula_make(r->body->syms, next, a, b));
  }
  return t->formulas.items[node->id];
}

const Lanes *tiles_lanes_in(const Reader *r, const BodyNode *node, LanesWay way) {
  const Lanes *found = NULL;
  for (size_t i = 0; i < r->tiles->lanes.count; i++)
    if (body_depends_on(r->body, node, r->tiles->lanes.items[i].places[way])) {
      if (found)
        return NULL;
      found = &r->tiles->lanes.items[i];
    }
  return found;
}

bool tiles_turn(Reader *r, TritonValue *value, LanesWay way) {
  const Lanes *lanes = value->kind == TRITON_NODE && !value->node->is_data
                           ? tiles_lanes_in(r, value->node, LANES_LOOSE)
                           : NULL;
  if (!lanes || r->body->nodes.count > MAX_NODES)
    return false;
  for (size_t i = 0; i < r->tiles->lanes.count; i++)
    for (LanesWay other = LANES_DOWN; other < LANES_WAYS; other++)
      if (body_depends_on(r->body, value->node, r->tiles->lanes.items[i].places[other]))
        return false;
  const BodyNode **copies = NEW_ARRAY(r->names.arena, const BodyNode *, r->body->nodes.count);
  copies[lanes->places[LANES_LOOSE]->id] = lanes->places[way];
  *value = triton_value(body_copy(r->body, copies, value->node));
  return true;
}

// -1 unless it is a constant.
static int64_t natural_of(Reader *r, const TritonValue *value) {
  const BodyNode *node = triton_node(r, value, 0);
  Sym formula = node ? tiles_formula(r, node) : NULL;
  return formula && sym_is_constant(formula) ? formula->value : -1;
}

static bool call_range(Reader *r, const TritonCall *call, TritonValue *result) {
  Tiles *t = r->tiles;
  Lanes lanes = {.count = natural_of(r, &call->args[1])};
  if (natural_of(r, &call->args[0]) != 0 || lanes.count < 2 || lanes.count > MAX_LANES)
    return false;
  size_t at = 0;
  while (at < t->lanes.count && t->lanes.items[at].count != lanes.count)
    at++;
  if (at == t->lanes.count) {
    for (LanesWay way = 0; way < LANES_WAYS; way++)
      lanes.places[way] = tiles_unknown(r, sym_int(r->body->syms, lanes.count));
    PUSH(r->names.arena, &t->lanes, lanes);
  }
  *result = triton_value(t->lanes.items[at].places[LANES_LOOSE]);
  return true;
}

static bool call_grid(Reader *r, const TritonCall *call, TritonValue *result) {
  int64_t axis = natural_of(r, &call->args[0]);
  if (axis < 0 || axis >= GRID_AXES)
    return false;
  *result = triton_value(equal(call->name, "tl.program_id")
                             ? r->tiles->blocks[axis]
                             : body_integer(r->body, AOTP_INT32, r->tiles->grid[axis]));
  return true;
}

static bool call_ceil_divide(Reader *r, const TritonCall *call, TritonValue *result) {
  const BodyNode *a = triton_node(r, &call->args[0], 0);
  Sym size = a ? tiles_formula(r, a) : NULL;
  int64_t divisor = natural_of(r, &call->args[1]);
  if (!tiles_is_known(size) || size->min < 0 || divisor < 1)
    return false;
  *result =
      triton_value(body_integer(r->body, a->type, sym_ceil_div(r->body->syms, size, divisor)));
  return true;
}

static bool call_minimum(Reader *r, const TritonCall *call, TritonValue *result) {
  return triton_binary(r, BODY_MINIMUM, call->args[0], call->args[1], result) &&
         !result->node->is_data;
}

// A promise to the compiler.
static bool call_hint(Reader *r, const TritonCall *call, TritonValue *result) {
  (void)r;
  *result = call->count > 1 ? call->args[0] : (TritonValue){.kind = TRITON_NONE};
  return true;
}

// tl.dot(a, b, start?, allow_tf32=?, out_dtype=?). TF32 is allowed unless it says not.
static bool call_dot(Reader *r, const TritonCall *call, TritonValue *result) {
  const TritonValue *args = call->args;
  if (r->tiles->dot || !r->in_loop || args[0].kind != TRITON_NODE || args[1].kind != TRITON_NODE ||
      call->keywords[0] || call->keywords[1])
    return false;
  const BodyNode *a = args[0].node, *b = args[1].node;
  r->tiles->dot = body_node(r->body, (BodyNode){BODY_CALL, AOTP_FLOAT32, a, b, .function = "dot"});
  *result = triton_value(r->tiles->dot);
  bool is_exact = a->type == AOTP_FLOAT16 || a->type == AOTP_BFLOAT16, ok = true;
  for (size_t i = 2; ok && i < call->count; i++)
    if (!call->keywords[i])
      ok = i == 2 && triton_binary(r, BODY_ADD, args[i], *result, result);
    else if (equal(call->keywords[i], "allow_tf32="))
      is_exact |= a->type == AOTP_FLOAT32 && natural_of(r, &args[i]) == 0;
    else
      ok = equal(call->keywords[i], "out_dtype=") && args[i].type == AOTP_FLOAT32;
  return ok && is_exact && a->op == BODY_LOAD && b->op == BODY_LOAD && a->type == b->type;
}

static const struct {
  const char *name;
  size_t least, most;  // Arguments.
  const char *keyword; // That the last of them may have.
  bool (*call)(Reader *r, const TritonCall *call, TritonValue *result);
} functions[] = {
    {"tl.arange", 2, 2, NULL, call_range},
    {"tl.program_id", 1, 1, NULL, call_grid},
    {"tl.num_programs", 1, 1, NULL, call_grid},
    {"tl.cdiv", 2, 2, NULL, call_ceil_divide},
    {"min", 2, 2, NULL, call_minimum},
    {"tl.minimum", 2, 2, NULL, call_minimum},
    {"tl.assume", 1, 1, NULL, call_hint},
    {"tl.multiple_of", 2, 2, NULL, call_hint},
    {"tl.max_contiguous", 2, 2, NULL, call_hint},
    {"tl.load", 1, 2, "mask=", triton_call},
    {"tl.store", 3, 3, "mask=", triton_call},
    {"tl.zeros", 2, 2, "dtype=", triton_call},
    {"tl.full", 3, 3, "dtype=", triton_call},
    {"tl.broadcast_to", 2, 2, NULL, triton_call},
    {"to", 2, 2, NULL, triton_call},
    {"triton_helpers.div_floor_integer", 2, 2, NULL, triton_call},
};

bool tiles_call(Reader *r, const TritonCall *call, TritonValue *result) {
  if (equal(call->name, "tl.dot"))
    return call->other.kind == TRITON_NONE && call_dot(r, call, result);
  size_t row = 0;
  while (row < COUNT(functions) && !equal(call->name, functions[row].name))
    row++;
  if (row == COUNT(functions) || call->count < functions[row].least ||
      call->count > functions[row].most)
    return false;
  for (size_t i = 0; i < call->count; i++)
    if (call->keywords[i] && !(i + 1 == functions[row].most && functions[row].keyword &&
                               equal(call->keywords[i], functions[row].keyword)))
      return false;
  return functions[row].call(r, call, result);
}
