#include "compiler/backend/project/documents.h"

#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/project/tables.h"
#include "compiler/backend/project/template.h"
#include "compiler/support/embedded.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <inttypes.h>
#include <string.h>

// Inputs and outputs as one sequence.
typedef struct {
  const TensorSpec *spec;
  const char *kind;
  size_t index;
} Numbered;

static size_t spec_count(const Model *model) {
  return model->inputs.count + model->outputs.count;
}

static Numbered spec_at(const Model *model, size_t i) {
  if (i < model->inputs.count)
    return (Numbered){&model->inputs.items[i], "input", i};
  i -= model->inputs.count;
  return (Numbered){&model->outputs.items[i], "output", i};
}

static const char *spec_notes(Arena *arena, const aotp_tensor_info *info) {
  Text text = {.arena = arena};
  for (int axis = 0; axis < info->rank; axis++) {
    if (info->shape[axis] != AOTP_DYNAMIC)
      continue;
    text_format(&text, "; axis %d from %" PRId64, axis, info->min[axis]);
    if (info->max[axis] != INT64_MAX)
      text_format(&text, " to %" PRId64, info->max[axis]);
  }
  if (info->written)
    text_add(&text, "; changed by a run");
  return text.size ? text.data + 2 : "";
}

static const char *method_comment(Arena *arena, const Model *model) {
  Text text = {.arena = arena};
  if (model->is_method)
    text_format(&text, "// Method \"%s\":\n", model->source_name);
  for (size_t i = 0; i < spec_count(model); i++) {
    Numbered at = spec_at(model, i);
    const char *notes = spec_notes(arena, &at.spec->info);
    const char *line = arena_format(arena, "%s %zu (%s): %s %s%s%s", at.kind, at.index,
                                    at.spec->info.name, aotp_dtype_name(at.spec->info.dtype),
                                    at.spec->shape_text, *notes ? "; " : "", notes);
    text_format(&text, "//   %s\n", c_comment(arena, line));
  }
  return text_string(&text);
}

static const char *specs_comment(Arena *arena, const Model *model) {
  if (!model->run_function)
    return "// It declares no inputs or outputs: launch its kernels by name, or call its "
           "functions.";
  size_t count;
  const Model *methods = model_methods(model, &count);
  Text text = {.arena = arena};
  for (size_t i = 0; i < count; i++)
    text_add(&text, method_comment(arena, &methods[i]));
  return text_string(&text);
}

// Its NAME.h if it has one, and otherwise all of its headers.
static const char *own_includes(Arena *arena, const Model *model) {
  const SourceFile *main_header = library_own_header(arena, model);
  Text text = {.arena = arena};
  for (size_t i = 0; i < model->sources.count; i++) {
    const SourceFile *source = &model->sources.items[i];
    if (main_header ? source == main_header : ends_with(source->path, ".h"))
      text_format(&text, "#include \"%s-package/%s\"\n", model->name, source->path);
  }
  return text_string(&text);
}

const char *document_header(Arena *arena, const Library *library, Diag *diag) {
  const Model *model = library->model;
  if (library->own_interface)
    return template_fill(arena, "model/own.h.in",
                         HOLES({"NAME", model->name}, {"INCLUDES", own_includes(arena, model)}),
                         diag);
  const Strings own = library_own_functions(arena, model);
  Text text = {.arena = arena};
  text_add(&text, embedded_find("runtime/aotp.h").data);
  for (size_t i = 0; i < own.count; i++)
    text_format(&text, "#define AOTP_OWN_%s 1 // The package has its own.\n", own.items[i]);
  const char *types = text.data;
  return template_fill(
      arena, "model/model.h.in",
      HOLES({"NAME", model->name}, {"PORTS", specs_comment(arena, model)}, {"TYPES", types}), diag);
}

static const char *spec_row(Arena *arena, Numbered at) {
  const aotp_tensor_info *info = &at.spec->info;
  return arena_format(arena, "| %s %zu | %s | %s | %s | %s | %s |\n", at.kind, at.index,
                      markdown_code(arena, info->name), aotp_dtype_name(info->dtype),
                      markdown_code(arena, at.spec->shape_text),
                      markdown_code(arena, at.spec->strides_text), spec_notes(arena, info));
}

static bool has_derived_size(const Model *model) {
  for (size_t i = 0; i < model->inputs.count; i++)
    if (strpbrk(model->inputs.items[i].shape_text, "+-*/%("))
      return true;
  return false;
}

// The smallest shapes that are not empty. Sizes that follow from others agree only at their bounds.
static const char *example_tensors(Arena *arena, const Model *model) {
  int64_t least = has_derived_size(model) ? 0 : 1;
  Text text = {.arena = arena};
  for (size_t i = 0; i < model->inputs.count; i++) {
    const aotp_tensor_info *info = &model->inputs.items[i].info;
    int64_t shape[AOTP_MAX_RANK];
    for (int axis = 0; axis < info->rank; axis++)
      shape[axis] = info->min[axis] < least && info->max[axis] >= least ? least : info->min[axis];
    text_format(&text, "      {.rank = %d, .shape = %s}, // %s\n", info->rank,
                sizes_initialiser(arena, shape, info->rank), c_comment(arena, info->name));
  }
  return text.size ? text.data : "      {0},";
}

static const char *how_to_test(Arena *arena, const Model *model, Diag *diag) {
  if (!model->samples.count)
    return "";
  return template_fill(arena, "model/readme_samples.md.in", HOLES({"NAME", model->name}), diag);
}

static const char *spec_rows(Arena *arena, const Model *model, Diag *diag) {
  size_t count;
  const Model *methods = model_methods(model, &count);
  Text text = {.arena = arena};
  for (const Model *method = methods; method < methods + count; method++) {
    if (method->is_method)
      text_format(&text, "| **method** | `%s` | | | | |\n", method->source_name);
    for (size_t i = 0; i < spec_count(method); i++)
      text_add(&text, spec_row(arena, spec_at(method, i)));
  }
  if (model->method_count)
    text_format(&text, "\n%s\n",
                template_fill(arena, "readme_methods.md.in",
                              HOLES({"NAME", model->name}, {"FIRST", methods->source_name},
                                    {"LAST", methods[count - 1].source_name}),
                              diag));
  return text_string(&text);
}

static const char *how_to_run(Arena *arena, const Model *model, Diag *diag) {
  Text allocations = {.arena = arena};
  for (size_t i = 0; i < spec_count(model); i++) {
    Numbered at = spec_at(model, i);
    text_format(&allocations, "  allocate(&%ss[%zu], %zu); // %s\n", at.kind, at.index,
                aotp_dtype_bytes(at.spec->info.dtype), aotp_dtype_name(at.spec->info.dtype));
  }
  return template_fill(arena, "model/readme_run.md.in",
                       HOLES({"NAME", model->name}, {"ROWS", spec_rows(arena, model, diag)},
                             {"SAMPLES", how_to_test(arena, model, diag)},
                             {"TENSORS", example_tensors(arena, model)},
                             {"ALLOCATIONS", text_string(&allocations)},
                             {"INPUT_COUNT", arena_format(arena, "%zu", model->inputs.count)},
                             {"OUTPUT_COUNT", arena_format(arena, "%zu", model->outputs.count)},
                             {"TENSOR_COUNT", arena_format(arena, "%zu", spec_count(model))}),
                       diag);
}

static const char *what_it_holds(Arena *arena, const Library *library) {
  const Model *model = library->model;
  Text text = {.arena = arena};
  text_add(&text, "\nIt declares no inputs or outputs, and exports the package's own functions.\n");
  if (library->own_interface || !model->kernels.count)
    return text.data;
  text_format(&text, "`%s_launch` takes these kernels:\n\n", model->name);
  for (size_t i = 0; i < model->kernels.count; i++)
    text_format(&text, "- %s\n", markdown_code(arena, model->kernels.items[i].name));
  return text.data;
}

static const char *where_weights_are(Arena *arena, const Library *library) {
  const Model *model = library->model;
  if (!model->payload_bytes)
    return "It has no weights.";
  const char *place = library->embeds_weights
                          ? "the library"
                          : arena_format(arena,
                                         "`%s.weights`.\nKeep that file beside the library or "
                                         "program, or where it is installed, in `share/%s`",
                                         model->name, model->name);
  return arena_format(arena, "Its %" PRIu64 " bytes of weights are in %s.", model->payload_bytes,
                      place);
}

static const char *default_architectures(Arena *arena, const Model *model,
                                         const Architectures *wanted) {
  if (!model->modules.count)
    return "none, as the package holds no PTX";
  bool chosen = wanted->list.count || wanted->keyword;
  Architectures list = chosen ? *wanted : model_default_architectures(arena, model);
  return arena_format(arena, "`%s`", architectures_text(arena, &list));
}

const char *document_readme(Arena *arena, const Library *library, const Architectures *wanted,
                            Diag *diag) {
  const Model *model = library->model;
  const char *use =
      model->run_function ? how_to_run(arena, model, diag) : what_it_holds(arena, library);
  return template_fill(arena, "model/readme.md.in",
                       HOLES({"NAME", model->name},
                             {"ARCHITECTURES", default_architectures(arena, model, wanted)},
                             {"WEIGHTS", where_weights_are(arena, library)}, {"USE", use}),
                       diag);
}
