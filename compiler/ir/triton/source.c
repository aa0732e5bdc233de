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

void triton_bind(Reader *r, const char *name, TritonValue value) {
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
    triton_bind(r, name, (TritonValue){TRITON_POINTER, .argument = index});
    return operand->tensor && operand->tensor->dtype == triton_type(type + 1);
  }
  if (!operand->scalar || operand->scalar->is_float || !is_one_of(type, "i32", "i64"))
    return false;
  Sym value = triton_expanded(r->body->syms, operand->scalar);
  triton_bind(r, name, triton_value(body_integer(r->body, triton_type(type), value)));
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
      triton_bind(r, name, (TritonValue){.kind = TRITON_IGNORED});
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

// A # within a string stays.
static void comments_blank(char *text) {
  char quote = 0;
  for (; *text; text++)
    if (*text == '#' && !quote)
      memset(text, ' ', strcspn(text, "\n"));
    else if (*text == quote || *text == '\n')
      quote = 0;
    else if (!quote && (*text == '"' || *text == '\''))
      quote = *text;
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

size_t triton_block_end(const Statement *statements, size_t count, size_t at) {
  size_t end = at + 1;
  while (end < count && statements[end].indent > statements[at].indent)
    end++;
  return end;
}

bool triton_open(Reader *r, Program *program, const Op *op, const char **heading,
                 Statements *statements) {
  const KernelSignature *signature = op->signature;
  if (!signature || op->opaque || !signature->source.size ||
      signature->source.size > MAX_SOURCE_BYTES)
    return false;
  Arena *arena = &program->scratch;
  *heading = arena_copy(arena, signature->source.data, signature->source.size);
  char *code = text_after(*heading, "@triton.jit\n"), *end = code ? strstr(code, "'''") : NULL;
  if (!end)
    return false;
  code[-1] = *end = 0;
  comments_blank(code);
  *r = (Reader){body_new(program), op, code, .names = {.arena = arena},
                .accesses = NEW_ARRAY(arena, Access, signature->args.count)};
  if (!triton_take(r, "def ") ||
      !triton_take(r, program->model->kernels.items[signature->kernel].entry) ||
      !triton_take(r, "(") || !parameters_read(r, *heading))
    return false;
  *statements = statements_split(arena, r->at);
  return true;
}
