// Tokens to statements, symbols and entries. It checks the structure that the other stages rely on,
// and leaves the rest, such as operand types, to ptxas.
#include "compiler/ptx/access.h"
#include "compiler/ptx/needs.h"
#include "compiler/ptx/scope.h"

#include <string.h>

#define MAX_DEPTH 64
#define MAX_MODIFIERS 32
#define MAX_PARAM_BYTES 32764 // CUDA's limit for all of a kernel's parameters.
#define MAX_VARIABLE_BYTES ((uint64_t)1 << 40)

typedef struct {
  Arena *arena;
  Diag *diag;
  PtxModule *module;
  PtxBody *body;
  PtxScopes scopes;
  PtxToken *at;
  uint32_t function; // As in PtxStatement.
} Parser;

// What comes before the names of a declaration.
typedef struct {
  PtxSpace space;
  const PtxToken *type;
  uint32_t lanes;
  bool is_pointer;
} Specifiers;

static Loc token_loc(const Parser *p, const PtxToken *token) {
  return (Loc){&p->module->source, token->at};
}

static bool fail_expected(Parser *p, const char *what) {
  if (p->at->kind == PTX_END)
    return diag_error(p->diag, token_loc(p, p->at), "expected %s, but the PTX ends here", what);
  return diag_error(p->diag, token_loc(p, p->at), "expected %s in the PTX, but found '%.*s'", what,
                    PTX_TOKEN_TEXT(p->at));
}

static bool accept(Parser *p, const char *text) {
  bool found = ptx_token_is(p->at, text);
  p->at += found;
  return found;
}

static bool accept_kind(Parser *p, PtxTokenKind kind) {
  bool found = p->at->kind == kind;
  p->at += found;
  return found;
}

static bool expect(Parser *p, const char *text) {
  return accept(p, text) || fail_expected(p, arena_format(p->arena, "'%s'", text));
}

static bool expect_name(Parser *p) {
  return accept_kind(p, PTX_WORD) || fail_expected(p, "a name");
}

static bool expect_integer(Parser *p, uint64_t *value) {
  if (!ptx_token_integer(p->at, value))
    return fail_expected(p, "an integer");
  p->at++;
  return true;
}

static bool skip_integers(Parser *p, int count) {
  uint64_t ignored;
  while (count--)
    if (!expect_integer(p, &ignored))
      return false;
  return true;
}

static void statement_add(Parser *p, PtxStatementKind kind, const PtxToken *first) {
  PUSH(p->arena, &p->body->statements, (PtxStatement){{first, p->at}, kind, p->function});
}

static bool statement_end(Parser *p, PtxStatementKind kind, const PtxToken *first) {
  statement_add(p, kind, first);
  return expect(p, ";");
}

// Moves past balanced tokens to the first of `stops` outside brackets, resolving the names.
static bool scan_to(Parser *p, const char *stops) {
  static const char opening[] = "([{", closing[] = ")]}";
  char due[MAX_DEPTH];
  for (size_t depth = 0;; p->at++) {
    if (p->at->kind == PTX_WORD)
      p->at->symbol = ptx_resolve(&p->scopes, p->at);
    if (p->at->kind != PTX_PUNCTUATION && p->at->kind != PTX_END)
      continue;
    const char *c = p->at->kind == PTX_END ? ";" : p->at->at;
    const char *opened = strchr(opening, *c);
    if (!depth && p->at->kind != PTX_END && strchr(stops, *c))
      return true;
    if (opened && depth == MAX_DEPTH)
      return diag_error(p->diag, token_loc(p, p->at), "brackets may nest %d deep at most",
                        MAX_DEPTH);
    if (opened)
      due[depth++] = closing[opened - opening];
    else if (depth && *c == due[depth - 1])
      depth--;
    else if (*c == ';' || *c == '@' || strchr(closing, *c))
      return fail_expected(p, arena_format(p->arena, "'%c'", depth ? due[depth - 1] : *stops));
  }
}

// Takes up to `most` digits from the front of `text`; -1 where there are none.
static int take_digits(Bytes *text, int most) {
  int value = -1;
  for (; most-- && text->size && *text->data >= '0' && *text->data <= '9'; text->size--)
    value = (value < 0 ? 0 : value * 10) + *text->data++ - '0';
  return value;
}

// .version 9.0
static bool parse_version(Parser *p) {
  if (!expect(p, ".version"))
    return false;
  Bytes text = ptx_token_bytes(p->at);
  int major = take_digits(&text, 2);
  if (major < 1 || text.size != 2 || text.data[0] != '.' || text.data[1] < '0' ||
      text.data[1] > '9')
    return fail_expected(p, "a version such as 8.5");
  p->module->version = major * 10 + text.data[1] - '0';
  p->at++;
  return true;
}

// .target sm_90a, debug
static bool parse_target(Parser *p) {
  if (!expect(p, ".target"))
    return false;
  do {
    if (ptx_token_in(p->at, "sm_*|compute_*")) {
      size_t prefix = *p->at->at == 's' ? strlen("sm_") : strlen("compute_");
      Bytes text = {p->at->at + prefix, p->at->size - prefix};
      p->module->architecture = take_digits(&text, 3);
      if (text.size == 1 && (*text.data == 'a' || *text.data == 'f'))
        p->module->suffix = *text.data;
      else if (text.size)
        p->module->architecture = 0;
    } else if (ptx_token_is(p->at, "texmode_independent")) {
      p->body->texture_mode = p->at;
    } else if (!ptx_token_in(p->at, "debug|texmode_unified")) {
      return fail_expected(p, "a target such as sm_80");
    }
    p->at++;
  } while (accept(p, ","));
  return p->module->architecture >= 10 ||
         diag_error(p->diag, token_loc(p, p->at - 1), "expected a target such as sm_80 in the PTX");
}

// header: version target [.address_size 64]
static bool parse_header(Parser *p) {
  if (!parse_version(p) || !parse_target(p))
    return false;
  if (accept(p, ".address_size") && !accept(p, "64"))
    return diag_error(p->diag, token_loc(p, p->at),
                      "only 64-bit addresses are supported; compile the kernel with -m64");
  return true;
}

// .file 1 "path" [, time, size]
static bool skip_file(Parser *p) {
  if (!skip_integers(p, 1))
    return false;
  if (!accept_kind(p, PTX_STRING))
    return fail_expected(p, "a file name");
  accept_kind(p, PTX_STRING); // The first was its folder.
  while (accept(p, ","))
    if (!skip_integers(p, 1))
      return false;
  return true;
}

// .loc 1 20 4 [, function_name label [+ 8], inlined_at 1 9 2]
static bool skip_location(Parser *p) {
  if (!skip_integers(p, 3))
    return false;
  if (!accept(p, ","))
    return true;
  return expect(p, "function_name") && (accept_kind(p, PTX_DOTTED) || expect_name(p)) &&
         (!accept(p, "+") || skip_integers(p, 1)) && expect(p, ",") && expect(p, "inlined_at") &&
         skip_integers(p, 3);
}

// .section .debug_info { ... }
static bool skip_section(Parser *p) {
  if (!ptx_token_in(p->at, ".debug_*|.nv_debug*"))
    return fail_expected(p, "a debug section");
  p->at++;
  return expect(p, "{") && scan_to(p, "}") && expect(p, "}");
}

// .visible .global .align 8 .v2 .b32, or .param .u64 .ptr .global .align 1
static bool parse_specifiers(Parser *p, Specifiers *specifiers) {
  *specifiers = (Specifiers){.lanes = 1};
  while (p->at->kind == PTX_DOTTED) {
    const PtxToken *token = p->at++;
    if (ptx_token_is(token, ".align") && !skip_integers(p, 1))
      return false;
    if (ptx_token_is(token, ".attribute") && !(expect(p, "(") && scan_to(p, ")") && expect(p, ")")))
      return false;
    if (!specifiers->space)
      specifiers->space = ptx_token_space(token);
    if (ptx_type_bytes(token) || ptx_token_is(token, ".pred"))
      specifiers->type = token;
    if (ptx_token_in(token, ".v2|.v4|.v8"))
      specifiers->lanes = (uint32_t)(token->at[2] - '0');
    specifiers->is_pointer |= ptx_token_is(token, ".ptr");
  }
  if (specifiers->space && specifiers->type)
    return true;
  fail_expected(p, "a state space and a type, such as .reg .b32,");
  return false;
}

// [4][8], or [] for a size that is set elsewhere
static bool parse_dimensions(Parser *p, PtxSymbol *symbol) {
  while (accept(p, "[")) {
    uint64_t count = 0;
    if (!ptx_token_is(p->at, "]") && !expect_integer(p, &count))
      return false;
    if (count && symbol->size_bytes > MAX_VARIABLE_BYTES / count)
      return diag_error(p->diag, token_loc(p, symbol->name), "'%.*s' is larger than any GPU",
                        PTX_TOKEN_TEXT(symbol->name));
    symbol->size_bytes *= count;
    if (!expect(p, "]"))
      return false;
  }
  return true;
}

// declarator: name<count> | name dimensions [= initializer]
static bool parse_declarator(Parser *p, const Specifiers *specifiers) {
  PtxToken *name = p->at;
  uint32_t bytes = ptx_type_bytes(specifiers->type);
  PtxSymbol symbol = {name, specifiers->space, bytes,
                      .size_bytes = (uint64_t)bytes * specifiers->lanes};
  if (!expect_name(p))
    return false;
  if (accept(p, "<")) {
    uint64_t count = 0;
    if (!expect_integer(p, &count))
      return false;
    ptx_declare_range(&p->scopes, symbol, count);
    return expect(p, ">");
  }
  if (!parse_dimensions(p, &symbol))
    return false;
  if (accept(p, "=")) {
    symbol.initializer.first = p->at;
    if (!scan_to(p, ";,"))
      return false;
    symbol.initializer.end = p->at;
  }
  name->symbol = ptx_declare(&p->scopes, symbol);
  return true;
}

// declaration: specifiers declarator, ... ;
static bool parse_declaration(Parser *p) {
  const PtxToken *first = p->at;
  Specifiers specifiers;
  if (!parse_specifiers(p, &specifiers))
    return false;
  do {
    if (!parse_declarator(p, &specifiers))
      return false;
  } while (accept(p, ","));
  return statement_end(p, PTX_DECLARATION, first);
}

// instruction: [@[!]predicate] opcode.modifier... [operand, ...] ;
static bool parse_instruction(Parser *p) {
  const PtxToken *first = p->at;
  if (accept(p, "@")) {
    accept(p, "!");
    if (!expect_name(p))
      return false;
  }
  if (!accept_kind(p, PTX_WORD))
    return fail_expected(p, "an instruction");
  for (int count = 0; p->at->kind == PTX_DOTTED; p->at++)
    if (++count > MAX_MODIFIERS)
      return fail_expected(p, "an operand");
  for (int count = 0; !ptx_token_is(p->at, ";"); count++) {
    if (count == PTX_MAX_OPERANDS || (count && !accept(p, ",")))
      return fail_expected(p, "';'");
    if (ptx_token_in(p->at, ",|;"))
      return fail_expected(p, "an operand");
    if (!scan_to(p, ";,"))
      return false;
  }
  return statement_end(p, PTX_INSTRUCTION, first);
}

// What may stand both inside a function and outside: debug information, a directive up to its ';',
// or a declaration.
static bool parse_dotted(Parser *p) {
  const PtxToken *first = p->at;
  if (accept(p, ".loc"))
    return skip_location(p);
  if (accept(p, ".file"))
    return skip_file(p);
  if (accept(p, ".section"))
    return skip_section(p);
  if (ptx_token_in(first, ".pragma|.alias|.branchtargets|.calltargets|.callprototype"))
    return scan_to(p, ";") && statement_end(p, PTX_DIRECTIVE, first);
  return parse_declaration(p);
}

// statement: { | } | label: | dotted | instruction
static bool parse_statement(Parser *p) {
  const PtxToken *first = p->at;
  if (first->marks) {
    statement_add(p, PTX_MARK, first);
    p->body->functions.items[p->function - 1].marks |= first->marks;
  }
  if (accept(p, "{")) {
    ptx_scope_open(&p->scopes);
    statement_add(p, PTX_OPEN, first);
    return p->scopes.depth <= MAX_DEPTH ||
           diag_error(p->diag, token_loc(p, first), "blocks may nest %d deep at most", MAX_DEPTH);
  }
  if (accept(p, "}")) {
    ptx_scope_close(&p->scopes);
    statement_add(p, PTX_CLOSE, first);
    return true;
  }
  if (first->kind == PTX_WORD && ptx_token_is(first + 1, ":")) {
    p->at++;
    statement_add(p, PTX_LABEL, first);
    return expect(p, ":");
  }
  if (first->kind == PTX_END)
    return fail_expected(p, "'}'");
  return first->kind == PTX_DOTTED ? parse_dotted(p) : accept(p, ";") || parse_instruction(p);
}

static bool entry_add_param(Parser *p, PtxEntry *entry, const Specifiers *specifiers,
                            const PtxSymbol *symbol) {
  if (symbol->size_bytes > MAX_PARAM_BYTES || entry->params.count == MAX_PARAM_BYTES)
    return diag_error(p->diag, token_loc(p, symbol->name),
                      "a kernel's parameters may take %d bytes at most", MAX_PARAM_BYTES);
  PtxParam param = {.name = arena_copy(p->arena, symbol->name->at, symbol->name->size),
                    .kind = PTX_BITS,
                    .size_bytes = (uint32_t)symbol->size_bytes,
                    .is_pointer = specifiers->is_pointer};
  if (ptx_token_is(symbol->name + 1, "[") || specifiers->lanes > 1)
    param.kind = PTX_ARRAY;
  else if (ptx_token_in(specifiers->type, ".f*|.bf*"))
    param.kind = PTX_FLOAT;
  else if (ptx_token_in(specifiers->type, ".u*|.s*"))
    param.kind = PTX_INTEGER;
  PUSH(p->arena, &entry->params, param);
  return true;
}

// params: [( [specifiers name dimensions, ...] )]. `entry` is NULL for a .func.
static bool parse_params(Parser *p, PtxSymbolIds *ids, PtxEntry *entry) {
  if (!accept(p, "(") || accept(p, ")"))
    return true;
  do {
    Specifiers specifiers;
    if (!parse_specifiers(p, &specifiers))
      return false;
    const PtxToken *name = p->at;
    if (!parse_declarator(p, &specifiers))
      return false;
    if (!name->symbol)
      return diag_error(p->diag, token_loc(p, name), "a parameter cannot be a range of names");
    PUSH(p->arena, ids, name->symbol);
    if (entry && !entry_add_param(p, entry, &specifiers, &p->body->symbols.items[name->symbol]))
      return false;
  } while (accept(p, ","));
  return expect(p, ")");
}

// tuning: .reqntid 128, 1, 1 | .noreturn | .pragma "text";
static bool parse_tuning(Parser *p, PtxEntry *entry) {
  const PtxToken *directive = p->at++;
  if (ptx_token_is(directive, ".pragma"))
    return scan_to(p, ";") && expect(p, ";");
  uint64_t product = 1;
  uint32_t block[3] = {1, 1, 1};
  size_t axis = 0;
  for (bool more = p->at->kind == PTX_NUMBER; more; more = accept(p, ",")) {
    uint64_t factor = 0;
    if (!expect_integer(p, &factor))
      return false;
    if (factor > UINT32_MAX || (product *= factor) > UINT32_MAX)
      return diag_error(p->diag, token_loc(p, directive), "'%.*s' asks for more than any GPU has",
                        PTX_TOKEN_TEXT(directive));
    if (axis < COUNT(block))
      block[axis++] = (uint32_t)factor;
  }
  if (ptx_token_is(directive, ".reqntid")) {
    entry->required_threads = (uint32_t)product;
    memcpy(entry->required_block, block, sizeof block);
  }
  if (ptx_token_is(directive, ".maxntid"))
    entry->max_threads = (uint32_t)product;
  if (ptx_token_in(directive, ".explicitcluster|.blocksareclusters") ||
      (ptx_token_is(directive, ".reqnctapercluster") && product > 1))
    entry->special_launch = arena_copy(p->arena, directive->at, directive->size);
  return true;
}

// A function's name belongs to the module, though its results are declared before it.
static const PtxToken *function_name(const PtxToken *at) {
  for (int depth = 0; at->kind != PTX_END && (depth || at->kind != PTX_WORD); at++)
    depth += ptx_token_is(at, "(") - ptx_token_is(at, ")");
  return at;
}

static bool parse_function_body(Parser *p, const PtxToken *first, uint32_t symbol,
                                PtxFunction function, const PtxEntry *entry) {
  if (p->body->symbols.items[symbol].definition)
    return diag_error(p->diag, entry->loc, "'%.*s' is defined twice",
                      PTX_TOKEN_TEXT(function.name));
  if (!ptx_token_is(p->at, "{"))
    return fail_expected(p, "'{'");
  function.entry = p->module->entries.count;
  if (function.is_entry)
    PUSH(p->arena, &p->module->entries, *entry);
  PUSH(p->arena, &p->body->functions, function);
  p->function = (uint32_t)p->body->functions.count;
  p->body->symbols.items[symbol].definition = p->function;
  statement_add(p, PTX_HEAD, first);
  p->at->marks = 0;
  do {
    if (!parse_statement(p))
      return false;
  } while (p->scopes.depth > 1);
  p->function = 0;
  return true;
}

// function: linkage (.entry | .func [.attribute(...)] params) name params tuning... (; | { ... })
static bool parse_function(Parser *p, const PtxToken *first) {
  PtxFunction function = {.is_entry = ptx_token_is(p->at++, ".entry")};
  if (accept(p, ".attribute") && !(expect(p, "(") && scan_to(p, ")") && expect(p, ")")))
    return false;
  function.name = function_name(p->at);
  uint32_t symbol = ptx_declare(&p->scopes, (PtxSymbol){function.name, .is_function = true});
  PtxEntry entry = {.name = arena_copy(p->arena, function.name->at, function.name->size),
                    .loc = token_loc(p, function.name)};
  ptx_scope_open(&p->scopes);
  if ((!function.is_entry && !parse_params(p, &function.results, NULL)) || !expect_name(p) ||
      !parse_params(p, &function.params, function.is_entry ? &entry : NULL))
    return false;
  while (p->at->kind == PTX_DOTTED)
    if (!parse_tuning(p, &entry))
      return false;
  bool ok = ptx_token_is(p->at, ";") ? statement_end(p, PTX_DIRECTIVE, first)
                                     : parse_function_body(p, first, symbol, function, &entry);
  ptx_scope_close(&p->scopes);
  return ok;
}

// module: header (function | dotted)...
static bool parse_module(Parser *p) {
  if (!parse_header(p))
    return false;
  while (p->at->kind != PTX_END) {
    PtxToken *first = p->at;
    if (accept(p, ";"))
      continue;
    if (first->kind != PTX_DOTTED)
      return fail_expected(p, "a kernel, a function or a variable");
    while (ptx_token_in(p->at, ".visible|.extern|.weak"))
      p->at++;
    bool is_function = ptx_token_in(p->at, ".entry|.func");
    if (!is_function)
      p->at = first;
    if (!(is_function ? parse_function(p, first) : parse_dotted(p)))
      return false;
  }
  return true;
}

// The arena keeps what a growing list leaves behind, and this list is the longest.
static void reserve_statements(Parser *p) {
  size_t most = 0;
  for (const PtxToken *at = p->at; at->kind != PTX_END; at++)
    most += ptx_token_in(at, ";|:|{|}|.entry|.func") + (at->marks != 0);
  p->body->statements.items = NEW_ARRAY(p->arena, PtxStatement, most);
  p->body->statements.capacity = most;
}

bool ptx_parse(Arena *arena, const Source *source, PtxModule *module, Diag *diag) {
  PtxBody *body = NEW(arena, PtxBody);
  *module = (PtxModule){.source = *source, .body = body};
  Parser parser = {arena,
                   diag,
                   module,
                   body,
                   ptx_scopes(arena, body),
                   .at = ptx_lex(arena, &module->source, diag)};
  if (!parser.at)
    return false;
  reserve_statements(&parser);
  if (!parse_module(&parser))
    return false;
  body->entries.arena = arena;
  for (size_t i = 0; i < module->entries.count; i++)
    table_put(&body->entries, module->entries.items[i].name, &module->entries.items[i]);
  ptx_find_accesses(module);
  ptx_find_needs(arena, module);
  return true;
}

const PtxEntry *ptx_entry(const PtxModule *module, const char *name) {
  return table_get(&module->body->entries, name);
}
