#include "compiler/frontend/wrapper/identity.h"

#include "compiler/support/table.h"

void identity_add(Identity *identity, const void *data, size_t size) {
  aotp_hash_add(&identity->first, data, size);
  aotp_hash_add(&identity->second, data, size);
}

static void token_add(aotp_hash *hash, const Token *token) {
  aotp_hash_add(hash, token->at, token->size);
  aotp_hash_add(hash, " ", 1);
}

// ("static" | "constexpr" | "const")* "int64_t" int_array_N "[": the name, or NULL.
static const Token *array_declared(const Token *token) {
  if (!token_in(token - 1, ";", "{", "}"))
    return NULL;
  while (token_in(token, "static", "constexpr", "const"))
    token++;
  bool declares = token_is(token, "int64_t") && token[1].kind == TOKEN_WORD &&
                  starts_with(token[1].at, "int_array_") && token_is(token + 2, "[");
  return declares ? token + 1 : NULL;
}

// Gives the ";" that ends the declaration.
static const Token *array_note(Table *arrays, const Token *name, const Token *end) {
  aotp_hash items = {0};
  const Token *token = name + 1;
  for (; token < end && !token_is(token, ";"); token++)
    token_add(&items, token);
  const uint64_t value = aotp_hash_value(&items);
  *table_slot(arrays, (Bytes){name->at, name->size}) =
      arena_copy(arrays->arena, &value, sizeof value);
  return token;
}

void identity_add_graph(Identity *identity, const Function *graph) {
  for (const Token *token = graph->open; token < graph->close; token++)
    token_add(&identity->first, token);

  Arena scratch = {0};
  Table arrays = {.arena = &scratch};
  for (const Token *token = graph->open; token < graph->close; token++) {
    const Token *name = array_declared(token);
    const uint64_t *items = table_find(&arrays, (Bytes){token->at, token->size});
    if (name)
      token = array_note(&arrays, name, graph->close);
    else if (items)
      aotp_hash_add(&identity->second, items, sizeof *items);
    else
      token_add(&identity->second, token);
  }
  arena_release(&scratch);
}
