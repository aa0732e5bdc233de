// Rewrites of arithmetic, comparisons and conversions on bfloat16, half and 8-bit floats.
#include "compiler/ptx/rewrite.h"

#define COMPARISONS                                                                                \
  ".eq|.ne|.lt|.le|.gt|.ge|.equ|.neu|.ltu|.leu|.gtu|.geu|.num|.nan|.lo|.ls|.hi|.hs"
#define CONNECTIVES ".and|.or|.xor"
#define INTEGERS ".s16|.u16|.s32|.u32|.s64|.u64"
#define ROUNDINGS ".rn|.rz|.rm|.rp"
#define INTEGER_ROUNDINGS ".rni|.rzi|.rmi|.rpi"

// The last two of the modifiers that are types; the same where there is one.
typedef struct {
  const PtxToken *to, *from;
} Types;

static Types types_of(const PtxInstruction *in) {
  Types types = {in->opcode, in->opcode};
  for (const PtxToken *at = in->modifiers.first; at < in->modifiers.end; at++)
    if (ptx_type_bytes(at) || ptx_token_in(at, ".e4m3x2|.e5m2x2"))
      types = (Types){types.from == in->opcode ? at : types.from, at};
  return types;
}

static const char *token_text(PtxRewrite *r, const PtxToken *token) {
  return rewrite_text(r, (PtxSpan){token, token + 1});
}

// add.bf16 d, a, b. Ampere has only fma, which also rounds once. Adding -0 keeps a product's sign.
bool rewrite_bf16_arithmetic(PtxRewrite *r) {
  if (!rewrite_form_is(r, 3, ".rn|.bf16|.bf16x2"))
    return false;
  bool adds = ptx_token_is(r->in->opcode, "add"), multiplies = ptx_token_is(r->in->opcode, "mul");
  const char *constant = multiplies ? "8000" : adds ? "3F80" : "BF80";
  const char *operands = multiplies ? "#1, #2, `k" : "#2, `k, #1";
  if (ptx_modifier(r->in, ".bf16x2"))
    rewrite_emit(r, ".reg .b32 `k; mov.b32 `k, 0x%s%s; fma.rn.bf16x2 #0, %s;", constant, constant,
                 operands);
  else
    rewrite_emit(r, ".reg .b16 `k; mov.b16 `k, 0x%s; fma.rn.bf16 #0, %s;", constant, operands);
  return true;
}

// Sets `p0, and `p1 for pairs. bfloat16 is the upper half of a float, so floats compare the same.
static void emit_comparisons(PtxRewrite *r, const PtxToken *type, int lanes) {
  const char *test = rewrite_modifiers(r, COMPARISONS "|" CONNECTIVES "|.ftz");
  const char *third = r->in->operand_count == 4 ? ", #3" : "";
  rewrite_emit(r, ".reg .pred `p<2>;");
  if (!ptx_token_in(type, ".bf16*")) {
    rewrite_emit(r, "setp%s%s `p0, #1, #2%s;", test, token_text(r, type), third);
    return;
  }
  rewrite_emit(r, ".reg .b32 `a<2>, `b<2>;");
  if (lanes == 1)
    rewrite_emit(r, "cvt.f32.bf16 `a0, #1; cvt.f32.bf16 `b0, #2;");
  else
    rewrite_emit(r, "shl.b32 `a0, #1, 16; shl.b32 `b0, #2, 16; "
                    "and.b32 `a1, #1, 0xFFFF0000; and.b32 `b1, #2, 0xFFFF0000;");
  for (int i = 0; i < lanes; i++)
    rewrite_emit(r, "setp%s.f32 `p%d, `a%d, `b%d%s;", test, i, i, i, third);
}

// p, or p|q for pairs; either may be _.
static bool emit_predicates(PtxRewrite *r, int lanes) {
  PtxSpan targets = r->in->operands[0];
  ptrdiff_t tokens = targets.end - targets.first;
  if (tokens != 1 && (tokens != 3 || lanes != 2))
    return false;
  for (int i = 0; i < tokens; i += 2)
    if (!ptx_token_is(targets.first + i, "_"))
      rewrite_emit(r, "mov.pred %s, `p%d;", token_text(r, targets.first + i), i / 2);
  return true;
}

// setp.lt{.and}.bf16x2 p|q, a, b{, c} or set.lt{.and}.u32.bf16 d, a, b{, c}
bool rewrite_bf16_comparison(PtxRewrite *r) {
  Types types = types_of(r->in);
  int lanes = ptx_token_is(types.from, ".bf16x2") ? 2 : 1;
  if (!rewrite_form_is(r, ptx_modifier(r->in, CONNECTIVES) ? 4 : 3,
                       COMPARISONS "|" CONNECTIVES "|" INTEGERS "|.b*|.f16|.f32|.f64"))
    return false;
  emit_comparisons(r, types.from, lanes);
  if (ptx_token_is(r->in->opcode, "setp"))
    return emit_predicates(r, lanes);
  bool is_float = ptx_token_in(types.to, ".bf16*");
  const char *truth = is_float ? "0x3F80" : "-1";
  if (lanes == 1)
    rewrite_emit(r, "selp.b%u #0, %s, 0, `p0;", ptx_type_bytes(types.to) * 8, truth);
  else
    rewrite_emit(r,
                 ".reg .b16 `d<2>; selp.b16 `d0, %s, 0, `p0; selp.b16 `d1, %s, 0, `p1; "
                 "mov.b32 #0, {`d0, `d1};",
                 truth, truth);
  return is_float || ptx_token_in(types.to, INTEGERS);
}

// Every bfloat16 is a float, so converting that float rounds the same.
static bool emit_from_bf16(PtxRewrite *r, const PtxToken *to, const char *rounding) {
  const char *integer_rounding = rewrite_modifiers(r, INTEGER_ROUNDINGS);
  rewrite_emit(r, "cvt.f32.bf16 `x, #1;");
  if (ptx_token_in(to, INTEGERS))
    rewrite_emit(r, "cvt%s%s.f32 #0, `x;", integer_rounding, token_text(r, to));
  else if (ptx_token_is(to, ".bf16"))
    rewrite_emit(r, "cvt%s.f32.f32 `x, `x; cvt.rn.bf16.f32 #0, `x;", integer_rounding);
  else if (ptx_token_is(to, ".f16"))
    rewrite_emit(r, "cvt%s.f16.f32 #0, `x;", rounding);
  else if (ptx_token_is(to, ".f64"))
    rewrite_emit(r, "cvt.f64.f32 #0, `x;");
  else
    rewrite_emit(r, "cvt.ftz.f32.f32 #0, `x;");
  return true;
}

// Rounding twice would be wrong near ties, so the float on the way is cut short, with its last bit
// set if anything was lost.
static bool emit_to_bf16(PtxRewrite *r, const PtxToken *from, const char *rounding) {
  const char *type = token_text(r, from);
  if (ptx_token_is(from, ".f16")) {
    rewrite_emit(r, "cvt.f32.f16 `x, #1;");
  } else {
    rewrite_emit(r, ".reg .pred `lost; .reg %s `given, `back; mov%s `given, #1;", type, type);
    rewrite_emit(r, "cvt.rz.f32%s `x, `given; cvt%s%s.f32 `back, `x;", type,
                 ptx_token_is(from, ".f64") ? "" : ".rzi", type);
    rewrite_emit(r, "setp.ne%s `lost, `back, `given; @`lost or.b32 `x, `x, 1;", type);
  }
  rewrite_emit(r, "cvt%s.bf16.f32 #0, `x;", rounding);
  if (ptx_token_is(from, ".f64")) // Only from a double does a NaN keep its sign and payload.
    rewrite_emit(r, "setp.nan.f32 `lost, `x, `x; shr.u32 `x, `x, 16; @`lost cvt.u16.u32 #0, `x;");
  return !ptx_modifier(r->in, INTEGER_ROUNDINGS);
}

// cvt.rn.bf16.s32 d, a or cvt.rzi.s32.bf16 d, a
bool rewrite_bf16_conversion(PtxRewrite *r) {
  Types types = types_of(r->in);
  if (!rewrite_form_is(r, 2, ROUNDINGS "|" INTEGER_ROUNDINGS "|" INTEGERS "|.bf16|.f16|.f64") &&
      !rewrite_form_is(r, 2, ROUNDINGS "|.ftz|.f32|.bf16"))
    return false;
  const char *rounding = ptx_modifier(r->in, ROUNDINGS) ? rewrite_modifiers(r, ROUNDINGS) : ".rn";
  rewrite_emit(r, ".reg .b32 `x;");
  return ptx_token_is(types.from, ".bf16") ? emit_from_bf16(r, types.to, rounding)
                                           : emit_to_bf16(r, types.from, rounding);
}

// cvt.rn.f16x2.f32 d, upper, lower
bool rewrite_f16_pair_conversion(PtxRewrite *r) {
  if (!rewrite_form_is(r, 3, ".rn|.rz|.f16x2|.f32"))
    return false;
  const char *rounding = rewrite_modifiers(r, ROUNDINGS);
  rewrite_emit(r,
               ".reg .b16 `d<2>; cvt%s.f16.f32 `d0, #2; cvt%s.f16.f32 `d1, #1; "
               "mov.b32 #0, {`d0, `d1};",
               rounding, rounding);
  return true;
}

typedef struct {
  unsigned fraction_bits, bias;
  uint32_t largest;   // As a float's bits.
  unsigned first_nan; // Without the sign.
} Fp8;

static const Fp8 e4m3 = {3, 7, 0x43E00000, 0x7F}, e5m2 = {2, 15, 0x47600000, 0x7D};

// Turns the float in `x<lane> into its byte, rounding to even and saturating.
static void emit_to_fp8(PtxRewrite *r, const Fp8 *format, int lane) {
  unsigned dropped = 23 - format->fraction_bits;
  uint32_t least_normal = (128 - format->bias) << 23;
  uint32_t rebias_and_round = (1U << (dropped - 1)) - 1 - ((127 - format->bias) << 23);
  // Beside this float, the least step is that of a subnormal byte: adding to it does the rounding.
  uint32_t anchor = least_normal + (dropped << 23);
  rewrite_emit(r, "and.b32 `size, `x%d, 0x7FFFFFFF; setp.gt.u32 `nan, `size, 0x7F800000;", lane);
  rewrite_emit(r, "min.u32 `size, `size, 0x%X; bfe.u32 `code, `size, %u, 1;", format->largest,
               dropped);
  rewrite_emit(r, "add.u32 `code, `code, `size; add.u32 `code, `code, 0x%X;", rebias_and_round);
  rewrite_emit(r, "shr.u32 `code, `code, %u; setp.lt.u32 `p, `size, 0x%X;", dropped, least_normal);
  rewrite_emit(r, "add.rn.f32 `size, `size, 0f%08X; @`p sub.u32 `code, `size, 0x%X;", anchor,
               anchor);
  rewrite_emit(r, "setp.lt.s32 `p, `x%d, 0; @`p %s;", lane,
               ptx_modifier(r->in, ".relu") ? "mov.b32 `code, 0" : "or.b32 `code, `code, 0x80");
  rewrite_emit(r, "selp.b32 `x%d, 0x7F, `code, `nan;", lane);
}

// Turns a byte of `bytes into the half in `h<lane>. Aligning the fractions leaves only the bias to
// correct, by a product that is exact for subnormals too.
static void emit_from_fp8(PtxRewrite *r, const Fp8 *format, int lane) {
  rewrite_emit(r, "shr.u16 `byte, `bytes, %d; and.b16 `size, `byte, 0x7F;", lane * 8);
  rewrite_emit(r, "setp.ge.u16 `nan, `size, 0x%X; shl.b16 `size, `size, %u;", format->first_nan,
               10 - format->fraction_bits);
  rewrite_emit(r, "mul.rn.f16 `size, `size, `scale; and.b16 `byte, `byte, 0x80; "
                  "setp.ne.b16 `p, `byte, 0;");
  rewrite_emit(r, "@`p %s; selp.b16 `h%d, 0x7FFF, `size, `nan;",
               ptx_modifier(r->in, ".relu") ? "mov.b16 `size, 0" : "or.b16 `size, `size, 0x8000",
               lane);
}

static void emit_fp8_widening(PtxRewrite *r, const Fp8 *format) {
  rewrite_emit(r, ".reg .b16 `bytes, `byte, `size, `scale; cvt.u16.u16 `bytes, #1;");
  rewrite_emit(r, "mov.b16 `scale, 0x%X;", (30 - format->bias) << 10);
  emit_from_fp8(r, format, 0);
  emit_from_fp8(r, format, 1);
  rewrite_emit(r, "mov.b32 #0, {`h0, `h1};");
}

static void emit_fp8_narrowing(PtxRewrite *r, const Fp8 *format, bool from_halves) {
  rewrite_emit(r, ".reg .b32 `x<2>, `size, `code;");
  if (from_halves)
    rewrite_emit(r, "mov.b32 {`h0, `h1}, #1; cvt.f32.f16 `x0, `h0; cvt.f32.f16 `x1, `h1;");
  else
    rewrite_emit(r, "mov.f32 `x0, #2; mov.f32 `x1, #1;");
  emit_to_fp8(r, format, 0);
  emit_to_fp8(r, format, 1);
  rewrite_emit(r, "mad.lo.u32 `code, `x1, 256, `x0; cvt.u16.u32 #0, `code;");
}

// cvt.rn.satfinite.e4m3x2.f32 d, upper, lower; cvt.rn.satfinite.e4m3x2.f16x2 d, a; or
// cvt.rn.f16x2.e4m3x2 d, a
bool rewrite_fp8_conversion(PtxRewrite *r) {
  Types types = types_of(r->in);
  const Fp8 *format = ptx_modifier(r->in, ".e4m3x2") ? &e4m3 : &e5m2;
  bool from_floats = ptx_token_is(types.from, ".f32");
  if (!rewrite_form_is(r, from_floats ? 3 : 2, ".rn|.satfinite|.relu|.e4m3x2|.e5m2x2|.f16x2|.f32"))
    return false;
  rewrite_emit(r, ".reg .pred `p, `nan; .reg .b16 `h<2>;");
  if (ptx_token_is(types.to, ".f16x2"))
    emit_fp8_widening(r, format);
  else
    emit_fp8_narrowing(r, format, !from_floats);
  return true;
}
