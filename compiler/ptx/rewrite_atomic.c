// Rewrites Hopper's atomics on vectors and on bfloat16. PTX makes each element of a vector atomic
// on its own, so one operation per element means the same.
#include "compiler/ptx/rewrite.h"

#define SPACES ".global|.shared|.shared::cta"
#define ORDERING ".relaxed|.acquire|.release|.acq_rel|.cta|.gpu|.sys|" SPACES
#define TYPES ".f32|.f16|.f16x2|.bf16|.bf16x2"
#define MAX_LANES 8

typedef struct {
  const char *ordering, *operation, *type, *address;
  unsigned bits;
  bool returns; // atom rather than red.
} Atomic;

static void emit_addition(PtxRewrite *r, const Atomic *atomic, size_t lane) {
  const char *rest = arena_format(r->out->arena, "%s.add%s%s", atomic->ordering,
                                  rewrite_modifiers(r, ".noftz"), atomic->type);
  size_t offset = lane * atomic->bits / 8;
  if (atomic->returns)
    rewrite_emit(r, "atom%s `old%zu, [%s + %zu], `value;", rest, lane, atomic->address, offset);
  else
    rewrite_emit(r, "red%s [%s + %zu], `value;", rest, atomic->address, offset);
}

static void emit_swap_loop(PtxRewrite *r, const Atomic *atomic, size_t lane) {
  const char *at =
      arena_format(r->out->arena, "[%s + %zu]", atomic->address, lane * atomic->bits / 8);
  unsigned bits = atomic->bits;
  rewrite_emit(r, "ld.volatile%s.b%u `old%zu, %s;", rewrite_modifiers(r, SPACES), bits, lane, at);
  rewrite_emit(r, "`retry%zu:", lane);
  rewrite_emit(r, "mov.b%u `guess, `old%zu;", bits, lane);
  if (equal(atomic->operation, ".add"))
    rewrite_emit(r, "mov.b%u `new, 0x%s; fma.rn%s `new, `guess, `new, `value;", bits,
                 bits == 16 ? "3F80" : "3F803F80", atomic->type);
  else
    rewrite_emit(r, "%s%s `new, `guess, `value;", atomic->operation + 1, atomic->type);
  rewrite_emit(r, "atom%s.cas.b%u `old%zu, %s, `guess, `new;", atomic->ordering, bits, lane, at);
  rewrite_emit(r, "setp.ne.b%u `changed, `old%zu, `guess; @`changed bra `retry%zu;", bits, lane,
               lane);
}

// atom.global.add.v2.f32 {d, e}, [a], {b, c} or red.global.add.noftz.bf16 [a], b
bool rewrite_atomic(PtxRewrite *r) {
  const PtxInstruction *in = r->in;
  const PtxToken *type = ptx_modifier(in, TYPES), *vector = ptx_modifier(in, ".v2|.v4|.v8");
  bool returns = ptx_token_is(in->opcode, "atom");
  size_t lanes = vector ? (size_t)(vector->at[2] - '0') : 1;
  size_t operand_count = 2 + returns + (ptx_modifier(in, ".L2::cache_hint") != NULL);
  const char *values[MAX_LANES], *results[MAX_LANES];
  if (!type || !ptx_modifier(in, ".add|.min|.max") ||
      !rewrite_form_is(r, operand_count,
                       ORDERING "|" TYPES "|.add|.min|.max|.noftz|.v2|.v4|.v8|.L2::cache_hint") ||
      !rewrite_items(r, in->operands[returns + 1], lanes, values))
    return false;
  bool keeps = returns && !ptx_token_is(in->operands[0].first, "_");
  if (keeps && !rewrite_items(r, in->operands[0], lanes, results))
    return false;

  Atomic atomic = {
      rewrite_modifiers(r, ORDERING), rewrite_modifiers(r, ".add|.min|.max"),
      rewrite_modifiers(r, TYPES),    rewrite_text(r, ptx_span_inside(in->operands[returns])),
      ptx_type_bytes(type) * 8,       returns};
  rewrite_emit(r, ".reg .pred `changed; .reg .b%u `value, `guess, `new, `old<%zu>;", atomic.bits,
               lanes);
  for (size_t i = 0; i < lanes; i++) {
    rewrite_emit(r, "mov.b%u `value, %s;", atomic.bits, values[i]);
    if (equal(atomic.operation, ".add") && !ptx_token_in(type, ".bf16*"))
      emit_addition(r, &atomic, i);
    else
      emit_swap_loop(r, &atomic, i);
  }
  for (size_t i = 0; keeps && i < lanes; i++) // Last, as a result may also be an operand.
    if (!equal(results[i], "_"))
      rewrite_emit(r, "mov.b%u %s, `old%zu;", atomic.bits, results[i], i);
  return true;
}
