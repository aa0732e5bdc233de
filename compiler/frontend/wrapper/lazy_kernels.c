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

// integer = "-"? digit+
static bool integer_read(Interpreter *in, const char **at, Value *value) {
  char *end;
  int64_t integer = strtoll(*at, &end, 10);
  bool ok = end > *at && integer >= INT32_MIN && integer <= INT32_MAX;
  *value = value_scalar(sym_int(in->syms, integer));
  *at = end;
  return ok;
}

// value = string | integer | "{" (integer ("," integer)*)? "}"
static bool value_read(Interpreter *in, const char *text, Value *value) {
  size_t size = strlen(text);
  if (size >= 2 && text[0] == '"' && text[size - 1] == '"') {
    const Token string = {.at = text, .size = (uint32_t)size};
    *value = (Value){.kind = VALUE_STRING, .text = token_string(in->arena, &string)};
    return true;
  }
  if (*text != '{')
    return integer_read(in, &text, value) && !*text;
  LIST(Value) items = {0};
  for (text++; *text != '}'; text += *text == ',') {
    Value item;
    if (!integer_read(in, &text, &item))
      return false;
    PUSH(in->arena, &items, item);
  }
  *value = (Value){.kind = VALUE_ARRAY, .items = items.items, .count = items.count};
  return !text[1];
}

bool lazy_kernel_field(Interpreter *in, const Expr *member, Value *value) {
  const char *object = member->operands[0]->name;
  const char *macro = macro_name(in->arena, object, member->name);
  const char *text = wrapper_macro(in->wrapper, macro);
  if (!text || !initializer_has(table_get(&in->wrapper->objects, object), macro))
    return fail(in, member->at,
                "the wrapper does not define %s, so it would compile this kernel on first use; "
                "export with triton.autotune_at_compile_time left on",
                macro);
  return value_read(in, text, value) ||
         wrapper_unknown(in->wrapper, member->at, "unsupported value '%.64s' of %s", text, macro);
}
