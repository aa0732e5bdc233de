#include "compiler/frontend/operators/operators.h"

#include "compiler/frontend/c/cpackage.h"
#include "compiler/frontend/manifest/reader.h"
#include "compiler/support/c_scan.h"
#include "compiler/support/text.h"

#include <string.h>

// ---- operators.json ----

static const char *formula_of(Arena *arena, json_t *json) {
  if (json_is_integer(json))
    return arena_format(arena, "%lld", json_integer_value(json));
  return json_is_string(json) ? arena_format(arena, "%s", json_string_value(json)) : NULL;
}

// A list of formulas becomes one formula in braces.
static bool sizes_read(Manifest *m, json_t *result, const char *key, const char **sizes) {
  json_t *list = json_object_get(result, key);
  Text text = {.arena = m->arena};
  for (size_t i = 0; i < json_array_size(list); i++) {
    const char *size = formula_of(m->arena, json_array_get(list, i));
    if (!size)
      return manifest_refuse(m, key, "must hold whole numbers, or formulas as strings");
    text_format(&text, "%s%s", i ? ", " : "", size);
  }
  *sizes = list ? arena_format(m->arena, "{%s}", text_string(&text)) : NULL;
  return true;
}

static bool result_read(Manifest *m, json_t *json, OperatorResult *result) {
  static const Field fields[] = {{"like", JSON_STRING, false},
                                 {"dtype", JSON_STRING, false},
                                 {"shape", JSON_ARRAY, false},
                                 {"strides", JSON_ARRAY, false},
                                 {0}};
  if (!manifest_check_object(m, json, fields) || !sizes_read(m, json, "shape", &result->shape) ||
      !sizes_read(m, json, "strides", &result->strides))
    return false;
  result->like = manifest_string(m, json, "like", NULL);
  result->dtype = manifest_string(m, json, "dtype", NULL);
  return result->like || (result->dtype && result->shape) ||
         manifest_refuse(m, "like", "is missing; give it, or both \"dtype\" and \"shape\"");
}

static bool operator_read(Manifest *m, json_t *json, size_t index, Operator *declared) {
  if (!schema_parse(m->arena, manifest_string(m, json, "schema", ""), declared, m->diag))
    return false;
  declared->scratch_bytes = manifest_string(m, json, "scratch_bytes", NULL);
  json_t *results = json_object_get(json, "results");
  for (size_t i = 0; i < json_array_size(results); i++) {
    OperatorResult result = {0};
    m->place = arena_format(m->arena, "operators[%zu].results[%zu].", index, i);
    if (!result_read(m, json_array_get(results, i), &result))
      return false;
    PUSH(m->arena, &declared->results, result);
  }
  return true;
}

static bool declarations_read(Manifest *m, json_t *root, Operators *operators) {
  static const Field top[] = {{"operators", JSON_ARRAY, true}, {0}};
  static const Field fields[] = {{"schema", JSON_STRING, true},
                                 {"results", JSON_ARRAY, true},
                                 {"scratch_bytes", JSON_STRING, false},
                                 {0}};
  if (!manifest_check_object(m, root, top) || !manifest_check_list(m, root, "operators", fields))
    return false;
  json_t *list = json_object_get(root, "operators");
  Table functions = {.arena = m->arena};
  for (size_t i = 0; i < json_array_size(list); i++) {
    Operator declared = {0};
    if (!operator_read(m, json_array_get(list, i), i, &declared))
      return false;
    if (table_get(&functions, declared.function))
      return diag_file_error(m->diag, OPERATORS_PATH, "two operators have the C function '%s'",
                             declared.function);
    table_put(&functions, declared.function, declared.function);
    PUSH(m->arena, &operators->declared, declared);
  }
  return true;
}

// ---- The code ----

static bool sources_name(const Package *package, const char *name) {
  for (size_t i = 0; i < package->members.count; i++) {
    const Member *member = &package->members.items[i];
    for (Bytes word = {member->source.text.data, 0};
         ends_with(member->path, ".c") && (word = c_next_token(word)).size > 0;)
      if (word.size == strlen(name) && starts_with(word.data, name))
        return true;
  }
  return false;
}

bool operators_read(Arena *arena, const Package *package, Operators *operators, Strings *notes,
                    Diag *diag) {
  const char *folder = package->path;
  const Member *declarations = package_find(arena, package, OPERATORS_PATH);
  if (!declarations)
    return diag_file_error(diag, folder,
                           "it has no " OPERATORS_PATH "; without --operators, the refusal of a "
                           "package shows one to start from");
  Manifest m = {arena, package, &declarations->source, diag, .place = ""};
  json_t *root = manifest_parse(&m);
  bool ok = root && declarations_read(&m, root, operators);
  json_decref(root);
  for (size_t i = 0; ok && i < operators->declared.count; i++) {
    const Operator *declared = &operators->declared.items[i];
    ok = sources_name(package, declared->function) ||
         diag_file_error(diag, folder, "no .c file defines the operator '%s'; write\n  %s",
                         declared->name, operator_prototype(arena, declared));
  }
  ok = ok && cpackage_import(arena, package, &operators->code, notes, diag);
  for (size_t i = 0; ok && i < operators->code.kernels.count; i++)
    operators->opaque |= operators->code.kernels.items[i].opaque;
  return ok;
}

// A shim is named for the operator alone, with no namespace or overload.
const Operator *operator_find(const Operators *operators, const char *name) {
  static const char shim[] = "aoti_torch_cuda_";
  const Operator *found = NULL;
  for (size_t i = 0; operators && name && i < operators->declared.count; i++) {
    const Operator *declared = &operators->declared.items[i];
    const char *bare = strrchr(declared->name, ':') + 1;
    size_t size = strcspn(bare, ".");
    if (equal(declared->name, name))
      return declared;
    if (!starts_with(name, shim) || strlen(name + strlen(shim)) != size ||
        strncmp(name + strlen(shim), bare, size) != 0)
      continue;
    if (found) // It could be either.
      return NULL;
    found = declared;
  }
  return found;
}

// Each source ends by including the prototypes, so a definition that differs does not compile.
static void sources_add(Arena *arena, const Operators *operators, Model *model) {
  Text header = {.arena = arena};
  text_add(&header, "// The functions that " OPERATORS_PATH
                    " declares.\n#include \"runtime/program.h\"\n\n");
  for (size_t i = 0; i < operators->declared.count; i++) {
    text_format(&header, "%s;\n", operator_prototype(arena, &operators->declared.items[i]));
    PUSH(arena, &model->operators, operators->declared.items[i].function);
  }
  PUSH(arena, &model->sources,
       (SourceFile){OPERATORS_HEADER, text_bytes(&header), .generated = true});
  for (size_t i = 0; i < operators->code.sources.count; i++) {
    SourceFile source = operators->code.sources.items[i];
    Text text = {.arena = arena};
    text_add_bytes(&text, source.text.data, source.text.size);
    if (ends_with(source.path, ".c"))
      text_format(&text, "\n#include \"models/%s/src/" OPERATORS_HEADER "\"\n", model->name);
    PUSH(arena, &model->sources,
         (SourceFile){arena_format(arena, "operators/%s", source.path), text_bytes(&text),
                      .bracketed = source.bracketed});
  }
  model->calls_driver |= operators->code.calls_driver;
}

bool operators_add(Arena *arena, const Operators *operators, Model *model, Diag *diag) {
  const Model *code = &operators->code;
  Table kernels = {.arena = arena}, modules = {.arena = arena};
  for (size_t i = 0; i < model->kernels.count; i++)
    table_put(&kernels, model->kernels.items[i].name, model);
  for (size_t i = 0; i < model->modules.count; i++)
    table_put(&modules, model->modules.items[i].name, model);
  for (size_t i = 0; i < code->kernels.count; i++) {
    Kernel kernel = code->kernels.items[i];
    if (table_get(&kernels, kernel.name) || starts_with(kernel.name, "builtin_"))
      return diag_file_error(diag, code->modules.items[kernel.module].ptx->source.name,
                             "the kernel name '%s' is taken in this model; rename it", kernel.name);
    kernel.module += model->modules.count;
    PUSH(arena, &model->kernels, kernel);
  }
  for (size_t i = 0; i < code->modules.count; i++) {
    Module module = code->modules.items[i];
    module.name = table_unique(&modules, arena_format(arena, "operator_%s", module.name));
    PUSH(arena, &model->modules, module);
  }
  sources_add(arena, operators, model);
  return true;
}
