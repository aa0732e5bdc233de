// Attention: fuses it where it is written out, has it read and write where Inductor's copy kernels
// would have, and gives all layers one mask, one summary of its blocks and one table of sines.
//
// Each step is sound because it stays within a stretch of plain work, in which nothing writes what
// an op now reads later than before, and nothing else reads a result that is no longer stored. Only
// roundings go, but for float32 attention between casts from and to 16 bits: that rounds its
// weights to 16 bits, as PyTorch's fused kernels do.
#include "compiler/passes/attention/attention.h"

#include "compiler/passes/passes.h"
#include "compiler/passes/select/select.h"

// The same elements on the copy's other side; NULL if attention cannot use them there as well.
static const Tensor *regrouped(Rewrite *r, const Tensor *given, Traced traced, bool may_share) {
  if (!traced.stack || traced.stack->dtype != given->dtype)
    return NULL;
  const Sym *shape = tensor_expanded(&r->b, given)->shape;
  const Tensor *other = stack_grouped(&r->b, traced.stack, shape[BATCH], shape[HEADS], may_share);
  return other && (attention_can_read(other) || !attention_can_read(given)) ? other : NULL;
}

// `scale` is NULL if the copy must not scale it.
static void source_bypass(Rewrite *r, size_t at, const Tensor **given, bool may_share, Sym *scale) {
  Traced traced = source_trace(r, *given, at);
  const Tensor *original = regrouped(r, *given, traced, may_share);
  if (!original || (!scale && traced.scale != 1))
    return;
  *given = original;
  r->bypassed[traced.copy] = true;
  if (scale && traced.scale != 1)
    *scale = sym_mul(r->b.syms, *scale, sym_float(r->b.syms, traced.scale));
}

static void destination_bypass(Rewrite *r, size_t at, AttentionOp *a) {
  Traced traced = destination_trace(r, a->out, at);
  const Tensor *out = regrouped(r, a->out, traced, false);
  if (!out || tensors_share_buffer(out, a->query) || tensors_share_buffer(out, a->key) ||
      tensors_share_buffer(out, a->value))
    return;
  a->out = out;
  destination_take(r, traced, at);
}

static void copies_bypass(Rewrite *r) {
  for (size_t at = 0; at < r->edits.count; at++) {
    if (r->edits.ops[at].kind != OP_ATTENTION)
      continue;
    AttentionOp a = op_attention(&r->edits.ops[at]);
    source_bypass(r, at, &a.query, false, &a.scale);
    source_bypass(r, at, &a.key, true, &a.scale);
    source_bypass(r, at, &a.value, true, NULL);
    destination_bypass(r, at, &a);
    r->edits.dropped[at] = true;
    add_attention(rewrite_before(r, at), a);
  }
}

bool pass_attention(Program *program, Diag *diag) {
  static void (*const sweeps[])(Rewrite *) = {written_out_fuse, copies_bypass, masks_merge,
                                              masks_summarise, rotations_tabulate};
  for (size_t i = 0; i < COUNT(sweeps); i++) {
    Rewrite r = rewrite_begin(program, diag);
    sweeps[i](&r);
    rewrite_end(&r);
  }
  return !program->syms->fault || diag_error(diag, (Loc){0}, "%s", program->syms->fault);
}
