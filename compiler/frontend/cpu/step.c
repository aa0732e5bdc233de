// Cuts a step into its loop nests, and makes each a kernel whose groups of threads share out the
// iterations of the outer loops.
#include "compiler/frontend/cpu/translator.h"

#include "compiler/support/embedded.h"
#include "runtime/dtype.h"

#define BLOCK_THREADS 128
#define MAX_BLOCKS 2048
#define MAX_BLOCKS_WITH_SCRATCH 16
#define MAX_LOOPS 16
#define MAX_PARAMETERS 400
#define FUEL 4000000 // Tokens; the largest steps seen take 100,000.

typedef struct {
  const Token *name;
  Val start, step, count;
} SharedLoop;

typedef struct {
  Translator t;
  Builder *b;
  const CpuStep *step;
  LIST(const Token *) aliases; // Statements such as `auto in_ptr0 = in_out_ptr0;`.
  Text entries;
  size_t kernel_count;
  SharedLoop loops[MAX_LOOPS]; // Of the nest being written.
  size_t loop_count;
  Sym iterations;
} Step;

// What only serves OpenMP, PyTorch's profiler, or its report of a division by zero.
static bool is_bookkeeping(const Token *first) {
  for (const Token *token = first; token->kind != TOKEN_END && !token_in(token, ";", "{"); token++)
    if (token_in(token, "inductor_cpu_integer_div_error", "inductor_cpu_integer_div_error_flag",
                 "RAIIAtenRecordFunctionHandle", "omp_get_thread_num"))
      return true;
  return false;
}

// Memory that each iteration of the loops which follow writes before it reads.
static bool is_scratch_declaration(const Token *first) {
  const Token *name = last_word(first);
  return token_is(name, "unique_ptr") || (name->kind == TOKEN_WORD && token_is(name + 1, "*"));
}

// parameters = "(" (type word),* ")"
static void parameters_bind(Step *s) {
  Translator *t = &s->t;
  jump(t, s->step->function->parameters + 1);
  size_t count = 0;
  for (Type type; list_continues(t, ")", count); count++) {
    if (!type_parse(t, &type) || type.kind != TYPE_NUMBER || type.vector ||
        count == s->step->argument_count || count == MAX_PARAMETERS) {
      refuse_token(t, "a parameter of a known type, for which the call has an argument");
      return;
    }
    const Token *name = advance(t);
    Operand given = s->step->arguments[count];
    if (type.pointer
            ? !given.tensor || aotp_dtype_bytes(given.tensor->dtype) != aotp_dtype_bytes(type.dtype)
            : !given.scalar || aotp_dtype_bytes(type.dtype) < 4)
      refuse(t, "the argument does not have this parameter's type");
    Val value = val_new(t, type);
    value.sym = given.scalar && !given.scalar->is_float ? given.scalar : NULL;
    value.parameter = NEW(t->arena, Parameter);
    *value.parameter = (Parameter){arena_copy(t->arena, name->at, name->size), type.dtype, given,
                                   .reg = value.reg};
    value.parameter->operand.access = 0;
    PUSH(t->arena, &t->parameters, value.parameter);
    name_bind(t, name, value);
  }
  if (count != s->step->argument_count)
    refuse(t, "the call has %zu arguments", s->step->argument_count);
}

// "for" "(" "int64_t" x "=" expression ";" x "<" expression ";" x "+=" expression ")"
static void loop_share(Step *s) {
  Translator *t = &s->t;
  SharedLoop *loop = &s->loops[s->loop_count++];
  expect_token(t, "for");
  expect_token(t, "(");
  expect_token(t, "int64_t");
  loop->name = advance(t);
  const char *name = arena_copy(t->arena, loop->name->at, loop->name->size);
  const char *const marks[] = {"=", "<", "+="};
  Val parts[COUNT(marks)];
  for (size_t i = 0; i < COUNT(marks); i++) {
    if (i)
      expect_token(t, name);
    t->width = vector_step(t->token) ? vector_step(t->token) : t->width;
    expect_token(t, marks[i]);
    parts[i] = val_convert(t, expression(t), type_number(AOTP_INT64));
    expect_token(t, i + 1 < COUNT(marks) ? ";" : ")");
  }
  loop->start = parts[0];
  loop->step = parts[2];
  if (!loop->step.sym || !sym_is_constant(loop->step.sym) || loop->step.sym->value < 1) {
    refuse(t, "a loop whose step is no positive constant");
    return;
  }
  Val span = val_binary(t, "-", parts[1], loop->start);
  loop->count = val_binary(t, "+", span, val_integer(t, loop->step.sym->value - 1));
  loop->count = val_binary(t, "/", loop->count, loop->step);
  emit(t, "max.s64 %s, %s, 0", loop->count.reg, loop->count.reg);
  s->iterations = sym_mul(t->syms, s->iterations,
                          span.sym ? sym_ceil_div(t->syms, span.sym, loop->step.sym->value)
                                   : sym_int(t->syms, BLOCK_THREADS));
}

// Goes into the loops that hold nothing but the next one. A reduction declares its accumulator
// outside its loop, so their iterations are independent. Stops at the body of the last.
static void loops_share(Step *s) {
  Translator *t = &s->t;
  while (!t->failed) {
    if (token_is(t->token, "for") && s->loop_count < MAX_LOOPS) {
      loop_share(s);
      continue;
    }
    if (!token_is(t->token, "{"))
      return;
    const Token *only = t->token + 1;
    while (!s->loop_count && is_scratch_declaration(only))
      only = after_statement(only);
    if (!token_in(only, "for", "{") || !token_is(after_statement(only), "}"))
      return;
    for (advance(t); !t->failed && t->token < only;)
      statement(t);
  }
}

static void nest_write(Step *s) {
  Translator *t = &s->t;
  loops_share(s);
  Type index = type_number(AOTP_INT64);
  Val total = val_integer(t, 1), at = val_copy(t, (Val){index, .reg = "%group"}, index), rest = at;
  for (size_t i = 0; !t->failed && i < s->loop_count; i++)
    total = val_binary(t, "*", total, s->loops[i].count);
  size_t test = label_new(t), end = label_new(t);
  label_place(t, test);
  jump_unless(t, val_binary(t, "<", at, total), end);
  for (size_t i = s->loop_count; !t->failed && i-- > 0;) {
    const SharedLoop *loop = &s->loops[i];
    Val turn = i ? val_binary(t, "%", rest, loop->count) : rest;
    name_bind(t, loop->name, val_binary(t, "+", loop->start, val_binary(t, "*", turn, loop->step)));
    rest = i ? val_binary(t, "/", rest, loop->count) : rest;
  }
  statement(t);
  emit(t, "add.s64 %s, %s, %%groups", at.reg, at.reg);
  emit(t, "bra $L%zu", test);
  label_place(t, end);
}

static void groups_write(Translator *t) {
  long long lanes = t->lanes;
  emit(t, "mov.u32 %%r, %%ctaid.x;\n  mov.u32 %%s, %%ntid.x;\n  mov.u32 %%source, %%tid.x");
  emit(t, "mad.lo.u32 %%r, %%r, %%s, %%source;\n  cvt.u64.u32 %%group, %%r");
  emit(t, "rem.u64 %%lane, %%group, %lld;\n  div.u64 %%group, %%group, %lld", lanes, lanes);
  emit(t, "mov.u32 %%r, %%nctaid.x;\n  mul.wide.u32 %%groups, %%r, %%s");
  emit(t, "div.u64 %%groups, %%groups, %lld;\n  setp.eq.s64 %%leads, %%lane, 0", lanes);
  emit(t, "and.b32 %%r, %%source, %lld", 32 - lanes);
  emit(t, "shl.b32 %%members, 0x%llx, %%r", (1ULL << lanes) - 1);
}

typedef struct {
  KernelSignature *signature;
  LIST(Operand) operands;
  Text declared, loaded;
} Entry;

static void argument_add(Step *s, Entry *entry, const char *name, const char *reg, aotp_dtype dtype,
                         Operand operand) {
  Arena *arena = s->t.arena;
  size_t index = entry->signature->args.count, bits = dtype ? 8 * aotp_dtype_bytes(dtype) : 64;
  const char *type = dtype_is_float(dtype) ? "f" : dtype && dtype_is_signed(dtype) ? "s" : "u";
  const char *c_type = dtype_is_float(dtype) ? (bits == 32 ? "float" : "double")
                                             : arena_format(arena, "%s_t", aotp_dtype_name(dtype));
  text_format(&entry->declared, "%s\n  .param .%s%zu p%zu", index ? "," : "", type, bits, index);
  text_format(&entry->loaded, "  ld.param.%s%zu %s, [p%zu];\n", type, bits, reg, index);
  if (!dtype)
    text_format(&entry->loaded, "  cvta.to.global.u64 %s, %s;\n", reg, reg);
  PUSH(arena, &entry->signature->args,
       (KernelArg){name, dtype ? c_type : NULL, operand.access, .given = true});
  PUSH(arena, &entry->operands, operand);
}

// A kernel takes only what it uses, so that one which needs no input runs once, at load.
static void parameter_pass(Step *s, Entry *entry, const Parameter *parameter, Sym groups) {
  Syms *syms = s->t.syms;
  Operand operand = parameter->operand;
  if (operand.scalar ? !parameter->used : !operand.access)
    return;
  if (parameter->scratch_count) {
    Sym count = sym_mul(syms, groups, parameter->scratch_count);
    operand = operand_read(build_dense(s->b, parameter->dtype, 1, &count, NULL));
    operand.access = ACCESS_WRITE;
  } else if (starts_with(parameter->name, "in_out_")) { // A later nest may read what this leaves.
    operand.access |= ACCESS_READ;
  }
  const Tensor *tensor = operand.tensor;
  argument_add(s, entry, parameter->name, parameter->reg, tensor ? 0 : parameter->dtype, operand);
  if (tensor && parameter->extent)
    argument_add(s, entry, "bytes", parameter->extent, AOTP_INT64,
                 operand_scalar(sym_sub(syms, tensor->buffer->size_bytes, tensor->offset_bytes)));
}

// Any grid gives the same result. Scattered writes keep the CPU's order by having one group.
static Sym blocks_choose(const Step *s, uint32_t *threads) {
  const Translator *t = &s->t;
  bool alone = t->scattered || s->loop_count == 0;
  *threads = alone ? (uint32_t)t->lanes : BLOCK_THREADS;
  int64_t most = alone                                           ? 1
                 : t->parameters.count > s->step->argument_count ? MAX_BLOCKS_WITH_SCRATCH
                                                                 : MAX_BLOCKS;
  Sym wanted = sym_ceil_div(t->syms, s->iterations, *threads / t->lanes);
  return sym_binary(t->syms, SYM_MAX, sym_int(t->syms, 1),
                    sym_binary(t->syms, SYM_MIN, wanted, sym_int(t->syms, most)));
}

static void kernel_add(Step *s) {
  Translator *t = &s->t;
  Arena *arena = t->arena;
  Model *model = s->b->program->model;
  Entry entry = {NEW(arena, KernelSignature), .declared.arena = arena, .loaded.arena = arena};
  *entry.signature = (KernelSignature){.kernel = model->kernels.count, .axis_used = {true}};
  Sym blocks = blocks_choose(s, &entry.signature->threads);
  for (int axis = 0; axis < GRID_AXES; axis++)
    PUSH(arena, &entry.operands, operand_scalar(axis ? sym_int(t->syms, 1) : blocks));
  for (size_t i = 0; i < t->parameters.count; i++)
    parameter_pass(s, &entry, t->parameters.items[i],
                   sym_times(t->syms, blocks, entry.signature->threads / t->lanes));
  const char *name = arena_format(arena, "%s_nest%zu", s->step->module, s->kernel_count++);
  text_format(
      &s->entries,
      "\n.visible .entry %s(%s)\n.maxntid %d\n{\n  .reg .pred %%p, %%leads;\n  .reg .b16 %%h;\n"
      "  .reg .b32 %%r, %%s, %%source, %%members, %%f<%zu>;\n"
      "  .reg .b64 %%lane, %%group, %%groups, %%x<%zu>;\n%s%s%s  ret;\n}\n",
      name, text_string(&entry.declared), BLOCK_THREADS, t->name_count, t->name_count,
      text_string(&t->arrays), text_string(&entry.loaded), text_string(&t->code));
  PUSH(arena, &model->kernels,
       (Kernel){.name = name, .entry = name, .module = model->modules.count});
  PUSH(arena, &s->b->program->signatures, entry.signature);
  build_op(s->b, (Op){.kind = OP_LAUNCH,
                      .signature = entry.signature,
                      .operands = entry.operands.items,
                      .operand_count = entry.operands.count});
}

static void nest_lower(Step *s, const Token *first) {
  Translator *t = &s->t;
  t->code = t->arrays = (Text){.arena = t->arena};
  t->name_count = t->parameters.count = s->loop_count = 0;
  t->scope = NULL;
  t->scattered = false;
  t->lanes = 1;
  s->iterations = sym_int(t->syms, 1);
  t->site = first;
  for (const Token *token = first, *end = after_statement(first); token < end; token++)
    t->lanes = vector_step(token) > t->lanes ? vector_step(token) : t->lanes;
  if (32 % t->lanes != 0) {
    refuse(t, "vectors of %lld elements", (long long)t->lanes);
    return;
  }
  t->width = t->lanes;
  groups_write(t);
  parameters_bind(s);
  for (size_t i = 0; i < s->aliases.count; i++) {
    jump(t, s->aliases.items[i]);
    statement(t);
  }
  jump(t, first);
  nest_write(s);
  if (!t->failed)
    kernel_add(s);
}

static bool is_alias(const Token *first) {
  return token_is(first, "auto") && after_statement(first) == first + 5;
}

// A block that declares nothing is a sequence of nests; any other is one.
static void block_lower(Step *s, const Token *first) {
  Translator *t = &s->t;
  bool is_sequence = token_is(first, "{"), is_body = first == s->step->function->open;
  for (const Token *at = first + 1; is_sequence && !token_is(at, "}"); at = after_statement(at))
    is_sequence = token_in(at, "{", "for") || is_bookkeeping(at) || (is_body && is_alias(at));
  if (nesting_enter(t) && !is_sequence)
    nest_lower(s, first);
  for (const Token *at = first + 1; is_sequence && !t->failed && !token_is(at, "}");
       at = after_statement(at)) {
    if (is_alias(at))
      PUSH(t->arena, &s->aliases, at);
    else if (!is_bookkeeping(at))
      block_lower(s, at);
  }
  t->nesting--;
}

bool cpu_step_lower(Builder *b, const CpuStep *step) {
  Arena *arena = b->arena;
  Frame outermost = {0};
  Step s = {
      {arena, b->syms, step->file, .site = step->function->open, .fuel = FUEL, .frame = &outermost},
      b,
      step,
      .entries.arena = arena};
  const char *path = "compiler/frontend/cpu/library.inc";
  if (!lex(arena, &(Source){path, embedded_find(path)}, &s.t.library, b->diag))
    return false;
  block_lower(&s, step->function->open);
  if (s.t.failed || s.kernel_count == 0)
    return !s.t.failed;
  Text text = {.arena = arena};
  math_write(&s.t, &text);
  text_add(&text, text_string(&s.entries));
  PtxModule *ptx = NEW(arena, PtxModule);
  Source source = {arena_format(arena, "%s.ptx", step->module), text_bytes(&text)};
  PUSH(arena, &b->program->model->modules, (Module){.name = step->module, .ptx = ptx});
  return ptx_parse(arena, &source, ptx, b->diag);
}
