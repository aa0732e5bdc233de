// With triton.autotune_at_compile_time off, a launcher takes its kernel's file, warps and block
// sizes from the fields of a struct, which macros at the top of the wrapper fill:
//   #define TRITON_POI_0_XBLOCKS {256}
//   static LazyKernelCompileResult triton_poi_0_result = {..., TRITON_POI_0_XBLOCKS, ...};
// The struct's definition is not in the package, but each macro is named after its field.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX "result"
#define MAX_FIELDS 64
#define MAX_DEPTH 3

bool is_lazy_kernel(const Interpreter *in, const Expr *expr) {
  return expr->kind == EXPR_NAME && ends_with(expr->name, "_" SUFFIX) &&
         table_get(&in->wrapper->objects, expr->name);
}

static const char *macro_name(Arena *arena, const char *object, const char *field) {
  char *name = arena_format(arena, "%.*s%s", (int)(strlen(object) - strlen(SUFFIX)), object, field);
  for (char *at = name; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  return name;
}

static bool initializer_has(const Token *open, const char *macro) {
  for (size_t i = 0; i < 2 * MAX_FIELDS && !token_is(open + i, "}"); i++)
    if (token_is(open + i, macro))
      return true;
  return false;
}

// integer = "-"? literal
static bool integer_read(Interpreter *in, const char **at, Value *value) {
  char *end;
  int64_t integer = strtoll(*at, &end, 0);
  bool ok = end > *at && integer >= INT32_MIN && integer <= INT32_MAX;
  *value = value_typed(sym_int(in->syms, integer), "int");
  *at = end;
  return ok;
}

// item = integer | "true" | "false" | "{" (item ("," item)*)? "}"
static bool item_read(Interpreter *in, const char **at, int depth, Value *value) {
  *at += strspn(*at, " ");
  if (starts_with(*at, "true") || starts_with(*at, "false")) {
    *value = value_scalar(sym_int(in->syms, **at == 't'));
    *at += strlen(**at == 't' ? "true" : "false");
    return true;
  }
  if (**at != '{' || depth == MAX_DEPTH)
    return integer_read(in, at, value);
  LIST(Value) items = {0};
  for (++*at; **at != '}'; *at += **at == ',') {
    Value item;
    if (!item_read(in, at, depth + 1, &item))
      return false;
    PUSH(in->arena, &items, item);
  }
  ++*at;
  *value = (Value){.kind = VALUE_ARRAY, .items = items.items, .count = items.count};
  return true;
}

// value = string | item
static bool value_read(Interpreter *in, const char *text, Value *value) {
  size_t size = strlen(text);
  if (size >= 2 && text[0] == '"' && text[size - 1] == '"') {
    const Token string = {.at = text, .size = (uint32_t)size};
    *value = (Value){.kind = VALUE_STRING, .text = token_string(in->arena, &string)};
    return true;
  }
  return item_read(in, &text, 0, value) && !*text;
}

// Each item of tensordesc_meta is a struct.
static bool metadata_name(Interpreter *in, Value *value) {
  static const char *const names[] = {"block_size", "elem_size", "elem_type", "swizzle",
                                      "fp4_padded"};
  Value *named = NEW_ARRAY(in->arena, Value, value->count);
  for (size_t i = 0; i < value->count; i++) {
    if (value->items[i].count != COUNT(names))
      return false;
    named[i] = (Value){VALUE_STRUCT, .variable = NEW_ARRAY(in->arena, Variable, COUNT(names)),
                       .count = COUNT(names)};
    for (size_t j = 0; j < COUNT(names); j++)
      named[i].variable[j] = (Variable){.name = names[j], .value = value->items[i].items[j]};
  }
  value->items = named;
  return true;
}

bool lazy_kernel_field(Interpreter *in, const Expr *member, Value *value) {
  const char *object = member->operands[0]->name;
  const char *macro = macro_name(in->arena, object, member->name);
  const Macro *defined = table_get(&in->wrapper->directives.macros, macro);
  if (defined && !defined->certain)
    return fail(in, member->at, "%s is defined more than once, or under an #if; keep one #define",
                macro);
  const char *text = defined ? defined->text : NULL;
  if (!text || !initializer_has(table_get(&in->wrapper->objects, object), macro))
    return fail(in, member->at,
                "the wrapper does not define %s, so it would compile this kernel on first use; "
                "export with triton.autotune_at_compile_time left on",
                macro);
  return (value_read(in, text, value) &&
          (!equal(member->name, "tensordesc_meta") || metadata_name(in, value))) ||
         wrapper_unknown(in->wrapper, member->at, "unsupported value '%.64s' of %s", text, macro);
}
