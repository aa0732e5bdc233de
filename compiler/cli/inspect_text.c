#include "compiler/cli/inspect.h"

#include "compiler/support/table.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <inttypes.h>
#include <string.h>

// A longer cell pushes the rest of its own row to the right, rather than every row.
#define MAX_COLUMN_WIDTH 72

typedef struct {
  Arena *arena;
  FILE *stream;
  const Model *model;
  Strings cells; // Of the table being made, row by row.
} Printer;

// A package's names must not steer the terminal.
static const char *printable(Printer *p, const char *text) {
  char *copy = arena_copy(p->arena, text, strlen(text));
  for (char *at = copy; *at; at++)
    if ((unsigned char)*at < ' ' || *at == '\x7f')
      *at = '?';
  return copy;
}

static void add_cell(Printer *p, const char *text) {
  PUSH(p->arena, &p->cells, printable(p, text ? text : ""));
}

static void print_cells(Printer *p, size_t columns) {
  size_t *widths = NEW_ARRAY(p->arena, size_t, columns);
  for (size_t i = 0; i < p->cells.count; i++) {
    size_t width = strlen(p->cells.items[i]);
    if (width > widths[i % columns] && width <= MAX_COLUMN_WIDTH)
      widths[i % columns] = width;
  }
  for (size_t row = 0; row < p->cells.count; row += columns) {
    Text line = {.arena = p->arena};
    for (size_t i = 0; i < columns; i++)
      text_format(&line, "  %-*s", (int)widths[i], p->cells.items[row + i]);
    while (line.size > 0 && line.data[line.size - 1] == ' ')
      line.size--;
    fprintf(p->stream, "%.*s\n", (int)line.size, text_string(&line));
  }
  p->cells.count = 0;
}

static const char *size_text(Printer *p, uint64_t bytes) {
  if (bytes < MIB)
    return arena_format(p->arena, "%" PRIu64 " bytes", bytes);
  return arena_format(p->arena, "%.1f MiB", (double)bytes / (double)MIB);
}

static const char *spec_remarks(Printer *p, const aotp_tensor_info *info) {
  Text text = {.arena = p->arena};
  text_add(&text, info->written ? "written by the model" : "");
  for (int i = 0; i < info->rank; i++) {
    if (info->shape[i] != AOTP_DYNAMIC)
      continue;
    text_format(&text, "%sdim %d: %" PRId64, text.size ? ", " : "", i, info->min[i]);
    if (info->max[i] == INT64_MAX)
      text_add(&text, " or more");
    else
      text_format(&text, " to %" PRId64, info->max[i]);
  }
  return text_string(&text);
}

static void print_specs(Printer *p, const char *title, const TensorSpec *specs, size_t count) {
  if (count > 0)
    fprintf(p->stream, "\n%s\n", title);
  for (const TensorSpec *spec = specs; count > 0; spec++, count--) {
    add_cell(p, spec->info.name);
    add_cell(p, aotp_dtype_name(spec->info.dtype));
    add_cell(p, spec->shape_text);
    add_cell(p, spec->strides_text ? arena_format(p->arena, "strides %s", spec->strides_text) : "");
    add_cell(p, spec_remarks(p, &spec->info));
  }
  print_cells(p, 5);
}

static void print_weights(Printer *p) {
  const Model *model = p->model;
  fprintf(p->stream, "\nWeights: %zu, with %s stored\n", model->weights.count,
          size_text(p, inspect_stored_bytes(model)));
  for (size_t i = 0; i < model->weights.count; i++) {
    const Weight *weight = &model->weights.items[i];
    add_cell(p, weight->name);
    add_cell(p, aotp_dtype_name(weight->dtype));
    add_cell(p, counts_text(p->arena, weight->shape, weight->rank));
    add_cell(p, size_text(p, weight->from.size_bytes));
    add_cell(p, weight->kind == AOTP_WEIGHT_SHARED ? "" : inspect_weight_kind(weight));
  }
  print_cells(p, 5);
}

static void print_data_sizes(Printer *p) {
  for (size_t i = 0; i < p->model->data_sizes.count; i++) {
    const DataSize *size = &p->model->data_sizes.items[i];
    fprintf(p->stream, "%s  %s, from %s: at most %s%s\n", i ? "" : "\nSizes that depend on data\n",
            size->name, c_comment(p->arena, size->source), size->bound_text,
            size->has_default_bound ? ", by default" : "");
  }
}

static void print_workspace(Printer *p) {
  const Model *model = p->model;
  if (model->workspace_bytes < 0) {
    fputs("\nWorkspace: grows with the inputs, which have no upper bound\n", p->stream);
    return;
  }
  fprintf(p->stream, "\nWorkspace: %s%s", size_text(p, (uint64_t)model->workspace_bytes),
          model->dynamic ? " for the largest inputs" : "");
  if (model->live_bytes >= 0)
    fprintf(p->stream, " (at most %s live at once)", size_text(p, (uint64_t)model->live_bytes));
  fputc('\n', p->stream);
}

static void print_budget(Printer *p) {
  const Budget most = inspect_budget(p->arena, p->model);
  const struct {
    const char *name, *remark;
    int64_t bytes;
  } rows[] = {{"weights", "", most.weights},
              {"state", "for each instance", most.state},
              {"workspace", "for each instance", most.workspace},
              {"staging", "for each instance that takes tensors from the host, or in other layouts",
               most.staging},
              {"total", "with one instance; the driver's own share comes on top", most.total},
              {"loading", "only while weights load or are updated", most.loading}};
  fprintf(p->stream, "\nGPU memory%s\n", p->model->dynamic ? " for the largest inputs" : "");
  for (size_t i = 0; i < COUNT(rows); i++) {
    add_cell(p, rows[i].name);
    add_cell(p, rows[i].bytes < 0 ? "no bound" : size_text(p, (uint64_t)rows[i].bytes));
    add_cell(p, rows[i].remark);
  }
  print_cells(p, 3);
}

static void add_kernel_row(Printer *p, const Kernel *kernel, bool *impossible) {
  const Module *module = &p->model->modules.items[kernel->module];
  Text remarks = {.arena = p->arena};
  Table seen = {.arena = p->arena};
  text_add(&remarks, module->builtin ? "built in" : "");
  add_cell(p, inspect_target(p->arena, module));
  static const char *const marks[] = {[COMPAT_UNUSED] = ".",
                                      [COMPAT_AS_IS] = "+",
                                      [COMPAT_REWRITTEN] = "r",
                                      [COMPAT_IMPOSSIBLE] = "-"};
  for (size_t i = 0; i < gpu_count; i++) {
    Compatibility compat = inspect_compatibility(p->arena, p->model, kernel, &gpus[i]);
    add_cell(p, marks[compat.level]);
    impossible[i] |= compat.level == COMPAT_IMPOSSIBLE;
    if (compat.level == COMPAT_AS_IS || table_get(&seen, compat.cause))
      continue;
    table_put(&seen, compat.cause, kernel);
    text_format(&remarks, "%s%s", remarks.size ? ", " : "", compat.cause);
  }
  add_cell(p, kernel->name); // After the marks, which a long name would push out of line.
  add_cell(p, text_string(&remarks));
}

static void print_kernels(Printer *p) {
  const Model *model = p->model;
  if (model->kernels.count == 0) {
    fputs("\nKernels: none\n", p->stream);
    return;
  }
  fprintf(p->stream,
          "\nKernels: %zu (+ builds as it is, r is rewritten, - cannot be built, . is not used)\n",
          model->kernels.count);
  add_cell(p, "target");
  for (size_t i = 0; i < gpu_count; i++)
    add_cell(p, arena_format(p->arena, "%d", gpus[i].number));
  add_cell(p, "name");
  add_cell(p, "");
  bool *impossible = NEW_ARRAY(p->arena, bool, gpu_count);
  for (size_t i = 0; i < model->kernels.count; i++)
    add_kernel_row(p, &model->kernels.items[i], impossible);
  print_cells(p, gpu_count + 3);
  Text possible = {.arena = p->arena};
  for (size_t i = 0; i < gpu_count; i++)
    if (!impossible[i])
      text_format(&possible, "%s%d", possible.size ? "," : "", gpus[i].number);
  fprintf(p->stream, "  All of them build for: %s\n",
          possible.size ? possible.data : "none of these");
}

static void print_calls(Printer *p) {
  const Model *model = p->model;
  fputs(model->calls.count > 0 ? "\nLibrary calls\n" : "\nLibrary calls: none\n", p->stream);
  for (size_t i = 0; i < model->calls.count; i++) {
    const Fallback *call = &model->calls.items[i];
    add_cell(p, call->name);
    add_cell(p, arena_format(p->arena, "x %zu", call->count));
    add_cell(p, call->supported ? "" : "NOT SUPPORTED");
    add_cell(p, call->why);
  }
  print_cells(p, 4);
}

static void print_sources(Printer *p) {
  const Model *model = p->model;
  fprintf(p->stream, "\nSources: %zu%s%s\n", model->sources.count,
          model->calls_driver ? "; they call the CUDA driver" : "",
          model->has_main ? "; one has a main function" : "");
  for (size_t i = 0; i < model->sources.count; i++)
    add_cell(p, model->sources.items[i].path);
  print_cells(p, 1);
}

static void print_metadata(Printer *p) {
  const Model *model = p->model;
  fputs(model->metadata.count ? "\nMetadata\n" : "", p->stream);
  for (size_t i = 0; i < model->metadata.count; i++) {
    add_cell(p, model->metadata.items[i].key);
    add_cell(p, model->metadata.items[i].value);
  }
  print_cells(p, 2);
}

static void print_values(Printer *p) {
  const Model *model = p->model;
  fputs(model->values.count ? "\nValues that --keep takes, by any of their names\n" : "",
        p->stream);
  for (size_t i = 0; i < model->values.count; i++) {
    const Intermediate *value = &model->values.items[i];
    Text modules = {.arena = p->arena};
    for (size_t at = 0; at < value->modules.count; at++)
      text_format(&modules, "%s%s", at ? ", " : "", value->modules.items[at]);
    add_cell(p, value->buffer);
    add_cell(p, aotp_dtype_name(value->dtype));
    add_cell(p, value->shape_text);
    add_cell(p, value->node);
    add_cell(p, text_string(&modules));
  }
  print_cells(p, 5);
}

static void print_tensors(Printer *p) {
  print_specs(p, "Inputs", p->model->inputs.items, p->model->inputs.count);
  print_specs(p, "Outputs", p->model->outputs.items, p->model->outputs.count);
}

static void print_methods(Printer *p, bool refused) {
  const Model *library = p->model;
  for (size_t i = 0; i < library->method_count; i++) {
    p->model = &library->methods[i];
    fprintf(p->stream, "\nMethod %s\n", p->model->source_name);
    print_tensors(p);
    if (!refused)
      print_workspace(p);
    print_data_sizes(p);
    print_values(p);
    print_calls(p);
  }
  p->model = library;
  if (refused)
    return;
  fputs("\nShared by the methods\n", p->stream);
  print_weights(p);
  print_budget(p);
  print_kernels(p);
  print_metadata(p);
}

static void print_finding(Printer *p, const Finding *finding, bool is_torch) {
  const Model *model = p->model = &finding->model;
  fprintf(p->stream, "\nModel %s: ", printable(p, model->source_name));
  if (finding->diag.failed)
    fputs("cannot be packaged\n", p->stream);
  else
    fprintf(p->stream, "library %s\n", model->name);
  if (!inspect_has_facts(finding))
    return;
  if (model->method_count) {
    print_methods(p, finding->diag.failed);
    return;
  }
  print_tensors(p);
  print_weights(p);
  if (!finding->diag.failed && model->run_function) {
    print_workspace(p);
    print_budget(p);
  }
  print_data_sizes(p);
  print_values(p);
  if (!finding->diag.failed) // The importer stops before it reads kernels.
    print_kernels(p);
  if (is_torch)
    print_calls(p);
  else
    print_sources(p);
  print_metadata(p);
}

void inspect_print_text(const Inspection *inspection, FILE *stream) {
  Printer p = {.arena = inspection->arena, .stream = stream};
  fprintf(stream, "%s: %s package\n", inspection->path, inspection->is_torch ? "PyTorch" : "C");
  for (size_t i = 0; i < inspection->count; i++)
    print_finding(&p, &inspection->findings[i], inspection->is_torch);
}
