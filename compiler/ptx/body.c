#include "compiler/ptx/body.h"

#include <string.h>

static int bracket_step(const PtxToken *token) {
  if (token->kind != PTX_PUNCTUATION)
    return 0;
  return strchr("([{", *token->at) ? 1 : strchr(")]}", *token->at) ? -1 : 0;
}

PtxSpan ptx_span_next(PtxSpan *rest) {
  PtxSpan part = {rest->first, rest->first};
  for (int depth = 0; part.end < rest->end && (depth || !ptx_token_is(part.end, ",")); part.end++)
    depth += bracket_step(part.end);
  rest->first = part.end + (part.end < rest->end);
  return part;
}

PtxSpan ptx_span_inside(PtxSpan span) {
  if (span.end - span.first >= 2 && bracket_step(span.first) > 0 && bracket_step(span.end - 1) < 0)
    return (PtxSpan){span.first + 1, span.end - 1};
  return span;
}

void ptx_span_print(Text *text, PtxSpan span) {
  for (const PtxToken *at = span.first; at < span.end; at++) {
    if (at->spaced && at > span.first)
      text_add(text, " ");
    text_add_bytes(text, at->at, at->size);
  }
}

PtxInstruction ptx_instruction(const PtxStatement *statement) {
  PtxInstruction instruction = {0};
  const PtxToken *at = statement->span.first, *end = statement->span.end;
  if (ptx_token_is(at, "@")) {
    instruction.guard.first = at + 1;
    at += ptx_token_is(at + 1, "!") ? 3 : 2;
    instruction.guard.end = at;
  }
  instruction.opcode = at++;
  instruction.modifiers.first = at;
  while (at < end && at->kind == PTX_DOTTED)
    at++;
  instruction.modifiers.end = at;
  for (PtxSpan rest = {at, end}; rest.first < end && instruction.operand_count < PTX_MAX_OPERANDS;)
    instruction.operands[instruction.operand_count++] = ptx_span_next(&rest);
  return instruction;
}

const PtxToken *ptx_modifier(const PtxInstruction *instruction, const char *choices) {
  for (const PtxToken *at = instruction->modifiers.first; at < instruction->modifiers.end; at++)
    if (ptx_token_in(at, choices))
      return at;
  return NULL;
}

const char *ptx_instruction_name(Arena *arena, const PtxInstruction *instruction) {
  Text name = {.arena = arena};
  for (const PtxToken *at = instruction->opcode; at < instruction->modifiers.end && name.size < 200;
       at++)
    text_format(&name, "%.*s", PTX_TOKEN_TEXT(at));
  return text_string(&name);
}

PtxSpace ptx_token_space(const PtxToken *token) {
  static const char *const names[] = {
      [PTX_REGISTER] = ".reg",   [PTX_PARAMETER] = ".param|.param::*",
      [PTX_LOCAL] = ".local",    [PTX_SHARED] = ".shared|.shared::*",
      [PTX_CONSTANT] = ".const", [PTX_GLOBAL] = ".global|.tex",
  };
  for (size_t space = PTX_REGISTER; space < COUNT(names); space++)
    if (ptx_token_in(token, names[space]))
      return (PtxSpace)space;
  return PTX_NO_SPACE;
}

uint32_t ptx_type_bytes(const PtxToken *token) {
  static const char *const types[] = {
      ".b8|.u8|.s8",
      ".b16|.u16|.s16|.f16|.bf16",
      ".b32|.u32|.s32|.f32|.f16x2|.bf16x2",
      ".b64|.u64|.s64|.f64|.texref|.samplerref|.surfref",
      ".b128",
  };
  for (size_t i = 0; i < COUNT(types); i++)
    if (ptx_token_in(token, types[i]))
      return 1U << i;
  return 0;
}
