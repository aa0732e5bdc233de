// The statements of a pointwise or reduction kernel.
#include "compiler/ir/triton/reader.h"

#include <string.h>

#define LOOP "for r0_offset in tl.range(0, r0_numel, R0_BLOCK):"

// ---- The lines that place a block ----

static const struct {
  const char *name, *block, *program;
} axes[BODY_AXES] = {
    {"x", "XBLOCK", "0"}, {"y", "YBLOCK", "1"}, {"z", "ZBLOCK", "2"}, {"r0_", "R0_BLOCK", ""}};

// In a pattern, @ is the axis, # its block and $ its program; ~ may be a cast to 64 bits, and ? is
// a subscript such as [:, None].
static bool line_matches(Reader *r, const char *text, const char *pattern, BodyAxis axis) {
  for (; *pattern; pattern++) {
    const char literal[] = {*pattern, 0};
    const char *wanted = *pattern == '@'   ? axes[axis].name
                         : *pattern == '#' ? axes[axis].block
                         : *pattern == '$' ? axes[axis].program
                         : *pattern == '~' ? ".to(tl.int64)"
                                           : literal;
    if (*pattern == '?' && *text == '[') {
      size_t size = strspn(text + 1, ":None, ") + 1;
      r->rank = 1;
      for (; size > 0; size--)
        r->rank += *text++ == ',';
      wanted = "]";
    }
    if (starts_with(text, wanted))
      text += strlen(wanted);
    else if (*pattern != '~')
      return false;
  }
  return !*text;
}

static bool index_bind(Reader *r, const char *text, BodyAxis axis) {
  Arena *arena = r->names.arena;
  const TritonValue *size = table_get(&r->names, arena_format(arena, "%snumel", axes[axis].name));
  if (!size || size->kind != TRITON_NODE || size->node->op != BODY_INTEGER ||
      (axis == AXIS_R && !r->body->is_reduction))
    return false;
  r->body->sizes[axis] = size->node->integer;
  aotp_dtype type =
      strstr(text, "int64") || size->node->type == AOTP_INT64 ? AOTP_INT64 : AOTP_INT32;
  const BodyNode *index = sym_is(size->node->integer, 1)
                              ? body_integer(r->body, type, sym_int(r->body->syms, 0))
                              : body_node(r->body, (BodyNode){BODY_INDEX, type, .axis = axis});
  triton_bind(r, arena_format(arena, "%sindex", axes[axis].name), triton_value(index));
  return true;
}

typedef enum { PLACES_NOTHING, PLACES_BLOCK, PLACES_INDEX, PLACES_MASK } Placing;

static const struct {
  const char *pattern;
  Placing places;
  const char *needs; // The name, after the axis, that an earlier line must have set.
} placings[] = {
    {"@offset = tl.program_id($)~ * #", PLACES_BLOCK, NULL},
    {"@offset = (tl.program_id($) + tl.program_id(2) * tl.num_programs($))~ * #", PLACES_BLOCK,
     NULL},
    {"r0_base = tl.arange(0, #)?~", PLACES_BLOCK, NULL},
    {"@index = @offset + tl.arange(0, #)?~", PLACES_INDEX, "offset"},
    {"@index = @offset + @base", PLACES_INDEX, "base"},
    {"r0_index = tl.arange(0, #)?~", PLACES_INDEX, NULL},
    {"@mask = @index < @numel", PLACES_MASK, "index"},
    {"@mask = tl.full([#], True, tl.int1)?", PLACES_MASK, "index"},
    {"RBLOCK: tl.constexpr = #", PLACES_NOTHING, NULL},
    {"roffset = @offset", PLACES_NOTHING, NULL},
};

static bool placing_run(Reader *r, const char *text, size_t row, BodyAxis axis) {
  Arena *arena = r->names.arena;
  const char *needs = placings[row].needs, *name = arena_copy(arena, text, strcspn(text, " :"));
  const TritonValue *before =
      needs ? table_get(&r->names, arena_format(arena, "%s%s", axes[axis].name, needs)) : NULL;
  if (needs && !before)
    return false;
  if (placings[row].places == PLACES_INDEX)
    return (!before || before->kind == TRITON_IGNORED) && index_bind(r, text, axis);
  if (placings[row].places == PLACES_MASK)
    triton_bind(r, name, triton_value(body_integer(r->body, AOTP_BOOL, sym_int(r->body->syms, 1))));
  else if (placings[row].places == PLACES_BLOCK)
    triton_bind(r, name, (TritonValue){.kind = TRITON_IGNORED});
  return true;
}

// A persistent kernel's block must hold the row.
static bool row_block_read(Reader *r) {
  const TritonValue *size = table_get(&r->names, "r0_numel");
  TritonValue block;
  triton_bind(r, "R0_BLOCK", (TritonValue){.kind = TRITON_IGNORED});
  return triton_expression(r, &block) && !*r->at && block.kind == TRITON_NUMBER &&
         block.node->integer && size && size->kind == TRITON_NODE && size->node->integer &&
         (!sym_is_constant(size->node->integer) ||
          block.node->integer->value >= size->node->integer->value);
}

// ---- Statements ----

// The source repeats the sizes that it was compiled for.
static bool assign(Reader *r, const char *name, TritonValue value) {
  const TritonValue *before = table_get(&r->names, name);
  if (value.kind == TRITON_NUMBER)
    value = triton_value(triton_node(r, &value, 0));
  if (before && before->node && ends_with(name, "numel"))
    return value.kind == TRITON_NODE && value.node->integer == before->node->integer;
  triton_bind(r, name, value);
  return true;
}

static size_t targets_read(Reader *r, const char *names[MAX_CALL_ARGS]) {
  const char *start = r->at;
  size_t count = 0;
  while (count < MAX_CALL_ARGS && (names[count] = triton_name(r)) && ++count && triton_take(r, ","))
    continue;
  if (count > 0 && triton_take(r, "= "))
    return count;
  r->at = start;
  return 0;
}

// statement = (name ("," name)* "=")? expression
static bool statement_run(Reader *r, const char *text) {
  for (size_t row = 0; *text != 't' && row < COUNT(placings); row++)
    for (BodyAxis axis = 0; axis < BODY_AXES; axis++)
      if (line_matches(r, text, placings[row].pattern, axis))
        return placing_run(r, text, row, axis);
  r->at = text;
  if (triton_take(r, "R0_BLOCK: tl.constexpr ="))
    return row_block_read(r);
  const char *names[MAX_CALL_ARGS];
  size_t count = targets_read(r, names);
  TritonValue value;
  if (!triton_expression(r, &value) || *r->at || r->body->nodes.count > MAX_NODES ||
      (count > 1 && (value.kind != TRITON_TUPLE || value.count != count)))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!assign(r, names[i], count > 1 ? value.items[i] : value))
      return false;
  return true;
}

static Strings assigned_names(Reader *r, const Statement *statements, size_t count) {
  Strings assigned = {0};
  Table seen = {.arena = r->names.arena};
  for (size_t i = 0; i < count; i++) {
    const char *names[MAX_CALL_ARGS];
    r->at = statements[i].text;
    for (size_t left = targets_read(r, names); left-- > 0;)
      if (!table_get(&seen, names[left])) {
        table_put(&seen, names[left], names[left]);
        PUSH(r->names.arena, &assigned, names[left]);
      }
  }
  return assigned;
}

// What the loop sets is an accumulator if it had a value before, and is forgotten afterwards if
// not.
static bool loop_run(Reader *r, const Statement *statements, size_t count) {
  Strings names = assigned_names(r, statements, count);
  const TritonValue **starts = NEW_ARRAY(r->names.arena, const TritonValue *, names.count);
  for (size_t i = 0; i < names.count; i++) {
    starts[i] = table_get(&r->names, names.items[i]);
    if (starts[i] && starts[i]->kind != TRITON_NODE)
      return false;
    if (starts[i])
      triton_bind(r, names.items[i], (TritonValue){TRITON_CARRIED, .start = starts[i]});
  }
  r->in_loop = true;
  for (size_t i = 0; i < count; i++)
    if (statements[i].indent != statements->indent || !statement_run(r, statements[i].text))
      return false;
  r->in_loop = false;
  for (size_t i = 0; i < names.count; i++) {
    TritonValue *last = table_get(&r->names, names.items[i]);
    if (!starts[i])
      table_put(&r->names, names.items[i], NULL);
    else if (last->start != starts[i] || !triton_finish(r, last))
      return false;
  }
  return true;
}

static bool statements_run(Reader *r, const Statement *statements, size_t count) {
  for (size_t i = 0, end; i < count; i = end) {
    end = triton_block_end(statements, count, i);
    bool is_loop = equal(statements[i].text, LOOP);
    if (statements[i].indent != statements->indent || is_loop != (end > i + 1) ||
        !(is_loop ? loop_run(r, statements + i + 1, end - i - 1)
                  : statement_run(r, statements[i].text)))
      return false;
  }
  return true;
}

// A user's kernel and a template have other decorators.
static bool kernel_read(Reader *r, const char *heading, Statements statements) {
  r->body->is_reduction = strstr(heading, "@triton_heuristics.reduction(") ||
                          strstr(heading, "@triton_heuristics.persistent_reduction(");
  return (r->body->is_reduction || strstr(heading, "@triton_heuristics.pointwise(")) &&
         statements_run(r, statements.items, statements.count);
}

Body *launch_body(Program *program, const Op *op) {
  Syms *syms = program->syms;
  const char *fault = syms->fault, *heading;
  Reader r;
  Statements statements;
  bool ok =
      triton_open(&r, program, op, &heading, &statements) && kernel_read(&r, heading, statements);
  if (ok)
    body_prune(r.body);
  ok = ok && r.body->stores.count > 0 && triton_code_agrees(&r, program) &&
       triton_grid_covers(&r, AXIS_X) && syms->fault == fault;
  syms->fault = fault;
  return ok ? r.body : NULL;
}
