#include "compiler/ptx/needs.h"

#define OWN 0 // Known to exist only in the module's own target.
#define ALL 1 // Older than any.
#define BF16 ".bf16|.bf16x2"
#define F16 ".f16|.f16x2"
#define FP8 ".e4m3x2|.e5m2x2"
#define ROUNDINGS ".rn|.rz|.rm|.rp"
#define INTEGERS ".s8|.u8|.s16|.u16|.s32|.u32|.s64|.u64"

// An instruction matches if its opcode is among `opcodes` and it has a modifier from each of
// `with`. It needs all that it matches. Lists are as for ptx_token_in.
typedef struct {
  int architecture;
  const char *topic, *opcodes, *with[2];
  PtxRewriter *rewriter; // Of several, the first applies.
  size_t least_operands;
  // For a form that PTX has dropped: the modifiers that today's has one of. `architecture` is then
  // the first that lacks the old form.
  const char *without;
} Rule;

static const Rule rules[] = {
    {OWN, "wgmma", .opcodes = "wgmma"},
    {OWN, "tcgen05", .opcodes = "tcgen05"},
    {OWN, "setmaxnreg", .opcodes = "setmaxnreg"},
    {OWN, "tensor maps", "tensormap", .with = {".replace"}},
    {OWN, "tensor memory copy", "cp", .with = {".cta_group::*|.tile::*|.im2col::*"}},
    {OWN, "redux.f32", "redux", .with = {".f32"}},
    {OWN, "8-bit matrices", "ldmatrix|stmatrix", .with = {".b8|.b8x16"}},
    {OWN, "narrow floats", "*", .with = {".e2m*|.e3m*|.ue8m0*|.kind::*|.block_scale|.rs"}},

    {100, "f32x2", "*", .with = {".f32x2"}},
    {100, "mixed precision", "add|sub|fma", .with = {".f32", ".f16|.bf16"}},
    {100, "three-way min and max", "min|max", .least_operands = 4},
    {100, "256-bit access", "ld|st", .with = {".v8", ".b32|.u32|.s32|.f32"}},
    {100, "256-bit access", "ld|st", .with = {".v4", ".b64|.u64|.s64|.f64"}},
    {100, "bulk store", "st", .with = {".bulk"}},
    {100, "clusters", .opcodes = "clusterlaunchcontrol"},

    {90, "stmatrix", "stmatrix", .rewriter = rewrite_stmatrix},
    {90, "bf16 arithmetic", "add|sub|mul", .with = {BF16}, .rewriter = rewrite_bf16_arithmetic},
    {90, "bf16 comparison", "setp|set", .with = {BF16}, .rewriter = rewrite_bf16_comparison},
    {90, "bf16 conversion", "cvt", .with = {".bf16", ".f16|.f64|" INTEGERS},
     .rewriter = rewrite_bf16_conversion},
    {90, "atomics", "atom|red", .with = {".v2|.v4|.v8|" BF16}, .rewriter = rewrite_atomic},
    {90, "packed integers", "add|min|max", .with = {".s16x2|.u16x2"},
     .rewriter = rewrite_packed_integers},
    {90, "packed integers", "min|max", .with = {".relu"}, .rewriter = rewrite_packed_integers},
    {90, "griddepcontrol", "griddepcontrol", .rewriter = rewrite_as_nothing},
    {90, "bf16 approximation", "ex2|tanh", .with = {BF16}},
    {90, "tensor memory copy", "cp", .with = {".bulk"}},
    {90, "tensor maps", "*", .with = {".tensormap*"}},
    {90, "tensor maps", .opcodes = "tensormap"},
    {90, "clusters", "*", .with = {".cluster|.shared::cluster"}},
    {90, "clusters", .opcodes = "mapa|getctarank"},
    {90, "async proxy", "fence|membar|st|red", .with = {".async"}},
    {90, "mbarrier", "mbarrier", .with = {".try_wait|.expect_tx|.complete_tx"}},
    {90, "elect", .opcodes = "elect"},
    {90, "multimem", .opcodes = "multimem"},
    {90, "128-bit atomics", "atom", .with = {".b128"}},
    {90, "fma.oob", "fma", .with = {".oob"}},
    {90, "tf32 rounding", "cvt", .with = {".tf32", ".rn|.rz"}},
    {90, "f64 mma", "mma", .with = {".f64", ".m16n8k*"}},

    {89, "fp8 conversion", "cvt", .with = {FP8}, .rewriter = rewrite_fp8_conversion},
    {89, "fp8 mma", "mma", .with = {".e4m3|.e5m2"}},
    {86, "xorsign", "min|max", .with = {".xorsign"}},

    {80, "cache hints", "createpolicy", .rewriter = rewrite_cache_policy},
    {80, "cache hints", "ld|st|atom|red", .with = {".L2::cache_hint|.L2::256B"},
     .rewriter = rewrite_cache_hints},
    {80, "f16x2 conversion", "cvt", .with = {".f16x2", ".f32"},
     .rewriter = rewrite_f16_pair_conversion},
    {80, "bf16", "*", .with = {BF16}},
    {80, "tf32", "*", .with = {".tf32"}},
    {80, "cp.async", .opcodes = "cp"},
    {80, "mbarrier", .opcodes = "mbarrier"},
    {80, "redux", .opcodes = "redux"},
    {80, "cache control", .opcodes = "applypriority|discard"},
    {80, "cache control", "prefetch", .with = {".L2::evict*"}},
    {80, "mma", "mma|wmma",
     .with = {".m16n8k16|.m16n8k32|.m16n8k64|.m16n8k128|.m16n8k256|.f64|.sp*"}},
    {80, "min and max", "min|max", .with = {".NaN|" F16}},
    {80, "min and max", "atom|red", .with = {".min|.max", F16}},
    {80, "relu", "fma|cvt", .with = {".relu"}},

    {75, "ldmatrix", .opcodes = "ldmatrix|movmatrix|stmatrix"},
    {75, "tanh", .opcodes = "tanh"},
    {75, "f16 approximation", "ex2", .with = {F16}},
    {75, "mma", "mma", .with = {".m16n8k8|.m8n8k16|.m8n8k32|.m8n8k128"}},
    {70, "Volta instructions", .opcodes = "mma|wmma|match|nanosleep|fence"},
    {70, "Volta instructions", "*", .with = {".L1::*|.relaxed|.acquire|.release|.acq_rel|" FP8}},

    {70, "obsolete PTX", "shfl|vote", .without = ".sync"},
    {ALL, "obsolete PTX", "wmma", .without = ".aligned"},
    {ALL, "obsolete PTX", "wmma", .with = {".satfinite", ".f16|.f32"}, .without = ".s32"},
    {ALL, "obsolete PTX", "mad|div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2", .with = {".f32|.f64"},
     .without = ROUNDINGS "|.approx|.full"},
};

// Needs that the columns of a Rule cannot express.
static const Rule other_bf16_conversion = {90, "bf16 conversion",
                                           .rewriter = rewrite_bf16_conversion};
static const Rule cluster_names = {90, .topic = "clusters"};
static const Rule unknown_opcode = {OWN, .topic = "unknown instruction"};

static const char plain_opcodes[] =
    "ld|st|mov|add|mul|mad|fma|and|or|xor|shl|shr|setp|selp|cvt|cvta|sub|bra|bar|shfl|abs|"
    "activemask|addc|alloca|atom|barrier|bfe|bfi|bfind|bmsk|brev|brkpt|brx|call|clz|cnot|copysign|"
    "cos|div|dp2a|dp4a|ex2|exit|fns|isspacep|istypep|ldu|lg2|lop3|mad24|madc|max|membar|min|mul24|"
    "neg|not|pmevent|popc|prefetch|prefetchu|prmt|rcp|red|rem|ret|rsqrt|sad|set|shf|sin|slct|sqrt|"
    "stackrestore|stacksave|subc|suld|suq|sured|sust|szext|testp|tex|tld4|trap|txq|vote|vabsdiff*|"
    "vadd*|vavrg*|vmad|vmax*|vmin*|vset*|vshl|vshr|vsub*";

typedef struct {
  const Rule *items[COUNT(rules) + 2];
  size_t count;
} Matches;

static bool rule_matches(const Rule *rule, const PtxInstruction *in) {
  if (in->operand_count < rule->least_operands || !ptx_token_in(in->opcode, rule->opcodes))
    return false;
  for (size_t i = 0; i < COUNT(rule->with); i++)
    if (rule->with[i] && !ptx_modifier(in, rule->with[i]))
      return false;
  return !rule->without || !ptx_modifier(in, rule->without);
}

// cvt.ftz.f32.bf16 and cvt.rni.bf16.bf16, where the order of the types matters.
static bool is_other_bf16_conversion(const PtxInstruction *in) {
  const PtxToken *end = in->modifiers.end;
  return ptx_token_is(in->opcode, "cvt") && end - in->modifiers.first >= 2 &&
         ptx_token_is(end - 1, ".bf16") &&
         (ptx_token_is(end - 2, ".bf16") || ptx_modifier(in, ".ftz"));
}

static void rules_matching(const PtxInstruction *in, Matches *matches) {
  matches->count = 0;
  bool known = ptx_token_in(in->opcode, plain_opcodes);
  if (is_other_bf16_conversion(in))
    matches->items[matches->count++] = &other_bf16_conversion;
  for (const Rule *rule = rules; rule < rules + COUNT(rules); rule++) {
    if (rule_matches(rule, in)) {
      matches->items[matches->count++] = rule;
      known |= *rule->opcodes != '*';
    }
  }
  if (!known)
    matches->items[matches->count++] = &unknown_opcode;
}

PtxRewriter *ptx_rewriter_for(const PtxInstruction *instruction, int architecture) {
  Matches matches;
  rules_matching(instruction, &matches);
  for (size_t i = 0; i < matches.count; i++)
    if (matches.items[i]->rewriter && matches.items[i]->architecture > architecture)
      return matches.items[i]->rewriter;
  return NULL;
}

typedef struct {
  Arena *arena;
  PtxModule *module;
  Table plain;       // Spellings of opcode and modifiers that were seen to need nothing.
  Arena trial_arena; // For rewrites that only show whether they work.
  size_t trials;
} Finder;

// The need is that of `token`, or of the statement's instruction where that is NULL.
static void need_add(Finder *finder, const Rule *rule, bool rewritable,
                     const PtxStatement *statement, const PtxToken *token) {
  PtxModule *module = finder->module;
  PtxNeed need = {rule->architecture == OWN ? module->architecture : rule->architecture,
                  rule->architecture == OWN && module->suffix,
                  rewritable,
                  rule->topic,
                  .statement = statement,
                  .obsolete = rule->without != NULL};
  for (size_t i = 0; i < module->body->needs.count; i++) {
    const PtxNeed *known = &module->body->needs.items[i];
    if (known->architecture == need.architecture && known->rewritable == rewritable &&
        equal(known->topic, need.topic))
      return;
  }
  if (token) {
    need.name = arena_format(finder->arena, "%.*s", PTX_TOKEN_TEXT(token));
  } else {
    PtxInstruction in = ptx_instruction(statement);
    need.name = ptx_instruction_name(finder->arena, &in);
  }
  PUSH(finder->arena, &module->body->needs, need);
}

static void find_in_instruction(Finder *finder, const PtxStatement *statement) {
  PtxInstruction in = ptx_instruction(statement);
  const PtxToken *last = in.modifiers.end - 1;
  Bytes spelling = {in.opcode->at, (size_t)(last->at + last->size - in.opcode->at)};
  if (table_find(&finder->plain, spelling))
    return;
  Matches matches;
  rules_matching(&in, &matches);
  if (!matches.count && !ptx_token_in(in.opcode, "min|max")) // Their operands matter too.
    *table_slot(&finder->plain, spelling) = finder;
  for (size_t i = 0; i < matches.count; i++) {
    const Rule *rule = matches.items[i];
    if (++finder->trials % 256 == 0)
      arena_release(&finder->trial_arena);
    Text trial = {.arena = &finder->trial_arena};
    bool rewritable =
        rule->rewriter && ptx_rewrite(&trial, finder->module->body, &in, rule->rewriter);
    need_add(finder, rule, rewritable, statement, NULL);
  }
}

static void find_in_names(Finder *finder, const PtxStatement *statement) {
  const char *names = statement->kind == PTX_HEAD
                          ? ".explicitcluster|.reqnctapercluster|.maxclusterrank|.blocksareclusters"
                          : "%cluster*|%nclusterid|%is_explicit_cluster|%aggr_smem_size";
  for (const PtxToken *at = statement->span.first; at < statement->span.end; at++)
    if (!at->symbol && ptx_token_in(at, names))
      need_add(finder, &cluster_names, false, statement, at);
}

void ptx_find_needs(Arena *arena, PtxModule *module) {
  Arena scratch = {0};
  Finder finder = {arena, module, .plain.arena = &scratch};
  for (size_t i = 0; i < module->body->statements.count; i++) {
    const PtxStatement *statement = &module->body->statements.items[i];
    if (statement->kind == PTX_INSTRUCTION)
      find_in_instruction(&finder, statement);
    if (statement->kind == PTX_INSTRUCTION || statement->kind == PTX_HEAD)
      find_in_names(&finder, statement);
  }
  arena_release(&finder.trial_arena);
  arena_release(&scratch);
}
