#include "compiler/ptx/links.h"

#include "compiler/ptx/body.h"

#define OF_THE_DRIVER "vprintf|vfprintf|malloc|free|__assertfail|__profile|cudaGraph*|cnp*|__cuda_*"
#define REMEDY "PTX files are not linked, so compile the sources as one, without nvcc's -rdc or -dc"

static bool *find_aliases(Arena *arena, const PtxBody *body) {
  bool *aliased = NEW_ARRAY(arena, bool, body->symbols.count);
  for (size_t i = 0; i < body->statements.count; i++) {
    const PtxStatement *statement = &body->statements.items[i];
    if (statement->kind == PTX_DIRECTIVE && ptx_token_is(statement->span.first, ".alias"))
      aliased[statement->span.first[1].symbol] = true;
  }
  return aliased;
}

static const PtxToken *find_undefined_function(const PtxBody *body, const bool *aliased) {
  for (size_t i = 0; i < body->statements.count; i++) {
    const PtxStatement *statement = &body->statements.items[i];
    if (statement->kind != PTX_INSTRUCTION && statement->kind != PTX_DECLARATION)
      continue;
    for (const PtxToken *at = statement->span.first; at < statement->span.end; at++) {
      const PtxSymbol *symbol = &body->symbols.items[at->symbol];
      if (symbol->is_function && !symbol->definition && !aliased[at->symbol] &&
          !ptx_token_in(at, OF_THE_DRIVER))
        return at;
    }
  }
  return NULL;
}

bool ptx_check_functions(const PtxModule *module, Diag *diag) {
  Arena scratch = {0};
  const PtxToken *use = find_undefined_function(module->body, find_aliases(&scratch, module->body));
  arena_release(&scratch);
  return !use || diag_error(diag, (Loc){&module->source, use->at},
                            "the function '%.*s' is not defined in this file; " REMEDY,
                            PTX_TOKEN_TEXT(use));
}

// Adds the variables in global or constant memory that are declared with one of `linkages`.
static void note_variables(const PtxModule *module, const char *linkages, Table *places) {
  const PtxBody *body = module->body;
  for (size_t i = 0; i < body->statements.count; i++) {
    const PtxSpan span = body->statements.items[i].span;
    if (body->statements.items[i].kind != PTX_DECLARATION || !ptx_token_in(span.first, linkages))
      continue;
    for (const PtxToken *at = span.first; at < span.end; at++) {
      const PtxSymbol *symbol = &body->symbols.items[at->symbol];
      if (symbol->name == at && symbol->space >= PTX_CONSTANT)
        *table_slot(places, ptx_token_bytes(at)) = (void *)module;
    }
  }
}

static bool check_uses(const PtxModule *module, const Table *defined, Diag *diag) {
  const PtxBody *body = module->body;
  Table external = {.arena = defined->arena};
  note_variables(module, ".extern", &external);
  for (size_t i = 0; external.count && i < body->statements.count; i++) {
    const PtxSpan span = body->statements.items[i].span;
    for (const PtxToken *at = span.first; at < span.end; at++) {
      const PtxSymbol *symbol = &body->symbols.items[at->symbol];
      if (symbol->name == at || symbol->space < PTX_CONSTANT ||
          !table_find(&external, ptx_token_bytes(at)))
        continue;
      const PtxModule *owner = table_find(defined, ptx_token_bytes(at));
      if (owner && owner != module)
        return diag_error(diag, (Loc){&module->source, at->at},
                          "the variable '%.*s' is defined in '%s'; " REMEDY, PTX_TOKEN_TEXT(at),
                          owner->source.name);
    }
  }
  return true;
}

bool ptx_check_variables(const PtxModule *const *modules, size_t count, Diag *diag) {
  Arena scratch = {0};
  Table defined = {.arena = &scratch};
  for (size_t i = 0; i < count; i++)
    note_variables(modules[i], ".visible|.weak|.common", &defined);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++)
    ok = check_uses(modules[i], &defined, diag);
  arena_release(&scratch);
  return ok;
}
