// Bodies as PTX. Multiplications and additions name no rounding, so that ptxas may fuse them as
// Triton does.
#include "compiler/ir/body_ptx.h"

#include "compiler/support/embedded.h"
#include "runtime/dtype.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#define MOVE_MARK "// aotp:move"

static bool is_half(aotp_dtype type) {
  return type == AOTP_FLOAT16 || type == AOTP_BFLOAT16;
}

static const char *register_type(aotp_dtype type) {
  return type == AOTP_BOOL ? "pred" : is_half(type) ? "b16" : type == AOTP_INT64 ? "b64" : "b32";
}

static const char *arithmetic_type(aotp_dtype type) {
  return type == AOTP_FLOAT32 ? "f32" : type == AOTP_INT64 ? "s64" : "s32";
}

const char *body_ptx_register(BodyPrinter *p, aotp_dtype type) {
  const char *name = arena_format(p->code->arena, "%s%zu", p->prefix, (*p->registers)++);
  text_format(p->declarations, "\t.reg .%s %s;\n", register_type(type), name);
  return name;
}

const char *body_ptx_emit(BodyPrinter *p, aotp_dtype type, const char *instruction,
                          const char *operands, ...) {
  const char *result = body_ptx_register(p, type);
  va_list args;
  va_start(args, operands);
  text_format(p->code, "\t%s %s, %s;\n", instruction, result,
              arena_vformat(p->code->arena, operands, args));
  va_end(args);
  return result;
}

static const char *typed(const BodyPrinter *p, const char *instruction, const char *type) {
  return arena_format(p->code->arena, "%s.%s", instruction, type);
}

// After the brace that opens it; or NULL.
static const char *function_code(const char *function) {
  const char *ptx = embedded_find("kernels/body_math.ptx").data;
  for (const char *at = ptx; at && (at = strstr(at, ".entry math_"));) {
    at += strlen(".entry math_");
    if (starts_with(at, function) && at[strlen(function)] == '(')
      return strchr(at, '{') + 1;
  }
  return NULL;
}

bool body_ptx_can_print(const BodyNode *node) {
  if (node->op >= BODY_REDUCE_SUM || node->type == AOTP_FLOAT64 ||
      node->type == AOTP_FLOAT8_E4M3FN || node->type == AOTP_FLOAT8_E5M2)
    return false;
  if (node->op == BODY_CALL)
    return function_code(node->function);
  // Narrow integers are only loaded and widened.
  return node->op == BODY_LOAD || aotp_dtype_bytes(node->type) >= 4 || is_half(node->type) ||
         node->type == AOTP_BOOL;
}

// In a scope of its own, whose names hide the kernel's.
static const char *call_print(BodyPrinter *p, const char *function, const char *const args[3]) {
  const char *result = body_ptx_register(p, AOTP_FLOAT32);
  text_add(p->code, "\t{\n\t.reg .b32 %aotp_<3>;\n");
  for (int i = 0; i < 3; i++)
    text_format(p->code, "\tmov.b32 %%aotp_%d, %s;\n", i, args[i] ? args[i] : "0");
  text_add(p->code, "\t{\n");
  for (const char *at = function_code(function), *end; *at != '}'; at = end + 1) {
    end = strchr(at, '\n');
    at += strspn(at, "\t ");
    if (starts_with(at, MOVE_MARK)) {
      at += strlen(MOVE_MARK);
      text_format(p->code, "\tmov.b32%.*s\n", (int)(end - at), at);
    } else if (starts_with(at, "ret;")) {
      text_add(p->code, "\tbra $aotp_done;\n");
    } else if (at < end && !starts_with(at, "//")) {
      text_format(p->code, "\t%.*s\n", (int)(end - at), at);
    }
  }
  text_format(p->code, "$aotp_done:\n\t}\n\tmov.b32 %s, %%aotp_0;\n\t}\n", result);
  return result;
}

const char *body_ptx_cast(BodyPrinter *p, aotp_dtype to, aotp_dtype from, const char *a) {
  if (from == AOTP_FLOAT16)
    a = body_ptx_emit(p, AOTP_FLOAT32, "cvt.f32.f16", "%s", a);
  else if (from == AOTP_BFLOAT16)
    a = body_ptx_emit(p, AOTP_FLOAT32, "shl.b32", "%s, 16",
                      body_ptx_emit(p, AOTP_INT32, "cvt.u32.u16", "%s", a));
  else if (from == AOTP_BOOL)
    a = body_ptx_emit(p, AOTP_INT32, "selp.b32", "1, 0, %s", a);
  from = body_type_is_float(from) ? AOTP_FLOAT32 : from == AOTP_INT64 ? from : AOTP_INT32;
  bool is_real = from == AOTP_FLOAT32;
  if (to == from)
    return a;
  if (is_half(to))
    return body_ptx_emit(p, to, to == AOTP_FLOAT16 ? "cvt.rn.f16.f32" : "cvt.rn.bf16.f32", "%s",
                         body_ptx_cast(p, AOTP_FLOAT32, from, a));
  if (to == AOTP_BOOL)
    return body_ptx_emit(p, to, typed(p, is_real ? "setp.neu" : "setp.ne", arithmetic_type(from)),
                         "%s, %s", a, is_real ? "0f00000000" : "0");
  const char *convert = is_real ? "cvt.rzi" : to == AOTP_FLOAT32 ? "cvt.rn" : "cvt";
  return body_ptx_emit(
      p, to, typed(p, typed(p, convert, arithmetic_type(to)), arithmetic_type(from)), "%s", a);
}

const char *body_ptx_load(BodyPrinter *p, const BodyNode *load, const char *pointer) {
  aotp_dtype type = load->type, held = type == AOTP_BOOL ? AOTP_INT32 : type;
  size_t bytes = aotp_dtype_bytes(type);
  const char *index = body_ptx_value(p, load->a);
  const char *address =
      body_ptx_emit(p, AOTP_INT64, load->a->type == AOTP_INT64 ? "mad.lo.s64" : "mad.wide.s32",
                    "%s, %zu, %s", index, bytes, pointer);
  const char *mask = load->b ? body_ptx_value(p, load->b) : NULL;
  const char *value =
      !mask
          ? body_ptx_register(p, held)
          : body_ptx_emit(p, held, typed(p, "mov", register_type(held)), "%s",
                          held == type ? body_ptx_value(p, load->c)
                                       : body_ptx_cast(p, held, type, body_ptx_value(p, load->c)));
  char kind = type == AOTP_INT8 || type == AOTP_INT16 ? 's' : bytes == 1 ? 'u' : 'b';
  text_format(p->code, "\t%s%s ld.global.%c%zu %s, [%s];\n", mask ? "@" : "", mask ? mask : "",
              kind, 8 * bytes, value, address);
  return held == type ? value : body_ptx_cast(p, type, held, value);
}

static const char *constant_print(BodyPrinter *p, const BodyNode *node) {
  if (node->op == BODY_REAL) {
    float real = (float)node->real;
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return body_ptx_emit(p, node->type, "mov.f32", "0f%08" PRIX32, bits);
  }
  assert(node->op == BODY_INTEGER && sym_is_constant(node->integer));
  if (node->type == AOTP_BOOL)
    return body_ptx_emit(p, node->type, "setp.ne.s32", "%" PRId64 ", 0", node->integer->value);
  return body_ptx_emit(p, node->type, typed(p, "mov", register_type(node->type)), "%" PRId64,
                       node->integer->value);
}

static const char *instruction_of(const BodyPrinter *p, const BodyNode *node) {
  static const char *const names[][2] = {// For integers, and for floats.
                                         [BODY_NEGATE] = {"neg", "neg"},
                                         [BODY_NOT] = {"not"},
                                         [BODY_ADD] = {"add", "add"},
                                         [BODY_SUBTRACT] = {"sub", "sub"},
                                         [BODY_MULTIPLY] = {"mul.lo", "mul"},
                                         [BODY_DIVIDE] = {"div", "div.full"},
                                         [BODY_REMAINDER] = {"rem"},
                                         [BODY_MINIMUM] = {"min", "min.NaN"},
                                         [BODY_MAXIMUM] = {"max", "max.NaN"},
                                         [BODY_AND] = {"and"},
                                         [BODY_OR] = {"or"},
                                         [BODY_XOR] = {"xor"},
                                         [BODY_EQUAL] = {"setp.eq", "setp.eq"},
                                         [BODY_UNEQUAL] = {"setp.ne", "setp.neu"},
                                         [BODY_LESS] = {"setp.lt", "setp.lt"},
                                         [BODY_LESS_EQUAL] = {"setp.le", "setp.le"}};
  aotp_dtype type = node->a->type;
  bool is_logic = node->op == BODY_NOT || (node->op >= BODY_AND && node->op <= BODY_XOR);
  return typed(p, names[node->op][type == AOTP_FLOAT32],
               is_logic ? register_type(type) : arithmetic_type(type));
}

const char *body_ptx_quotient(BodyPrinter *p, aotp_dtype type, const char *a, uint64_t divisor) {
  assert(divisor > 1);
  int bits = 8 * (int)aotp_dtype_bytes(type), shift = 0;
  while (divisor > (uint64_t)1 << shift)
    shift++;
  if (divisor != (uint64_t)1 << shift) {
    uint64_t factor = 0, rest = 1; // Of 2 ^ (bits - 1 + shift) / divisor.
    for (int i = 0; i < bits - 1 + shift; i++) {
      bool carries = 2 * rest >= divisor;
      factor = 2 * factor + carries;
      rest = 2 * rest - (carries ? divisor : 0);
    }
    a = body_ptx_emit(p, type, bits == 64 ? "mul.hi.u64" : "mul.hi.u32", "%s, 0x%" PRIX64, a,
                      factor + 1);
    shift--;
  }
  return body_ptx_emit(p, type, bits == 64 ? "shr.u64" : "shr.u32", "%s, %d", a, shift);
}

// ptxas would divide by a constant as slowly as by any number.
static const char *division_print(BodyPrinter *p, const BodyNode *node, const char *a) {
  aotp_dtype type = node->type;
  const char *kind = arithmetic_type(type);
  int64_t divisor = node->b->integer->value;
  const char *size =
      node->a->is_natural ? a : body_ptx_emit(p, type, typed(p, "abs", kind), "%s", a);
  const char *quotient = body_ptx_quotient(p, type, size, (uint64_t)divisor);
  if (!node->a->is_natural) {
    const char *negated = body_ptx_emit(p, type, typed(p, "neg", kind), "%s", quotient);
    const char *is_below = body_ptx_emit(p, AOTP_BOOL, typed(p, "setp.lt", kind), "%s, 0", a);
    quotient =
        body_ptx_emit(p, type, typed(p, "selp", kind), "%s, %s, %s", negated, quotient, is_below);
  }
  return node->op == BODY_DIVIDE ? quotient
                                 : body_ptx_emit(p, type, typed(p, "mad.lo", kind),
                                                 "%s, %" PRId64 ", %s", quotient, -divisor, a);
}

static const char *node_print(BodyPrinter *p, const BodyNode *node) {
  if (!node->a)
    return constant_print(p, node);
  const BodyNode *operands[] = {node->a, node->b, node->c};
  const char *args[3] = {0};
  for (size_t i = 0; i < COUNT(args) && operands[i]; i++)
    args[i] = body_ptx_value(p, operands[i]);
  if (node->op == BODY_CAST)
    return body_ptx_cast(p, node->type, node->a->type, args[0]);
  if (node->op == BODY_CALL)
    return call_print(p, node->function, args);
  if (!node->b)
    return body_ptx_emit(p, node->type, instruction_of(p, node), "%s", args[0]);
  if ((node->op == BODY_DIVIDE || node->op == BODY_REMAINDER) && node->b->op == BODY_INTEGER &&
      sym_is_constant(node->b->integer) && node->b->integer->value > 1)
    return division_print(p, node, args[0]);
  // Truth values are compared and chosen as integers.
  bool widens = node->op >= BODY_EQUAL && node->b->type == AOTP_BOOL;
  for (size_t i = node->op == BODY_WHERE; widens && i < COUNT(args) && args[i]; i++)
    args[i] = body_ptx_cast(p, AOTP_INT32, AOTP_BOOL, args[i]);
  if (node->op == BODY_WHERE) {
    aotp_dtype type = widens ? AOTP_INT32 : node->type;
    const char *chosen = body_ptx_emit(p, type, typed(p, "selp", register_type(type)), "%s, %s, %s",
                                       args[1], args[2], args[0]);
    return widens ? body_ptx_cast(p, AOTP_BOOL, type, chosen) : chosen;
  }
  return body_ptx_emit(p, node->type, instruction_of(p, node), "%s, %s", args[0], args[1]);
}

const char *body_ptx_value(BodyPrinter *p, const BodyNode *node) {
  const char **value = &p->values[node->id];
  if (!*value && p->supply)
    *value = p->supply(p, node);
  if (!*value)
    *value = node_print(p, node);
  return *value;
}
