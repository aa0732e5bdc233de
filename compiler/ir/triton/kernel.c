// A kernel's heading, parameters and statements:
//   @triton_heuristics.pointwise(... triton_meta={'signature': {'in_ptr0': '*fp16', ...
//   @triton.jit
//   def triton_poi_fused_relu_0(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
//       xoffset = tl.program_id(0) * XBLOCK
//       ...
//   '''
#include "compiler/ir/triton/reader.h"

#include <string.h>

#define MAX_SOURCE_BYTES 65536
#define MAX_NODES 2048
#define LOOP "for r0_offset in tl.range(0, r0_numel, R0_BLOCK):"

typedef struct {
  const char *text;
  size_t indent;
} Statement;

typedef LIST(Statement) Statements;

static void bind(Reader *r, const char *name, TritonValue value) {
  table_put(&r->names, name, arena_copy(r->names.arena, &value, sizeof value));
}

static char *text_after(const char *text, const char *mark) {
  char *found = strstr(text, mark);
  return found ? found + strlen(mark) : NULL;
}

static bool argument_bind(Reader *r, const char *name, const char *type, size_t index) {
  const KernelSignature *signature = r->op->signature;
  if (index >= signature->args.count || !equal(signature->args.items[index].name, name))
    return false;
  const Operand *operand = &r->op->operands[GRID_AXES + index];
  if (*type == '*') {
    bind(r, name, (TritonValue){TRITON_POINTER, .argument = index});
    return operand->tensor && operand->tensor->dtype == triton_type(type + 1);
  }
  if (!operand->scalar || operand->scalar->is_float || !is_one_of(type, "i32", "i64"))
    return false;
  Sym value = triton_expanded(r->body->syms, operand->scalar);
  bind(r, name, triton_value(body_integer(r->body, triton_type(type), value)));
  return true;
}

// parameters = (name (": tl.constexpr")? ","?)* "):"
static bool parameters_read(Reader *r, const char *heading) {
  const char *types = text_after(heading, "'signature': {");
  size_t count = 0;
  while (types && !triton_take(r, "):")) {
    const char *name = triton_name(r);
    const char *type =
        name ? text_after(types, arena_format(r->names.arena, "'%s': '", name)) : NULL;
    if (!type)
      return false;
    type = arena_copy(r->names.arena, type, strcspn(type, "'"));
    if (ends_with(name, "BLOCK"))
      bind(r, name, (TritonValue){.kind = TRITON_IGNORED});
    if (!equal(type, "constexpr") && !argument_bind(r, name, type, count++))
      return false;
    (void)triton_take(r, ": tl.constexpr");
    (void)triton_take(r, ",");
  }
  for (; count < r->op->signature->args.count; count++)
    if (r->op->signature->args.items[count].given)
      return false;
  return types;
}

// A statement goes on while a parenthesis is open.
static Statements statements_split(Arena *arena, const char *text) {
  Statements statements = {0};
  while (*text) {
    size_t indent = strspn(text, " "), size = 0;
    text += indent;
    for (int open = 0; text[size] && (text[size] != '\n' || open > 0); size++)
      open += (text[size] == '(') - (text[size] == ')');
    if (size > 0)
      PUSH(arena, &statements, (Statement){arena_copy(arena, text, size), indent});
    text += size + (text[size] == '\n');
  }
  return statements;
}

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
  bind(r, arena_format(arena, "%sindex", axes[axis].name), triton_value(index));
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
    bind(r, name, triton_value(body_integer(r->body, AOTP_BOOL, sym_int(r->body->syms, 1))));
  else if (placings[row].places == PLACES_BLOCK)
    bind(r, name, (TritonValue){.kind = TRITON_IGNORED});
  return true;
}

// A persistent kernel's block must hold the row.
static bool row_block_read(Reader *r) {
  const TritonValue *size = table_get(&r->names, "r0_numel");
  TritonValue block;
  bind(r, "R0_BLOCK", (TritonValue){.kind = TRITON_IGNORED});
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
  bind(r, name, value);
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
      bind(r, names.items[i], (TritonValue){TRITON_CARRIED, .start = starts[i]});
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
    for (end = i + 1; end < count && statements[end].indent > statements[i].indent;)
      end++;
    bool is_loop = equal(statements[i].text, LOOP);
    if (statements[i].indent != statements->indent || is_loop != (end > i + 1) ||
        !(is_loop ? loop_run(r, statements + i + 1, end - i - 1)
                  : statement_run(r, statements[i].text)))
      return false;
  }
  return true;
}

// A user's kernel and a template have other decorators.
static bool kernel_read(Reader *r, char *source, const char *entry) {
  char *code = text_after(source, "@triton.jit\n"), *end = code ? strstr(code, "'''") : NULL;
  if (!end)
    return false;
  code[-1] = *end = 0;
  r->body->is_reduction = strstr(source, "@triton_heuristics.reduction(") ||
                          strstr(source, "@triton_heuristics.persistent_reduction(");
  r->at = code;
  if (!(r->body->is_reduction || strstr(source, "@triton_heuristics.pointwise(")) ||
      !triton_take(r, "def ") || !triton_take(r, entry) || !triton_take(r, "(") ||
      !parameters_read(r, source))
    return false;
  Statements statements = statements_split(r->names.arena, r->at);
  return statements_run(r, statements.items, statements.count);
}

Body *launch_body(Program *program, const Op *op) {
  const KernelSignature *signature = op->signature;
  if (!signature || op->opaque || !signature->source.size ||
      signature->source.size > MAX_SOURCE_BYTES)
    return NULL;
  Syms *syms = program->syms;
  Body *body = body_new(program);
  Arena *arena = &program->scratch;
  Reader r = {body, op, .names = {.arena = arena},
              .accesses = NEW_ARRAY(arena, Access, signature->args.count)};
  const char *fault = syms->fault;
  bool ok = kernel_read(&r, arena_copy(arena, signature->source.data, signature->source.size),
                        program->model->kernels.items[signature->kernel].entry);
  if (ok)
    body_prune(body);
  ok = ok && body->stores.count > 0 && triton_agrees(&r, program) && syms->fault == fault;
  syms->fault = fault;
  return ok ? body : NULL;
}
