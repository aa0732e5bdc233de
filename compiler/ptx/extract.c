#include "compiler/ptx/extract.h"

#include "compiler/ptx/body.h"

typedef struct {
  const PtxBody *body;
  bool *kept;   // By a statement's `function`.
  Table places; // Each function's place in `kept`, by name.
} Extract;

static void function_keep(const Extract *e, bool *place) {
  if (!place || *place)
    return;
  *place = true;
  for (size_t i = 0; i < e->body->statements.count; i++) {
    const PtxStatement *statement = &e->body->statements.items[i];
    if (&e->kept[statement->function] == place)
      for (const PtxToken *token = statement->span.first; token < statement->span.end; token++)
        function_keep(e, table_find(&e->places, ptx_token_bytes(token)));
  }
}

// A prototype goes with its function.
static bool is_kept(const Extract *e, const PtxStatement *statement) {
  if (statement->function)
    return e->kept[statement->function];
  for (const PtxToken *token = statement->span.first; token < statement->span.end; token++) {
    const bool *place = table_find(&e->places, ptx_token_bytes(token));
    if (place)
      return *place;
  }
  return true;
}

Bytes ptx_extract(Arena *arena, const PtxModule *module, const char *entry) {
  const PtxBody *body = module->body;
  Extract e = {body, NEW_ARRAY(arena, bool, body->functions.count + 1), {.arena = arena}};
  for (size_t i = 0; i < body->functions.count; i++)
    *table_slot(&e.places, ptx_token_bytes(body->functions.items[i].name)) = &e.kept[i + 1];
  function_keep(&e, table_get(&e.places, entry));
  // A statement takes the comments before it, and the punctuation after it.
  Text text = {.arena = arena};
  const char *from = body->statements.items[0].span.first->at;
  text_format(&text, "%.*s", (int)(from - module->source.text.data), module->source.text.data);
  for (size_t i = 0; i < body->statements.count; i++) {
    const PtxStatement *statement = &body->statements.items[i];
    if (statement->kind == PTX_MARK)
      continue;
    const PtxToken *last = statement->span.end - !ptx_token_in(statement->span.end, ";|:");
    const char *to = last->at + last->size;
    if (is_kept(&e, statement))
      text_format(&text, "%.*s", (int)(to - from), from);
    from = to;
  }
  text_add(&text, "\n");
  return (Bytes){text.data, text.size};
}
