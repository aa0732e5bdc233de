// Replaces an instruction by older ones that give the same bits.
#ifndef PTX_REWRITE_H
#define PTX_REWRITE_H

#include "compiler/ptx/body.h"

typedef struct {
  Text *out;
  const PtxBody *body;
  const PtxInstruction *in;
} PtxRewrite;

// Returns false for a form that it does not know.
typedef bool PtxRewriter(PtxRewrite *r);

// Appends the replacement as a block, under the instruction's guard. Writes rubbish on failure.
bool ptx_rewrite(Text *out, const PtxBody *body, const PtxInstruction *in, PtxRewriter *rewriter);

PtxRewriter rewrite_stmatrix, rewrite_packed_integers, rewrite_as_nothing;
PtxRewriter rewrite_cache_policy, rewrite_cache_hints;
PtxRewriter rewrite_bf16_arithmetic, rewrite_bf16_comparison, rewrite_bf16_conversion;
PtxRewriter rewrite_fp8_conversion, rewrite_f16_pair_conversion;
PtxRewriter rewrite_atomic;

// For rewriters. Writes statements, where #1 is the instruction's operand 1, and `x a name that is
// private to the block.
void rewrite_emit(PtxRewrite *r, const char *format, ...) PRINTF_LIKE(2, 3);
const char *rewrite_text(PtxRewrite *r, PtxSpan span);
// The instruction's modifiers that are among `choices`, joined.
const char *rewrite_modifiers(PtxRewrite *r, const char *choices);
// Whether it has so many operands, and no modifier outside `choices`.
bool rewrite_form_is(const PtxRewrite *r, size_t operand_count, const char *choices);
// Splits "{a, b}" or "a" into exactly `count` items.
bool rewrite_items(PtxRewrite *r, PtxSpan list, size_t count, const char **items);

#endif
