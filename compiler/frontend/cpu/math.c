// Calls of the functions in runtime/kernels/cpu_math.cu, which take and give doubles, and their
// PTX.
#include "compiler/frontend/cpu/translator.h"

#include "compiler/support/embedded.h"

#include <string.h>

#define PREFIX "cpu_math_"
#define VISIBLE "\n.visible "

static const char *math_text(void) {
  return embedded_find("kernels/cpu_math.ptx").data;
}

static bool math_has(Translator *t, const char *name, size_t count) {
  const char *parameter = arena_format(t->arena, " " PREFIX "%s_param_", name);
  return count > 0 && strstr(math_text(), arena_format(t->arena, "%s%zu\n", parameter, count - 1));
}

bool math_call(Translator *t, const char *name, const Val *args, size_t count, Val *result) {
  if (!math_has(t, name, count))
    return false;
  Type wide = type_number(AOTP_FLOAT64), type = args[0].type;
  Text declared = {.arena = t->arena}, listed = {.arena = t->arena};
  for (size_t i = 0; i < count; i++) {
    text_format(&declared, "    .param .b64 arg%zu;\n    st.param.b64 [arg%zu], %s;\n", i, i,
                val_convert(t, args[i], wide).reg);
    text_format(&listed, "%sarg%zu", i ? ", " : "", i);
    type = type_common(type, args[i].type);
  }
  *result = val_new(t, wide);
  text_format(&t->code,
              "  {\n%s    .param .b64 result;\n    call (result), " PREFIX "%s, (%s);\n"
              "    ld.param.b64 %s, [result];\n  }\n",
              declared.data, name, listed.data, result->reg);
  PUSH(t->arena, &t->math, arena_format(t->arena, PREFIX "%s", name));
  wide.vector = type.vector;
  *result = val_convert(t, *result, dtype_is_float(type.dtype) ? type : wide);
  return true;
}

// A function, a prototype or a table of the module.
typedef struct {
  const char *text, *name;
  bool needed;
} Item;

typedef LIST(Item) Items;

// nvcc starts each at the start of a line with a directive, and indents all directives inside it.
static Items items_read(Arena *arena, const char *text) {
  Items items = {0};
  for (const char *end; text; text = end) {
    end = strstr(text + 1, "\n.");
    Item item = {.text = arena_copy(arena, text, end ? (size_t)(end - text) : strlen(text))};
    const char *line_end = item.text + 1 + strcspn(item.text + 1, "[\n");
    const char *name = line_end -= line_end[-1] == '(';
    while (name > item.text && name[-1] != ' ')
      name--;
    item.name = arena_copy(arena, name, (size_t)(line_end - name));
    PUSH(arena, &items, item);
  }
  return items;
}

static void item_need(const Items *items, const char *name) {
  for (Item *item = items->items; item < items->items + items->count; item++) {
    if (item->needed || !equal(item->name, name))
      continue;
    item->needed = true;
    for (const Item *other = items->items; other < items->items + items->count; other++)
      if (!starts_with(other->name, PREFIX) && strstr(item->text, other->name))
        item_need(items, other->name);
  }
}

void math_write(const Translator *t, Text *module) {
  static const char last_heading[] = ".address_size 64\n";
  const char *head = strstr(math_text(), ".version");
  const char *body = strstr(head, last_heading) + strlen(last_heading);
  text_add_bytes(module, head, (size_t)(body - head));
  Items items = items_read(t->arena, strstr(body, "\n."));
  for (size_t i = 0; i < t->math.count; i++)
    item_need(&items, t->math.items[i]);
  for (const Item *item = items.items; item < items.items + items.count; item++)
    if (item->needed) // ptxas would keep a second copy of a function that stayed visible.
      text_format(module, "\n%s\n",
                  item->text + (starts_with(item->text, VISIBLE) ? strlen(VISIBLE) : 1));
}
