#include "compiler/backend/project/tables.h"

#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/project/template.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <ctype.h>
#include <inttypes.h>

// Each function below adds its declarations to `tables`, and its part of the program to `fields`.
typedef struct {
  Arena *arena;
  const Model *model;
  Text tables, fields;
} Writer;

const char *sizes_initialiser(Arena *arena, const int64_t *sizes, int rank) {
  Text text = {.arena = arena};
  for (int axis = 0; axis < rank; axis++) {
    text_add(&text, axis ? ", " : "");
    if (sizes[axis] == AOTP_DYNAMIC || sizes[axis] == INT64_MAX)
      text_add(&text, sizes[axis] == AOTP_DYNAMIC ? "AOTP_DYNAMIC" : "INT64_MAX");
    else
      text_format(&text, "%" PRId64, sizes[axis]);
  }
  return arena_format(arena, "{%s}", rank ? text_string(&text) : "0");
}

static const char *dtype_constant(Arena *arena, aotp_dtype dtype) {
  char *name = arena_format(arena, "AOTP_%s", aotp_dtype_name(dtype));
  for (char *at = name; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  return name;
}

static const char *specs_name(Writer *w, const Model *model, const char *kind) {
  return model->is_method ? arena_format(w->arena, "%ss_of_%s", kind, model->source_name)
                          : arena_format(w->arena, "%ss", kind);
}

static void write_specs(Writer *w, const Model *model, const char *kind, const TensorSpec *specs,
                        size_t count) {
  if (!count)
    return;
  text_format(&w->tables, "static const aotp_tensor_info %s[] = {\n", specs_name(w, model, kind));
  for (size_t i = 0; i < count; i++) {
    const aotp_tensor_info *info = &specs[i].info;
    text_format(&w->tables, "    {.name = %s, .dtype = %s, .rank = %d, .shape = %s,\n",
                c_string(w->arena, info->name), dtype_constant(w->arena, info->dtype), info->rank,
                sizes_initialiser(w->arena, info->shape, info->rank));
    text_format(&w->tables, "     .min = %s, .max = %s%s},\n",
                sizes_initialiser(w->arena, info->min, info->rank),
                sizes_initialiser(w->arena, info->max, info->rank),
                info->written ? ", .written = 1" : "");
  }
  text_add(&w->tables, "};\n\n");
}

static void write_number(Text *fields, const char *indented_field, uint64_t value) {
  if (value)
    text_format(fields, "%s = %" PRIu64 ",\n", indented_field, value);
}

static uint64_t state_bytes(const Model *model) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < model->weights.count; i++)
    if (model->weights.items[i].kind == AOTP_WEIGHT_STATE)
      bytes += model->weights.items[i].from.size_bytes;
  return bytes;
}

// `method` is the model itself where it has no methods.
static void write_signature(Writer *w, const Model *method, Text *fields) {
  const Model *model = w->model;
  text_format(fields, "    .signature = {\n        .name = \"%s\",\n", model->name);
  if (method->inputs.count)
    text_format(fields, "        .inputs = %s, .input_count = %zu,\n",
                specs_name(w, method, "input"), method->inputs.count);
  if (method->outputs.count)
    text_format(fields, "        .outputs = %s, .output_count = %zu,\n",
                specs_name(w, method, "output"), method->outputs.count);
  text_add(fields, "        .architectures = AOTP_BUILT_ARCHITECTURES,\n");
  write_number(fields, "        .weights_bytes", model->payload_bytes);
  write_number(fields, "        .state_bytes", state_bytes(model));
  write_number(fields, "        .reads_scalars", method->reads_scalars);
  text_add(fields, "    },\n");
}

static void end_table(Writer *w, const char *kind) {
  text_add(&w->tables, "};\n\n");
  text_format(&w->fields, "    .%ss = %ss, .%s_count = AOTP_COUNT(%ss),\n", kind, kind, kind, kind);
}

static void write_modules(Writer *w) {
  const Model *model = w->model;
  if (!model->modules.count)
    return;
  for (size_t i = 0; i < model->modules.count; i++)
    text_format(&w->tables, "extern const unsigned char %s_fatbin_%s[];\n", model->name,
                model->modules.items[i].name);
  text_add(&w->tables, "\n// Name, fatbin, whether its kernels wait for their predecessors, and "
                       "the only GPU that loads it.\n"
                       "static const aotp_module_info modules[] = {\n");
  for (size_t i = 0; i < model->modules.count; i++) {
    const Module *module = &model->modules.items[i];
    text_format(&w->tables, "    {\"%s\", %s_fatbin_%s, %s, %d},\n", module->name, model->name,
                module->name, module->pdl ? "true" : "false", module_only_architecture(module));
  }
  end_table(w, "module");
}

// Where two parameters lead to memory, one may be an offset from the other.
static const char *param_kind(const PtxEntry *entry, const PtxParam *param, size_t accessed) {
  if (param->kind == PTX_FLOAT)
    return "FLOAT";
  const char *plain = param->kind == PTX_INTEGER ? "INTEGER" : "ANY";
  if (param->kind == PTX_ARRAY || param->size_bytes != sizeof(aotp_ptr))
    return plain;
  const bool leads_to_memory = param->reads || param->writes;
  if (param->is_pointer || (leads_to_memory && accessed == 1 && !entry->opaque))
    return "POINTER";
  return leads_to_memory ? "ADDRESS" : plain;
}

static void write_entry(Writer *w, const PtxEntry *entry, size_t index) {
  const PtxParam *params = entry->params.items;
  size_t accessed = 0;
  for (size_t i = 0; i < entry->params.count; i++)
    accessed += params[i].reads || params[i].writes;
  text_format(&w->tables,
              "static const aotp_entry_info entry%zu = {{%" PRIu32 ", %" PRIu32 ", %" PRIu32
              "}, %" PRIu32 ", %zu, %s",
              index, entry->required_block[0], entry->required_block[1], entry->required_block[2],
              entry->max_threads, entry->params.count,
              entry->params.count ? "(const aotp_param_info[]){" : "NULL");
  for (size_t i = 0; i < entry->params.count; i++)
    text_format(&w->tables, "%s{%" PRIu32 ", AOTP_PARAM_%s},", i % 3 ? " " : "\n    ",
                params[i].size_bytes, param_kind(entry, &params[i], accessed));
  text_add(&w->tables, entry->params.count ? "\n}};\n" : "};\n");
}

// Generated launches were checked against their kernels as they were made.
static bool may_launch_by_hand(const Model *model) {
  for (size_t i = 0; i < model->sources.count; i++)
    if (!model->sources.items[i].generated)
      return true;
  return !model->run_function;
}

// Gives each kernel's `takes`.
static Strings write_entries(Writer *w) {
  const Model *model = w->model;
  const bool by_hand = may_launch_by_hand(model);
  Strings names = {0};
  if (by_hand)
    text_add(&w->tables, "// The block that it requires, the most threads, and its parameters.\n");
  for (size_t i = 0; i < model->kernels.count; i++) {
    const Kernel *kernel = &model->kernels.items[i];
    const Module *module = &model->modules.items[kernel->module];
    const PtxEntry *entry =
        by_hand && module->ptx && !module->builtin ? ptx_entry(module->ptx, kernel->entry) : NULL;
    if (entry)
      write_entry(w, entry, i);
    PUSH(w->arena, &names, entry ? arena_format(w->arena, "&entry%zu", i) : "NULL");
  }
  text_add(&w->tables, by_hand ? "\n" : "");
  return names;
}

static void write_kernels(Writer *w) {
  if (!w->model->kernels.count)
    return;
  const Strings entries = write_entries(w);
  text_add(&w->tables,
           "// Name, entry, module, bytes of shared memory, whether it runs alone, whether it is "
           "brief,\n// and what it takes.\n"
           "static const aotp_kernel_info kernels[] = {\n");
  for (size_t i = 0; i < w->model->kernels.count; i++) {
    const Kernel *kernel = &w->model->kernels.items[i];
    text_format(&w->tables, "    [%zu] = {%s, %s, %zu, %" PRIu32 ", %s, %s, %s},\n", i,
                c_string(w->arena, kernel->name), c_string(w->arena, kernel->entry), kernel->module,
                kernel->shared_bytes, kernel->opaque ? "true" : "false",
                kernel->carve_out ? "true" : "false", entries.items[i]);
  }
  end_table(w, "kernel");
}

static void write_weights(Writer *w) {
  static const char *const kinds[] = {[AOTP_WEIGHT_SHARED] = "SHARED",
                                      [AOTP_WEIGHT_STATE] = "STATE",
                                      [AOTP_WEIGHT_LOAD_ONLY] = "LOAD_ONLY",
                                      [AOTP_WEIGHT_DERIVED] = "DERIVED"};
  if (!w->model->weights.count)
    return;
  text_add(&w->tables, "// Name, kind, offset in the payload of the weights file, and bytes.\n"
                       "static const aotp_weight_info weights[] = {\n");
  for (size_t i = 0; i < w->model->weights.count; i++) {
    const Weight *weight = &w->model->weights.items[i];
    text_format(&w->tables, "    [%zu] = {%s, AOTP_WEIGHT_%s, %" PRIu64 ", %" PRIu64 "},\n", i,
                c_string(w->arena, weight->name), kinds[weight->kind], weight->offset_bytes,
                weight->from.size_bytes);
  }
  end_table(w, "weight");
}

static void write_weights_source(Writer *w, const Library *library) {
  const char *name = w->model->name;
  text_format(&w->fields, "    .identity = UINT64_C(0x%016" PRIx64 "),\n", w->model->identity);
  if (w->model->identity_2)
    text_format(&w->fields, "    .identity_2 = UINT64_C(0x%016" PRIx64 "),\n",
                w->model->identity_2);
  write_number(&w->fields, "    .payload_bytes", w->model->payload_bytes);
  if (library->has_weights_file)
    text_add(&w->fields, "    .weights_folder = AOTP_WEIGHTS_FOLDER,\n");
  if (library->embeds_weights) {
    text_format(&w->tables,
                "extern const unsigned char %s_aotp_embedded[], %s_aotp_embedded_end[];\n", name,
                name);
    text_format(&w->fields,
                "    .embedded = %s_aotp_embedded, .embedded_end = %s_aotp_embedded_end,\n", name,
                name);
  }
}

static void write_function(Text *fields, const char *field, const char *function) {
  if (function)
    text_format(fields, "    .%s = %s,\n", field, function);
}

// The fields that aotp_program and aotp_method_info share.
static void write_method(Writer *w, const Model *method, Text *fields) {
  write_signature(w, method, fields);
  write_function(fields, "shapes", method->shapes_function);
  write_number(fields, "    .size_count", method->size_count);
  if (method->workspace_bytes > 0)
    write_number(fields, "    .workspace_bytes", (uint64_t)method->workspace_bytes);
  write_function(fields, "run", method->run_function);
}

static void declare_function(Writer *w, const char *function, const char *parameter) {
  if (function)
    text_format(&w->tables, "void %s(%s);\n", function, parameter);
}

static void write_methods(Writer *w) {
  size_t count;
  const Model *methods = model_methods(w->model, &count);
  for (const Model *method = methods; method < methods + count; method++) {
    write_specs(w, method, "input", method->inputs.items, method->inputs.count);
    write_specs(w, method, "output", method->outputs.items, method->outputs.count);
    declare_function(w, method->shapes_function, "aotp_shapes *shapes");
    declare_function(w, method->run_function, "aotp_run *run");
    text_add(&w->tables, method->run_function ? "\n" : "");
  }
  write_method(w, methods, &w->fields);
  if (!w->model->method_count)
    return;
  text_add(&w->tables, "static const aotp_method_info methods[] = {\n");
  for (const Model *method = methods; method < methods + count; method++) {
    text_format(&w->tables, "  {\n    .name = \"%s\",\n", method->source_name);
    write_method(w, method, &w->tables);
    text_add(&w->tables, "  },\n");
  }
  end_table(w, "method");
}

static void write_metadata(Writer *w) {
  const Model *model = w->model;
  if (!model->metadata.count)
    return;
  text_add(&w->tables, "static const aotp_metadata_info metadata[] = {\n");
  for (size_t i = 0; i < model->metadata.count; i++)
    text_format(&w->tables, "    {%s, %s},\n", c_string(w->arena, model->metadata.items[i].key),
                c_string(w->arena, model->metadata.items[i].value));
  text_add(&w->tables, "};\n\n");
  text_add(&w->fields, "    .metadata = metadata, .metadata_count = AOTP_COUNT(metadata),\n");
}

static void write_tuning(Writer *w) {
  const Model *model = w->model;
  if (!model->tuning.count)
    return;
  text_add(&w->tables, "// From --tuning: a piece of work, and the variant that does it fastest.\n"
                       "static const aotp_tuning_info tuning[] = {\n");
  for (size_t i = 0; i < model->tuning.count; i++)
    text_format(&w->tables, "    {%s, %s},\n", c_string(w->arena, model->tuning.items[i].work),
                c_string(w->arena, model->tuning.items[i].variant));
  text_add(&w->tables, "};\n\n");
  text_add(&w->fields, "    .tuning = tuning, .tuning_count = AOTP_COUNT(tuning),\n");
}

static void write_load(Writer *w) {
  const Model *model = w->model;
  declare_function(w, model->prepare_function, "aotp_run *run");
  text_add(&w->tables, model->prepare_function ? "\n" : "");
  write_function(&w->fields, "prepare", model->prepare_function);
  write_number(&w->fields, "    .prepare_workspace_bytes",
               (uint64_t)model->prepare_workspace_bytes);
  write_number(&w->fields, "    .draws_random", model->draws_random);
  if (model->staging_bytes > 0)
    write_number(&w->fields, "    .staging_bytes", (uint64_t)model->staging_bytes);
  text_add(&w->fields, "    .toolkit = AOTP_TOOLKIT_VERSION,\n");
}

const char *tables_source(Arena *arena, const Library *library, Diag *diag) {
  Writer w = {arena, library->model, {.arena = arena}, {.arena = arena}};
  write_methods(&w);
  write_metadata(&w);
  write_modules(&w);
  write_kernels(&w);
  write_weights(&w);
  write_weights_source(&w, library);
  write_tuning(&w);
  write_load(&w);
  return template_fill(arena, "model/program.c.in",
                       HOLES({"NAME", w.model->name}, {"TABLES", text_string(&w.tables)},
                             {"FIELDS", text_string(&w.fields)}),
                       diag);
}
