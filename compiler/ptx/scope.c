#include "compiler/ptx/scope.h"

struct PtxBinding {
  PtxBinding *shadowed;
  Table *table;
  Bytes name;
  int depth;
  uint32_t symbol; // For a range, the pattern of its members.
  uint64_t count;
  Table members; // From a member's number to its symbol.
};

PtxScopes ptx_scopes(Arena *arena, PtxBody *body) {
  PUSH(arena, &body->symbols, (PtxSymbol){0});
  return (PtxScopes){arena, body, .names.arena = arena, .ranges.arena = arena};
}

void ptx_scope_open(PtxScopes *scopes) {
  scopes->depth++;
}

void ptx_scope_close(PtxScopes *scopes) {
  for (; scopes->bindings.count; scopes->bindings.count--) {
    PtxBinding *binding = scopes->bindings.items[scopes->bindings.count - 1];
    if (binding->depth < scopes->depth)
      break;
    *table_slot(binding->table, binding->name) = binding->shadowed;
  }
  scopes->depth--;
}

static uint32_t symbol_add(PtxScopes *scopes, PtxSymbol symbol) {
  PUSH(scopes->arena, &scopes->body->symbols, symbol);
  return (uint32_t)scopes->body->symbols.count - 1;
}

static PtxBinding *bind(PtxScopes *scopes, Table *table, PtxSymbol symbol) {
  Bytes name = ptx_token_bytes(symbol.name);
  void **slot = table_slot(table, name);
  PtxBinding *binding = *slot;
  if (binding && binding->depth == scopes->depth) {
    PtxSymbol *known = &scopes->body->symbols.items[binding->symbol];
    symbol.definition = known->definition;
    *known = symbol;
    return binding;
  }
  binding = NEW(scopes->arena, PtxBinding);
  *binding = (PtxBinding){*slot,
                          table,
                          name,
                          scopes->depth,
                          symbol_add(scopes, symbol),
                          .members.arena = scopes->arena};
  PUSH(scopes->arena, &scopes->bindings, binding);
  *slot = binding;
  return binding;
}

uint32_t ptx_declare(PtxScopes *scopes, PtxSymbol symbol) {
  return bind(scopes, &scopes->names, symbol)->symbol;
}

void ptx_declare_range(PtxScopes *scopes, PtxSymbol symbol, uint64_t count) {
  bind(scopes, &scopes->ranges, symbol)->count = count;
}

static uint32_t range_member(PtxScopes *scopes, PtxBinding *range, Bytes digits) {
  while (digits.size > 1 && *digits.data == '0') // To ptxas, %r01 is %r1.
    digits = (Bytes){digits.data + 1, digits.size - 1};
  void **slot = table_slot(&range->members, digits);
  if (!*slot) {
    uint32_t symbol = symbol_add(scopes, scopes->body->symbols.items[range->symbol]);
    *slot = arena_copy(scopes->arena, &symbol, sizeof symbol);
  }
  return *(uint32_t *)*slot;
}

uint32_t ptx_resolve(PtxScopes *scopes, const PtxToken *name) {
  const PtxBinding *plain = table_find(&scopes->names, ptx_token_bytes(name));
  size_t stem = name->size;
  while (stem && name->at[stem - 1] >= '0' && name->at[stem - 1] <= '9')
    stem--;
  Bytes digits = {name->at + stem, name->size - stem};
  uint64_t number = 0;
  for (size_t i = 0; i < digits.size && number <= UINT32_MAX; i++)
    number = number * 10 + (uint64_t)(digits.data[i] - '0');

  PtxBinding *range = digits.size ? table_find(&scopes->ranges, (Bytes){name->at, stem}) : NULL;
  while (range && number >= range->count)
    range = range->shadowed;
  if (range && (!plain || range->depth > plain->depth))
    return range_member(scopes, range, digits);
  return plain ? plain->symbol : 0;
}
