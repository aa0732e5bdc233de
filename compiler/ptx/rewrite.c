// The frame of a rewrite, and the rewrites of instructions that do no floating-point arithmetic.
#include "compiler/ptx/rewrite.h"

#define PRIVATE "%aotp_"

void rewrite_emit(PtxRewrite *r, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *code = arena_vformat(r->out->arena, format, args);
  va_end(args);
  text_add(r->out, "\t\t");
  for (const char *at = code; *at; at++) {
    if (*at == '`')
      text_add(r->out, PRIVATE);
    else if (*at == '#')
      ptx_span_print(r->out, r->in->operands[*++at - '0']);
    else if (*at == ' ' && at > code && at[-1] == ';')
      text_add(r->out, "\n\t\t");
    else
      text_add_bytes(r->out, at, 1);
  }
  text_add(r->out, "\n");
}

const char *rewrite_text(PtxRewrite *r, PtxSpan span) {
  Text text = {.arena = r->out->arena};
  ptx_span_print(&text, span);
  return text_string(&text);
}

const char *rewrite_modifiers(PtxRewrite *r, const char *choices) {
  Text text = {.arena = r->out->arena};
  for (const PtxToken *at = r->in->modifiers.first; at < r->in->modifiers.end; at++)
    if (ptx_token_in(at, choices))
      text_add_bytes(&text, at->at, at->size);
  return text_string(&text);
}

bool rewrite_form_is(const PtxRewrite *r, size_t operand_count, const char *choices) {
  for (const PtxToken *at = r->in->modifiers.first; at < r->in->modifiers.end; at++)
    if (!ptx_token_in(at, choices))
      return false;
  return r->in->operand_count == operand_count;
}

bool rewrite_items(PtxRewrite *r, PtxSpan list, size_t count, const char **items) {
  PtxSpan rest = ptx_span_inside(list);
  for (size_t i = 0; i < count; i++) {
    if (rest.first == rest.end)
      return false;
    items[i] = rewrite_text(r, ptx_span_next(&rest));
  }
  return rest.first == rest.end;
}

// A private name would be captured by the block, and a string may hold what rewrite_emit expands.
static bool span_is_plain(PtxSpan span) {
  for (const PtxToken *at = span.first; at < span.end; at++)
    if (at->kind == PTX_STRING || ptx_token_in(at, PRIVATE "*"))
      return false;
  return true;
}

bool ptx_rewrite(Text *out, const PtxBody *body, const PtxInstruction *in, PtxRewriter *rewriter) {
  PtxRewrite r = {out, body, in};
  for (size_t i = 0; i < in->operand_count; i++)
    if (!span_is_plain(in->operands[i]))
      return false;
  text_format(out, "\t{ // For %s\n", ptx_instruction_name(out->arena, in));
  if (in->guard.first) {
    const PtxToken *predicate = in->guard.end - 1;
    rewrite_emit(&r, "@%s%s bra `skip;", predicate == in->guard.first ? "!" : "",
                 rewrite_text(&r, (PtxSpan){predicate, in->guard.end}));
  }
  bool ok = rewriter(&r);
  if (in->guard.first)
    rewrite_emit(&r, "`skip:");
  text_add(out, "\t}\n");
  return ok;
}

// Sets `row to the 32-bit shared address of [base + offset], where the base is a variable, a number
// or a register, and a register holds a generic address unless the instruction says .shared.
static bool emit_shared_address(PtxRewrite *r, PtxSpan operand) {
  PtxSpan address = ptx_span_inside(operand);
  if (address.first == operand.first || address.first == address.end)
    return false;
  const PtxSymbol *symbol = &r->body->symbols.items[address.first->symbol];
  const char *base = rewrite_text(r, (PtxSpan){address.first, address.first + 1});
  const char *offset = rewrite_text(r, (PtxSpan){address.first + 1, address.end});
  if (*offset && *offset != '+')
    return false;
  if (!ptx_modifier(r->in, ".shared*") && symbol->space != PTX_SHARED) {
    rewrite_emit(r, ".reg .b64 `generic; add.s64 `generic, %s, 0%s;", base, offset);
    rewrite_emit(r, "cvta.to.shared.u64 `generic, `generic; cvt.u32.u64 `row, `generic;");
    return symbol->space == PTX_REGISTER && symbol->element_bytes == 8;
  }
  if (symbol->space == PTX_REGISTER && symbol->element_bytes != 4)
    rewrite_emit(r, "cvt.u32.u%u `row, %s;", symbol->element_bytes * 8, base);
  else
    rewrite_emit(r, "mov.u32 `row, %s;", base);
  if (*offset)
    rewrite_emit(r, "add.s32 `row, `row, 0%s;", offset);
  return true;
}

// stmatrix.sync.aligned.m8n8.x4{.trans}{.shared}.b16 [row], {a, b, c, d}
//
// Lane 8i + k gives the address of row k of matrix i. Lane n holds four bytes of row n / 4 of each
// matrix, so it asks that row's lane for the address and stores them itself.
bool rewrite_stmatrix(PtxRewrite *r) {
  const PtxToken *multiple = ptx_modifier(r->in, ".x1|.x2|.x4");
  size_t count = multiple ? (size_t)(multiple->at[2] - '0') : 0;
  const char *fragments[4];
  if (!rewrite_form_is(r, 2, ".sync|.aligned|.m8n8|.x1|.x2|.x4|.trans|.shared|.shared::cta|.b16") ||
      !rewrite_items(r, r->in->operands[1], count, fragments))
    return false;
  rewrite_emit(r, ".reg .b32 `row, `lane, `column, `owner, `at, `data;");
  if (!emit_shared_address(r, r->in->operands[0]))
    return false;
  rewrite_emit(r, "mov.u32 `lane, %%laneid; and.b32 `column, `lane, 3; "
                  "shl.b32 `column, `column, 2; shr.u32 `owner, `lane, 2;");
  for (size_t i = 0; i < count; i++) {
    if (i)
      rewrite_emit(r, "add.u32 `owner, `owner, 8;");
    rewrite_emit(r, "shfl.sync.idx.b32 `at, `row, `owner, 31, -1; add.u32 `at, `at, `column;");
    rewrite_emit(r, "mov.b32 `data, %s;", fragments[i]);
    if (ptx_modifier(r->in, ".trans"))
      rewrite_emit(r, "movmatrix.sync.aligned.m8n8.trans.b16 `data, `data;");
    rewrite_emit(r, "st.shared.b32 [`at], `data;");
  }
  rewrite_emit(r, "bar.warp.sync -1;"); // The original stores for the whole warp at once.
  return true;
}

// add.s16x2 d, a, b; max{.relu}.s16x2 d, a, b; or max.relu.s32 d, a, b
bool rewrite_packed_integers(PtxRewrite *r) {
  if (!rewrite_form_is(r, 3, ".s16x2|.u16x2|.s32|.relu"))
    return false;
  const char *op = rewrite_text(r, (PtxSpan){r->in->opcode, r->in->opcode + 1});
  if (ptx_modifier(r->in, ".s32")) {
    rewrite_emit(r, "%s.s32 #0, #1, #2; max.s32 #0, #0, 0;", op);
    return true;
  }
  char sign = ptx_modifier(r->in, ".s16x2") ? 's' : 'u';
  rewrite_emit(r, ".reg .b32 `pair; .reg .b16 `a<2>, `b<2>; mov.b32 `pair, #1; "
                  "mov.b32 {`a0, `a1}, `pair; mov.b32 `pair, #2; mov.b32 {`b0, `b1}, `pair;");
  for (int i = 0; i < 2; i++) {
    rewrite_emit(r, "%s.%c16 `a%d, `a%d, `b%d;", op, sign, i, i, i);
    if (ptx_modifier(r->in, ".relu"))
      rewrite_emit(r, "max.s16 `a%d, `a%d, 0;", i, i);
  }
  rewrite_emit(r, "mov.b32 #0, {`a0, `a1};");
  return true;
}

// Before sm_90 a kernel starts only when its predecessors have ended.
bool rewrite_as_nothing(PtxRewrite *r) {
  return rewrite_form_is(r, 0, ".wait|.launch_dependents");
}

// createpolicy d, ...: nothing reads the policy once the hints are gone.
bool rewrite_cache_policy(PtxRewrite *r) {
  if (!r->in->operand_count)
    return false;
  rewrite_emit(r, "mov.b64 #0, 0;");
  return true;
}

// ld.global.L2::cache_hint.b32 d, [a], policy
bool rewrite_cache_hints(PtxRewrite *r) {
  const PtxInstruction *in = r->in;
  size_t plain_count = ptx_modifier(in, ".cas") ? 4 : ptx_token_is(in->opcode, "atom") ? 3 : 2;
  if (in->operand_count < plain_count)
    return false;
  Text name = {.arena = r->out->arena};
  for (const PtxToken *at = in->opcode; at < in->modifiers.end; at++)
    if (!ptx_token_in(at, ".L2::cache_hint|.L2::256B"))
      text_add_bytes(&name, at->at, at->size);
  PtxSpan operands = {in->operands[0].first, in->operands[plain_count - 1].end};
  rewrite_emit(r, "%s %s;", text_string(&name), rewrite_text(r, operands));
  return true;
}
