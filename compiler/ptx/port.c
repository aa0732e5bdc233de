#include "compiler/ptx/port.h"

#include "compiler/ptx/needs.h"

#include <assert.h>

#define LEAST_VERSION 78 // Has movmatrix, griddepcontrol and sm_90.
#define DEBUG_LABELS "$L__tmp*|$L__func_*"

static bool need_is_met(const PtxModule *module, const PtxNeed *need, int architecture) {
  if (need->obsolete)
    return architecture < need->architecture;
  if (!need->specific)
    return architecture >= need->architecture;
  return architecture == need->architecture ||
         (module->suffix == 'f' && architecture > need->architecture &&
          architecture / 10 == need->architecture / 10);
}

static int need_rank(const PtxNeed *need) {
  return need->architecture + (need->obsolete ? 2000 : need->specific ? 1000 : 0);
}

bool ptx_find_obstacle(Arena *arena, const PtxModule *module, int architecture,
                       PtxObstacle *obstacle) {
  const PtxNeed *worst = NULL;
  for (size_t i = 0; i < module->body->needs.count; i++) {
    const PtxNeed *need = &module->body->needs.items[i];
    if (!need->rewritable && !need_is_met(module, need, architecture) &&
        (!worst || need_rank(need) > need_rank(worst)))
      worst = need;
  }
  if (!worst)
    return false;
  const PtxFunction *function = &module->body->functions.items[worst->statement->function - 1];
  *obstacle = (PtxObstacle){worst->topic,
                            worst->name,
                            arena_format(arena, "%.*s", PTX_TOKEN_TEXT(function->name)),
                            function->is_entry,
                            {&module->source, worst->statement->span.first->at},
                            {.number = worst->architecture},
                            worst->obsolete};
  if (worst->specific)
    obstacle->needed.suffix = module->suffix;
  return true;
}

const char *ptx_rewritten_topics(Arena *arena, const PtxModule *module, int architecture) {
  Text text = {.arena = arena};
  for (size_t i = 0; i < module->body->needs.count; i++) {
    const PtxNeed *need = &module->body->needs.items[i];
    if (need->rewritable && need->architecture > architecture)
      text_format(&text, "%s%s", text.size ? ", " : "", need->topic);
  }
  return text_string(&text);
}

char ptx_needed_suffix(const PtxModule *module) {
  for (size_t i = 0; i < module->body->needs.count; i++)
    if (module->body->needs.items[i].specific)
      return module->suffix;
  return 0;
}

int ptx_next_variant(const PtxModule *module, int architecture) {
  int next = 0;
  for (size_t i = 0; i < module->body->needs.count; i++) {
    const PtxNeed *need = &module->body->needs.items[i];
    if (need->rewritable && need->architecture > architecture &&
        (!next || need->architecture < next))
      next = need->architecture;
  }
  return next;
}

typedef struct {
  Text out;
  const PtxModule *module;
  int architecture;
  PtxWaits waits;
  bool rewrites;
  Table used_labels;
  unsigned marks; // Those that the function being written places itself.
  bool wait_is_due;
} Writer;

static void write_header(Writer *w) {
  const PtxModule *module = w->module;
  Architecture target = {module->architecture, ptx_needed_suffix(module), true, true};
  if (w->rewrites && !target.suffix)
    target.number = w->architecture;
  if (w->waits && target.number < PTX_FIRST_WITH_WAITS)
    target.number = PTX_FIRST_WITH_WAITS;
  int version = module->version;
  if ((w->rewrites || w->waits) && version < LEAST_VERSION)
    version = LEAST_VERSION;
  text_format(&w->out, ".version %d.%d\n.target sm_%s%s\n.address_size 64\n\n", version / 10,
              version % 10, architecture_name(w->out.arena, target),
              module->body->texture_mode ? ", texmode_independent" : "");
}

static void write_line(Writer *w, const PtxStatement *statement, const char *end) {
  bool indented = statement->function && statement->kind != PTX_LABEL;
  text_add(&w->out, indented ? "\t" : "");
  ptx_span_print(&w->out, statement->span);
  text_add(&w->out, end);
}

// A parameter to a line.
static void write_head(Writer *w, PtxSpan span) {
  text_add(&w->out, "\n");
  for (const PtxToken *at = span.first + 1; at < span.end; at++) {
    if (ptx_token_is(at, ".param")) {
      ptx_span_print(&w->out, (PtxSpan){span.first, at});
      text_add(&w->out, "\n\t");
      span.first = at;
    }
  }
  ptx_span_print(&w->out, span);
  text_add(&w->out, "\n");
}

// The numbers after the last '/' of {47, 116, 109, 112, 47, 97, 0}. False for any other shape.
static bool find_base_name(PtxSpan initializer, PtxSpan *name) {
  *name = ptx_span_inside(initializer);
  for (PtxSpan rest = *name; rest.first < rest.end;) {
    PtxSpan item = ptx_span_next(&rest);
    uint64_t byte;
    if (item.end - item.first != 1 || !ptx_token_integer(item.first, &byte))
      return false;
    if (byte == '/' || byte == '\\')
      name->first = rest.first;
  }
  return true;
}

// .global .b8 assertFile_0[7] = {47, 116, 109, 112, 47, 97, 0}; keeps only the file's own name.
static bool write_file_name(Writer *w, PtxSpan span) {
  const PtxToken *name = span.first;
  while (name < span.end && name->kind != PTX_WORD)
    name++;
  const PtxSymbol *symbol = &w->module->body->symbols.items[name->symbol];
  PtxSpan base;
  if (symbol->name != name || symbol->element_bytes != 1 || symbol->initializer.end != span.end ||
      !(symbol->names_a_file || ptx_token_in(name, "assertFile_*")) ||
      !find_base_name(symbol->initializer, &base))
    return false;
  ptx_span_print(&w->out, (PtxSpan){span.first, name + 1});
  text_format(&w->out, "[%td] = {", (base.end - base.first + 1) / 2 + 1); // The rest is zero.
  ptx_span_print(&w->out, base);
  text_add(&w->out, base.first == base.end ? "0};\n" : "};\n");
  return true;
}

// A kernel that overlaps its predecessor no longer finds its inputs unchanging for all of its life,
// which is what ld.global.nc promises; the assembler could move such a load above the wait.
static bool write_coherent_load(Writer *w, const PtxStatement *statement,
                                const PtxInstruction *in) {
  const PtxToken *promise = ptx_token_is(in->opcode, "ld") ? ptx_modifier(in, ".nc") : NULL;
  if (!promise)
    return false;
  text_add(&w->out, "\t");
  ptx_span_print(&w->out, (PtxSpan){statement->span.first, promise});
  text_add(&w->out, promise + 1 == in->modifiers.end ? " " : "");
  ptx_span_print(&w->out, (PtxSpan){promise + 1, statement->span.end});
  text_add(&w->out, ";\n");
  return true;
}

static void write_instruction(Writer *w, const PtxStatement *statement) {
  PtxInstruction in = ptx_instruction(statement);
  // The kernel's own wait may come after loads that only its exporter's order of launches made
  // safe.
  if (w->waits && ptx_token_is(in.opcode, "griddepcontrol"))
    return;
  PtxRewriter *rewriter = w->rewrites ? ptx_rewriter_for(&in, w->architecture) : NULL;
  if (rewriter) {
    bool rewritten = ptx_rewrite(&w->out, w->module->body, &in, rewriter);
    assert(rewritten); // Otherwise it is an obstacle.
    (void)rewritten;
  } else if (!w->waits || !write_coherent_load(w, statement, &in)) {
    write_line(w, statement, ";\n");
  }
}

// Dependents are released right after the wait, unless the kernel has its own place for that.
static void write_waits(Writer *w, unsigned marks) {
  if (marks & PTX_MARK_WAIT)
    text_add(&w->out, "\tgriddepcontrol.wait; // From sm_90\n");
  if ((marks & PTX_MARK_LAUNCH) || ((marks & PTX_MARK_WAIT) && !(w->marks & PTX_MARK_LAUNCH)))
    text_add(&w->out, "\tgriddepcontrol.launch_dependents; // From sm_90\n");
}

static void start_function(Writer *w, const PtxStatement *head) {
  const PtxFunction *function = &w->module->body->functions.items[head->function - 1];
  w->marks = w->waits == PTX_WAITS_AT_MARKS && function->is_entry ? function->marks : 0;
  w->wait_is_due = w->waits && function->is_entry && !(w->marks & PTX_MARK_WAIT);
  write_head(w, head->span);
}

static void write_statement(Writer *w, const PtxStatement *statement) {
  const PtxToken *first = statement->span.first;
  bool opens_body = statement->kind == PTX_OPEN && statement[-1].kind == PTX_HEAD;
  if (w->wait_is_due && statement->kind != PTX_DECLARATION && !opens_body) {
    write_waits(w, PTX_MARK_WAIT);
    w->wait_is_due = false;
  }
  switch (statement->kind) {
  case PTX_HEAD:
    start_function(w, statement);
    break;
  case PTX_OPEN:
  case PTX_CLOSE:
    text_format(&w->out, "%c\n", *first->at);
    break;
  case PTX_LABEL:
    if (!ptx_token_in(first, DEBUG_LABELS) || table_find(&w->used_labels, ptx_token_bytes(first)))
      write_line(w, statement, ":\n");
    break;
  case PTX_MARK:
    write_waits(w, first->marks & w->marks);
    break;
  case PTX_INSTRUCTION:
    write_instruction(w, statement);
    break;
  case PTX_DECLARATION:
  case PTX_DIRECTIVE:
    if (statement->kind == PTX_DIRECTIVE || !write_file_name(w, statement->span))
      write_line(w, statement, ";\n");
    break;
  }
}

static void find_used_labels(Writer *w, const PtxStatement *statement) {
  if (statement->kind == PTX_LABEL)
    return;
  for (const PtxToken *at = statement->span.first; at < statement->span.end; at++)
    if (*at->at == '$' && ptx_token_in(at, DEBUG_LABELS))
      *table_slot(&w->used_labels, ptx_token_bytes(at)) = w;
}

Bytes ptx_write(Arena *arena, const PtxModule *module, int architecture, PtxWaits waits) {
  const PtxBody *body = module->body;
  Arena scratch = {0};
  Writer w = {{.arena = &scratch},
              module,
              architecture,
              waits,
              .rewrites = ptx_next_variant(module, architecture) != 0,
              .used_labels.arena = &scratch};
  for (size_t i = 0; i < body->statements.count; i++)
    find_used_labels(&w, &body->statements.items[i]);
  write_header(&w);
  for (size_t i = 0; i < body->statements.count; i++)
    write_statement(&w, &body->statements.items[i]);
  Bytes text = {arena_copy(arena, w.out.data, w.out.size), w.out.size};
  arena_release(&scratch);
  return text;
}
