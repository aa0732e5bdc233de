#include "compiler/ptx/access.h"

#include "compiler/ptx/body.h"
#include "compiler/ptx/flow.h"

enum { USE_READ = 1, USE_WRITE = 2, USE_FILE_NAME = 4 };
// Of a function, and so of its callers.
enum { TRAIT_OPAQUE = 1, TRAIT_COOPERATIVE = 2, TRAIT_CALLS = 4 };

typedef struct {
  uint32_t function;
  uint32_t address;
  uint32_t stored; // The value that it leaves in memory.
  PtxSpace space;
  unsigned uses;
} Access;

typedef struct {
  uint32_t function, variable;
} Mention;

typedef struct {
  Arena *arena;
  PtxModule *module;
  PtxBody *body;
  Flow values; // A symbol's node has its number.
  Flow calls;  // From caller to callee, numbered as in PtxStatement; `uses` holds the traits.
  uint32_t zero, number, foreign;
  uint32_t shared;   // From here on, a node per function: the 64-bit values in its shared memory.
  uint32_t function; // The one being read.
  LIST(Access) accesses;
  LIST(Mention) mentions; // In the order of the functions.
  bool writes_anywhere;   // Some function may write any variable.
} Analysis;

static void trait_add(Analysis *a, uint32_t function, unsigned trait) {
  a->calls.nodes.items[function].uses |= (uint8_t)trait;
}

static void give_up(Analysis *a) {
  trait_add(a, a->function, TRAIT_OPAQUE);
  a->writes_anywhere = true;
}

static void span_feed(Analysis *a, PtxSpan span, uint32_t node) {
  for (const PtxToken *at = span.first; at < span.end; at++)
    if (at->symbol)
      flow_edge(&a->values, at->symbol, node);
}

// A register, an address such as [%rd1 + 8], any of a list such as {%r1, %r2}, or a constant.
static uint32_t operand_node(Analysis *a, PtxSpan operand) {
  uint32_t found = 0, count = 0;
  for (const PtxToken *at = operand.first; at < operand.end; at++) {
    found = at->symbol ? at->symbol : found;
    count += at->symbol != 0;
  }
  if (count > 1) {
    found = flow_node(&a->values, FLOW_ANY, 0);
    span_feed(a, operand, found);
  }
  if (count)
    return found;
  uint64_t value = 1;
  bool literal = operand.end - operand.first == 1 && ptx_token_integer(operand.first, &value);
  return literal && !value ? a->zero : a->number;
}

// A value of the given kinds, computed from the operands from `first` to before `end`.
static uint32_t mix_node(Analysis *a, const PtxInstruction *in, size_t first, size_t end,
                         unsigned kinds) {
  uint32_t node = flow_node(&a->values, FLOW_FIXED, kinds);
  for (size_t i = first; i < end; i++)
    span_feed(a, in->operands[i], node);
  return node;
}

// A predicate only steers, so nothing flows into one.
static void assign(Analysis *a, PtxSpan targets, uint32_t value) {
  for (const PtxToken *at = targets.first; at < targets.end; at++) {
    const PtxSymbol *symbol = &a->body->symbols.items[at->symbol];
    if (symbol->element_bytes && (symbol->space == PTX_REGISTER || symbol->space == PTX_PARAMETER))
      flow_edge(&a->values, value, at->symbol);
  }
}

// and.b64 %rd2, %rd1, 15 keeps nothing of where %rd1 points.
static bool masks_low_bits(const PtxInstruction *in) {
  uint64_t mask;
  for (size_t i = 1; i < in->operand_count && ptx_token_is(in->opcode, "and"); i++)
    if (ptx_token_integer(in->operands[i].first, &mask) && mask <= UINT32_MAX)
      return true;
  return false;
}

static uint32_t address_conversion(Analysis *a, const PtxInstruction *in) {
  if (!ptx_modifier(in, ".global|.param*"))
    return mix_node(a, in, 1, 2, FLOW_OWN);
  uint32_t node = flow_node(&a->values, ptx_modifier(in, ".global") ? FLOW_ADDRESS : FLOW_ANY, 0);
  flow_edge(&a->values, operand_node(a, in->operands[1]), node);
  return node;
}

// The result of an instruction that does not touch memory.
static uint32_t result_node(Analysis *a, const PtxInstruction *in) {
  const PtxToken *op = in->opcode;
  const PtxSpan *operands = in->operands;
  size_t count = in->operand_count;
  if (count == 2 && ptx_token_is(op, "mov") && !ptx_token_is(operands[1].first, "{"))
    return operand_node(a, operands[1]);
  if (count == 2 && ptx_token_is(op, "cvta"))
    return address_conversion(a, in);
  if (count == 4 && ptx_token_is(op, "mad") && !ptx_modifier(in, ".hi"))
    return flow_pair(&a->values, FLOW_SUM, mix_node(a, in, 1, 3, FLOW_NUMBER),
                     operand_node(a, operands[3]));
  FlowRule rule = FLOW_FIXED;
  if (ptx_token_in(op, "selp|slct|min|max"))
    rule = FLOW_ANY;
  else if (ptx_token_in(op, "add|and|or") && !masks_low_bits(in))
    rule = FLOW_SUM;
  else if (ptx_token_is(op, "sub"))
    rule = FLOW_DIFFERENCE;
  if (rule != FLOW_FIXED && (count == 3 || ptx_token_in(op, "selp|slct")))
    return flow_pair(&a->values, rule, operand_node(a, operands[1]), operand_node(a, operands[2]));
  bool scales = ptx_token_in(op, "mul|shl|shr|cvt|div|rem|neg|not|abs|and|bfe");
  return mix_node(a, in, 1, count, scales ? FLOW_NUMBER : FLOW_FOREIGN);
}

// The state space that the instruction names in the given place, from 0.
static PtxSpace named_space(const PtxInstruction *in, int place) {
  for (const PtxToken *at = in->modifiers.first; at < in->modifiers.end; at++)
    if (ptx_token_space(at) && place-- == 0)
      return ptx_token_space(at);
  return PTX_NO_SPACE;
}

// Triton moves whole tensors of pointers between threads through shared memory.
static bool moves_shared_words(const PtxInstruction *in) {
  return ptx_token_in(in->opcode, "ld|st") && named_space(in, 0) == PTX_SHARED &&
         ptx_modifier(in, ".b64|.u64|.s64") && !ptx_modifier(in, ".shared::cluster");
}

static void share_unknown_words(Analysis *a) {
  flow_edge(&a->values, a->foreign, a->shared + a->function);
}

static void access_add(Analysis *a, PtxSpan address, PtxSpace space, unsigned uses,
                       uint32_t stored) {
  if (space == PTX_NO_SPACE && (uses & USE_WRITE))
    share_unknown_words(a);
  PUSH(a->arena, &a->accesses,
       (Access){a->function, operand_node(a, address), stored, space, uses});
}

// ld d, [a]
static void read_load(Analysis *a, const PtxInstruction *in) {
  PtxSpace space = named_space(in, 0);
  if (space == PTX_PARAMETER) {
    assign(a, in->operands[0], operand_node(a, in->operands[1]));
    return;
  }
  access_add(a, in->operands[1], space, USE_READ, a->number);
  assign(a, in->operands[0], moves_shared_words(in) ? a->shared + a->function : a->foreign);
}

// st [a], b
static void read_store(Analysis *a, const PtxInstruction *in) {
  PtxSpace space = named_space(in, 0);
  uint32_t value = operand_node(a, in->operands[1]);
  if (space == PTX_SHARED && !moves_shared_words(in) &&
      ptx_modifier(in, ".b64|.u64|.s64|.f64|.b128"))
    share_unknown_words(a);
  if (moves_shared_words(in))
    flow_edge(&a->values, value, a->shared + a->function);
  else if (space != PTX_PARAMETER)
    access_add(a, in->operands[0], space, USE_WRITE, value);
  else if (a->body->symbols.items[ptx_span_inside(in->operands[0]).first->symbol].space == space)
    assign(a, in->operands[0], value);
  else
    give_up(a);
}

// atom d, [a], b, c or red [a], b
static void read_atomic(Analysis *a, const PtxInstruction *in) {
  size_t address = ptx_token_is(in->opcode, "atom");
  size_t value = address + (ptx_modifier(in, ".cas") ? 2 : 1);
  access_add(a, in->operands[address], named_space(in, 0), USE_READ | USE_WRITE,
             operand_node(a, in->operands[value]));
  if (named_space(in, 0) == PTX_SHARED)
    share_unknown_words(a);
  if (address)
    assign(a, in->operands[0], a->foreign);
}

// cp.async.ca.shared.global [to], [from], 16
static void read_copy(Analysis *a, const PtxInstruction *in) {
  share_unknown_words(a);
  if (ptx_modifier(in, ".tensor")) { // The address is in a descriptor: [%rd1, {%r1, %r2}].
    give_up(a);
    bool loads = named_space(in, 0) == PTX_SHARED;
    PtxSpan inside = ptx_span_inside(in->operands[loads]);
    access_add(a, ptx_span_next(&inside), PTX_GLOBAL,
               loads || ptx_modifier(in, ".prefetch") ? USE_READ : USE_READ | USE_WRITE, a->number);
  } else if (!ptx_modifier(in, ".prefetch") && named_space(in, 1)) {
    unsigned uses = ptx_modifier(in, ".reduce") ? USE_READ | USE_WRITE : USE_WRITE;
    access_add(a, in->operands[0], named_space(in, 0), uses, a->number);
    access_add(a, in->operands[1], named_space(in, 1), USE_READ, a->number);
  }
}

// Arguments flow to the callee's parameters, and its results back. False if they do not pair up.
static bool pass_values(Analysis *a, PtxSpan list, const PtxSymbolIds *formals, bool inwards) {
  PtxSpan rest = ptx_span_inside(list);
  for (size_t i = 0; rest.first < rest.end; i++) {
    if (i == formals->count)
      return false;
    PtxSpan actual = ptx_span_next(&rest);
    if (inwards)
      flow_edge(&a->values, operand_node(a, actual), formals->items[i]);
    else
      assign(a, actual, formals->items[i]);
  }
  return true;
}

// __assertfail(message, file, line, function, size) and vprintf(format, values) only read.
static void read_report(Analysis *a, const PtxToken *name, PtxSpan arguments) {
  PtxSpan rest = ptx_span_inside(arguments);
  for (size_t i = 0; rest.first < rest.end; i++) {
    uint32_t node = operand_node(a, ptx_span_next(&rest));
    bool is_file = i == 1 && ptx_token_is(name, "__assertfail");
    a->values.nodes.items[node].uses |= is_file ? USE_FILE_NAME : USE_READ;
  }
}

// call (results), name, (arguments)
static void read_call(Analysis *a, const PtxInstruction *in) {
  size_t at = ptx_token_is(in->operands[0].first, "(") && in->operand_count > 1;
  PtxSpan results = at ? in->operands[0] : (PtxSpan){in->opcode, in->opcode};
  PtxSpan arguments =
      at + 1 < in->operand_count ? in->operands[at + 1] : (PtxSpan){in->opcode, in->opcode};
  const PtxToken *name = in->operands[at].first;
  const PtxSymbol *symbol = &a->body->symbols.items[name->symbol];
  if (symbol->is_function && symbol->definition) {
    const PtxFunction *callee = &a->body->functions.items[symbol->definition - 1];
    flow_edge(&a->calls, a->function, (uint32_t)symbol->definition);
    trait_add(a, a->function, TRAIT_CALLS);
    share_unknown_words(a);
    if (pass_values(a, arguments, &callee->params, true) &&
        pass_values(a, results, &callee->results, false))
      return;
  } else if (symbol->is_function && ptx_token_in(name, "__assertfail|vprintf")) {
    read_report(a, name, arguments);
    return;
  }
  trait_add(a, a->function, TRAIT_CALLS);
  give_up(a);
}

// wmma.load d, [a], wmma.store [a], d or wmma.mma d, a, b, c
static void read_fragment(Analysis *a, const PtxInstruction *in) {
  if (ptx_modifier(in, ".load"))
    read_load(a, in);
  else if (ptx_modifier(in, ".store"))
    read_store(a, in);
  else
    assign(a, in->operands[0], result_node(a, in));
}

// Hints, and instructions on shared or tensor memory alone.
static void read_harmless(Analysis *a, const PtxInstruction *in) {
  if (!ptx_token_is(in->operands[0].first, "["))
    assign(a, in->operands[0], a->foreign);
}

static const struct {
  const char *opcodes;
  void (*read)(Analysis *, const PtxInstruction *);
} readers[] = {
    {"ld|ldu", read_load},
    {"st", read_store},
    {"atom|red", read_atomic},
    {"cp", read_copy},
    {"call", read_call},
    {"wmma", read_fragment},
    {"ldmatrix|stmatrix|mbarrier|tcgen05|prefetch|prefetchu|createpolicy|applypriority",
     read_harmless},
};

static void note_names(Analysis *a, PtxSpan span) {
  for (const PtxToken *at = span.first; at < span.end; at++) {
    if (at->kind != PTX_WORD)
      continue;
    if (a->body->symbols.items[at->symbol].space >= PTX_SHARED)
      PUSH(a->arena, &a->mentions, (Mention){a->function, at->symbol});
    if (at->symbol)
      continue;
    if (ptx_token_in(at, "%clock*|%globaltimer*|%pm*|%smid|%warpid|%gridid|%envreg*|"
                         "%current_graph_exec"))
      trait_add(a, a->function, TRAIT_OPAQUE);
    if (ptx_token_in(at, "%envreg1|%envreg2")) // Where the driver puts a grid's barrier.
      trait_add(a, a->function, TRAIT_COOPERATIVE);
  }
}

static void read_instruction(Analysis *a, const PtxStatement *statement) {
  PtxInstruction in = ptx_instruction(statement);
  if (!in.operand_count)
    return;
  PtxSpan operands = {in.modifiers.end, statement->span.end};
  a->function = statement->function;
  note_names(a, operands);
  for (size_t i = 0; i < COUNT(readers); i++) {
    if (ptx_token_in(in.opcode, readers[i].opcodes)) {
      readers[i].read(a, &in);
      return;
    }
  }
  for (const PtxToken *at = operands.first; at < operands.end; at++)
    if (ptx_token_is(at, "[")) // Textures, surfaces, and whatever PTX gains later.
      give_up(a);
  assign(a, in.operands[0], result_node(a, &in));
}

static void add_nodes(Analysis *a) {
  for (size_t i = 0; i < a->body->symbols.count; i++) {
    const PtxSymbol *symbol = &a->body->symbols.items[i];
    if (symbol->space >= PTX_LOCAL)
      flow_node(&a->values, FLOW_FIXED, FLOW_OWN);
    else if (symbol->size_bytes < 8 || (symbol->space == PTX_REGISTER && symbol->element_bytes < 8))
      flow_node(&a->values, FLOW_FIXED, FLOW_NUMBER);
    else
      flow_node(&a->values, FLOW_ANY, 0);
  }
  a->zero = flow_node(&a->values, FLOW_FIXED, FLOW_ZERO);
  a->number = flow_node(&a->values, FLOW_FIXED, FLOW_NUMBER);
  a->foreign = flow_node(&a->values, FLOW_FIXED, FLOW_FOREIGN);
  a->shared = (uint32_t)a->values.nodes.count;
  for (size_t i = 0; i <= a->body->functions.count; i++) {
    flow_node(&a->values, FLOW_ANY, 0);
    flow_node(&a->calls, FLOW_FIXED, 0);
  }
}

// A .func sees what its callers left there, and with no 64-bit store, narrower ones made the words.
static void complete_shared_words(Analysis *a) {
  for (a->function = 1; a->function <= a->body->functions.count; a->function++)
    if (!a->body->functions.items[a->function - 1].is_entry ||
        !a->values.nodes.items[a->shared + a->function].first_in)
      share_unknown_words(a);
}

static void seed_params(Analysis *a, const PtxFunction *function) {
  const PtxEntry *entry = &a->module->entries.items[function->entry];
  for (size_t i = 0; i < entry->params.count; i++)
    if (entry->params.items[i].size_bytes >= 8)
      a->values.nodes.items[function->params.items[i]].kinds =
          entry->params.items[i].is_pointer ? FLOW_POINTER : FLOW_ARGUMENT;
}

static void judge_access(Analysis *a, const Access *access) {
  FlowNode *address = &a->values.nodes.items[access->address];
  FlowNode *stored = &a->values.nodes.items[access->stored];
  a->function = access->function;
  if (stored->kinds & (FLOW_POINTER | FLOW_ARGUMENT)) // Out of sight, anything may happen to it.
    stored->uses |= USE_READ | USE_WRITE;
  if (access->space != PTX_GLOBAL && access->space != PTX_NO_SPACE)
    return;
  address->uses |= (uint8_t)access->uses;
  bool accounted = (address->kinds & (FLOW_ARGUMENT | FLOW_OWN | FLOW_POINTER)) &&
                   !(address->kinds & (FLOW_NUMBER | FLOW_FOREIGN));
  bool publishes = (stored->kinds & (FLOW_POINTER | FLOW_OWN)) &&
                   (access->space == PTX_GLOBAL || address->kinds != FLOW_OWN);
  if (publishes || (!accounted && (access->uses & USE_WRITE)))
    give_up(a);
  else if (!accounted)
    trait_add(a, a->function, TRAIT_OPAQUE);
}

// A table that nothing writes is as good as a constant; any other variable is hidden state.
static void judge_mention(Analysis *a, const Mention *mention) {
  const PtxSymbol *variable = &a->body->symbols.items[mention->variable];
  bool written = a->writes_anywhere || (a->values.nodes.items[mention->variable].uses & USE_WRITE);
  if (variable->space != PTX_SHARED &&
      (!variable->initializer.first || (written && variable->space == PTX_GLOBAL)))
    trait_add(a, mention->function, TRAIT_OPAQUE);
}

// Each function's own shared variables, with those of all .func together in place 0. An entry that
// calls any is charged for all of those, which keeps this linear.
static uint64_t *count_shared_bytes(Analysis *a) {
  uint64_t *bytes = NEW_ARRAY(a->arena, uint64_t, a->body->functions.count + 1);
  uint32_t *counted_for = NEW_ARRAY(a->arena, uint32_t, a->body->symbols.count);
  bool *in_func = NEW_ARRAY(a->arena, bool, a->body->symbols.count);
  for (size_t i = 0; i < a->mentions.count; i++) {
    Mention m = a->mentions.items[i];
    const PtxSymbol *variable = &a->body->symbols.items[m.variable];
    if (variable->space == PTX_SHARED && !a->body->functions.items[m.function - 1].is_entry) {
      bytes[0] += in_func[m.variable] ? 0 : variable->size_bytes;
      in_func[m.variable] = true;
    }
  }
  for (size_t i = 0; i < a->mentions.count; i++) {
    Mention m = a->mentions.items[i];
    const PtxSymbol *variable = &a->body->symbols.items[m.variable];
    bool charged = in_func[m.variable] && (a->calls.nodes.items[m.function].uses & TRAIT_CALLS);
    if (variable->space == PTX_SHARED && counted_for[m.variable] != m.function && !charged)
      bytes[m.function] += variable->size_bytes;
    counted_for[m.variable] = m.function;
  }
  return bytes;
}

static void describe_entry(Analysis *a, size_t index, const uint64_t *shared_bytes) {
  const PtxFunction *function = &a->body->functions.items[index];
  PtxEntry *entry = &a->module->entries.items[function->entry];
  unsigned traits = a->calls.nodes.items[index + 1].uses;
  uint64_t shared = shared_bytes[index + 1] + (traits & TRAIT_CALLS ? shared_bytes[0] : 0);
  entry->static_shared_bytes = shared < UINT32_MAX ? (uint32_t)shared : UINT32_MAX;
  entry->opaque = traits & TRAIT_OPAQUE;
  if (traits & TRAIT_COOPERATIVE)
    entry->special_launch = "%envreg1";
  for (size_t i = 0; i < entry->params.count; i++) {
    PtxParam *param = &entry->params.items[i];
    unsigned uses =
        param->size_bytes < 8 ? 0 : a->values.nodes.items[function->params.items[i]].uses;
    param->reads = uses & (USE_READ | USE_FILE_NAME);
    param->writes = uses & USE_WRITE;
  }
}

void ptx_find_accesses(PtxModule *module) {
  PtxBody *body = module->body;
  Arena scratch = {0};
  Analysis a = {&scratch, module, body, .values.arena = &scratch, .calls.arena = &scratch};
  add_nodes(&a);
  for (size_t i = 0; i < body->functions.count; i++)
    if (body->functions.items[i].is_entry)
      seed_params(&a, &body->functions.items[i]);
  for (size_t i = 0; i < body->statements.count; i++)
    if (body->statements.items[i].kind == PTX_INSTRUCTION)
      read_instruction(&a, &body->statements.items[i]);
  complete_shared_words(&a);

  flow_spread_kinds(&a.values);
  for (size_t i = 0; i < a.accesses.count; i++)
    judge_access(&a, &a.accesses.items[i]);
  flow_spread_uses(&a.values);
  for (size_t i = 0; i < a.mentions.count; i++)
    judge_mention(&a, &a.mentions.items[i]);
  flow_spread_uses(&a.calls);

  const uint64_t *shared_bytes = count_shared_bytes(&a);
  for (size_t i = 0; i < body->functions.count; i++)
    if (body->functions.items[i].is_entry)
      describe_entry(&a, i, shared_bytes);
  for (size_t i = 0; i < body->symbols.count; i++)
    body->symbols.items[i].names_a_file = a.values.nodes.items[i].uses == USE_FILE_NAME;
  arena_release(&scratch);
}
