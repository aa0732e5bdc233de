#include "compiler/backend/project/project.h"

#include "compiler/backend/fatbin/files.h"
#include "compiler/backend/project/documents.h"
#include "compiler/backend/project/python.h"
#include "compiler/backend/project/runtime_files.h"
#include "compiler/backend/project/samples.h"
#include "compiler/backend/project/tables.h"
#include "compiler/backend/project/template.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <string.h>

typedef struct {
  Arena *arena;
  Diag *diag;
  const ProjectOptions *options;
  Project *project;
  Table paths;
  Text cmake, readme; // The models' parts of those files.
} Maker;

// The arguments of one aotp_add_model; see templates/cmake/model.cmake.
typedef struct {
  Strings sources, package_sources, package_includes, package_headers, runner_sources, samples;
} BuildLists;

// Models share the runtime and the runner, so a path may come again.
static void add_file(Maker *m, const char *path, Bytes bytes) {
  if (table_get(&m->paths, path))
    return;
  table_put(&m->paths, path, path);
  PUSH(m->arena, &m->project->files, (ProjectFile){.path = path, .bytes = bytes});
}

static void add_text(Maker *m, const char *path, const char *text) {
  add_file(m, path, (Bytes){text, strlen(text)});
}

// Returns the paths of the C sources among them.
static Strings add_embedded(Maker *m, EmbeddedFiles files, const char *dropped_prefix) {
  Strings sources = {0};
  for (size_t i = 0; i < files.count; i++) {
    const EmbeddedFile *file = files.items[i];
    const char *path = file->path + strlen(dropped_prefix);
    add_file(m, path, (Bytes){file->start, (size_t)(file->end - file->start)});
    if (ends_with(path, ".c"))
      PUSH(m->arena, &sources, path);
  }
  return sources;
}

static const char *model_path(Maker *m, const Model *model, const char *path) {
  return arena_format(m->arena, "models/%s/%s", model->name, path);
}

static const char *fill_for_model(Maker *m, const Model *model, const char *template_path) {
  return template_fill(m->arena, template_path, HOLES({"NAME", model->name}), m->diag);
}

static void add_functions(Maker *m, const Model *model, Strings *symbols) {
  const char *functions[] = {model->shapes_function, model->prepare_function, model->run_function};
  for (size_t i = 0; i < COUNT(functions); i++)
    if (functions[i] && starts_with(functions[i], "aotp_"))
      PUSH(m->arena, symbols, functions[i]);
}

static void add_symbols(Maker *m, const Model *model, const EmbeddedFiles *runtime) {
  Strings symbols = runtime_symbols(m->arena, runtime);
  if (!model->method_count)
    add_functions(m, model, &symbols);
  else if (model->prepare_function)
    PUSH(m->arena, &symbols, model->prepare_function);
  for (size_t i = 0; i < model->method_count; i++)
    add_functions(m, &model->methods[i], &symbols);
  for (size_t i = 0; i < model->operators.count; i++)
    PUSH(m->arena, &symbols, model->operators.items[i]);
  Text renames = {.arena = m->arena};
  for (size_t i = 0; i < symbols.count; i++)
    text_format(&renames, "#define %s %s_%s\n", symbols.items[i], model->name, symbols.items[i]);
  add_text(m, model_path(m, model, "symbols.h"),
           template_fill(m->arena, "model/symbols.h.in",
                         HOLES({"NAME", model->name}, {"RENAMES", text_string(&renames)}),
                         m->diag));
}

static void add_interface(Maker *m, const Library *library, BuildLists *lists) {
  const Model *model = library->model;
  add_text(m, arena_format(m->arena, "include/%s.h", model->name),
           document_header(m->arena, library, m->diag));
  const char *tables = model_path(m, model, "program.c");
  add_text(m, tables, tables_source(m->arena, library, m->diag));
  PUSH(m->arena, &lists->sources, tables);
  if (!library->own_interface) {
    const char *api = model_path(m, model, "api.c");
    add_text(m, api, fill_for_model(m, model, "model/api.c.in"));
    PUSH(m->arena, &lists->sources, api);
    add_text(m, arena_format(m->arena, "include/%s.hpp", model->name),
             fill_for_model(m, model, "cxx/model.hpp.in"));
  }
}

// Its users get a copy. Its sources may include it from any folder on the way to it. In angle
// brackets it comes after the system's headers, by a file that forwards to it: a folder that a
// compiler searches last is no longer searched first for names in quotes.
static void add_package_header(Maker *m, const Model *model, const SourceFile *header,
                               Table *folders, BuildLists *lists) {
  const char *copy = arena_format(m->arena, "%s-package/%s", model->name, header->path);
  add_file(m, arena_format(m->arena, "include/%s", copy), header->text);
  PUSH(m->arena, &lists->package_headers, copy);

  const char *path = arena_format(m->arena, "src/%s", header->path);
  for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    const char *folder = model_path(m, model, arena_copy(m->arena, path, (size_t)(slash - path)));
    if (!table_get(folders, folder))
      PUSH(m->arena, &lists->package_includes, folder);
    table_put(folders, folder, folder);
    if (header->bracketed)
      add_text(m, model_path(m, model, arena_format(m->arena, "bracketed%s", slash)),
               arena_format(m->arena, "#include <%s>\n", model_path(m, model, path)));
  }
}

static void add_sources(Maker *m, const Model *model, BuildLists *lists) {
  Table folders = {.arena = m->arena};
  for (size_t i = 0; i < model->sources.count; i++) {
    const SourceFile *source = &model->sources.items[i];
    const char *path = model_path(m, model, arena_format(m->arena, "src/%s", source->path));
    add_file(m, path, source->text);
    if (!source_is_header(source))
      PUSH(m->arena, source->generated ? &lists->sources : &lists->package_sources, path);
    else if (!source->generated)
      add_package_header(m, model, source, &folders, lists);
  }
}

static void add_kernels(Maker *m, const Model *model) {
  KernelFiles files = kernel_files(m->arena, model, &m->options->architectures);
  for (size_t i = 0; i < files.count; i++)
    add_file(m, model_path(m, model, arena_format(m->arena, "kernels/%s", files.items[i].path)),
             files.items[i].text);
}

static void add_weights(Maker *m, const Library *library) {
  const Model *model = library->model;
  if (!model->payload_bytes)
    return;
  const char *path = model_path(m, model, arena_format(m->arena, "%s.weights", model->name));
  PUSH(m->arena, &m->project->files, (ProjectFile){.path = path, .weights_of = model});
  if (library->embeds_weights)
    add_text(m, model_path(m, model, "weights.c"), fill_for_model(m, model, "model/weights.c.in"));
}

static void write_cmake_list(Maker *m, const char *keyword, const Strings *paths) {
  if (paths->count)
    text_format(&m->cmake, "\n  %s", keyword);
  for (size_t i = 0; i < paths->count; i++)
    text_format(&m->cmake, "\n    %s", cmake_string(m->arena, paths->items[i]));
}

static void write_cmake_call(Maker *m, const Library *library, const BuildLists *lists,
                             const EmbeddedFiles *runtime) {
  const struct {
    const char *keyword;
    bool given;
  } flags[] = {
      {"WEIGHTS EMBED", library->embeds_weights},
      {"WEIGHTS FILE", library->has_weights_file},
      {"CAN_USE_CUBLAS", runtime_mentions(runtime, "AOTP_USE_CUBLAS")},
      {"CAN_USE_CUDNN", runtime_mentions(runtime, "AOTP_USE_CUDNN")},
      {"NO_TF32", library->model->exact_float32},
      {"CALLS_DRIVER", library->model->calls_driver},
      {"HAS_MAIN", library->model->has_main},
      {"EXECUTABLE", library->executable},
  };
  text_format(&m->cmake, "\naotp_add_model(%s", library->model->name);
  for (size_t i = 0; i < COUNT(flags); i++)
    if (flags[i].given)
      text_format(&m->cmake, "\n  %s", flags[i].keyword);
  write_cmake_list(m, "SOURCES", &lists->sources);
  write_cmake_list(m, "PACKAGE_SOURCES", &lists->package_sources);
  write_cmake_list(m, "PACKAGE_INCLUDES", &lists->package_includes);
  write_cmake_list(m, "PACKAGE_HEADERS", &lists->package_headers);
  write_cmake_list(m, "RUNNER_SOURCES", &lists->runner_sources);
  write_cmake_list(m, "SAMPLES", &lists->samples);
  text_add(&m->cmake, ")\n");
}

static bool add_model(Maker *m, const Model *model, Libraries *libraries) {
  Library library;
  if (!library_plan(m->arena, model, m->options, &library, m->diag))
    return false;
  PUSH(m->arena, libraries, library);
  EmbeddedFiles runtime = runtime_files(m->arena, library.needs_runtime, &model->operations);
  BuildLists lists = {0};
  add_sources(m, model, &lists);
  add_interface(m, &library, &lists);
  add_symbols(m, model, &runtime);
  add_kernels(m, model);
  add_weights(m, &library);
  Strings runtime_sources = add_embedded(m, runtime, "");
  for (size_t i = 0; i < runtime_sources.count; i++)
    PUSH(m->arena, &lists.sources, runtime_sources.items[i]);
  if (model->run_function)
    lists.runner_sources =
        add_embedded(m, embedded_folder(m->arena, "runtime/runner/"), "runtime/");
  lists.samples =
      samples_add(m->arena, &model->samples, model_path(m, model, "samples"), m->project);

  write_cmake_call(m, &library, &lists, &runtime);
  text_add(&m->readme, document_readme(m->arena, &library, &m->options->architectures, m->diag));
  return true;
}

static void add_python(Maker *m, const Libraries *libraries) {
  PythonFiles python = python_files(m->arena, libraries, m->options, m->diag);
  for (size_t i = 0; i < python.files.count; i++)
    add_file(m, python.files.items[i].path, python.files.items[i].bytes);
  text_add(&m->readme, python.readme);
}

bool project_make(Arena *arena, const Models *models, const ProjectOptions *options,
                  Project *project, Diag *diag) {
  *project = (Project){.name = options->name};
  Maker m = {arena, diag, options, project, {.arena = arena}, {.arena = arena}, {.arena = arena}};
  Libraries libraries = {0};
  if (models_have_samples(models))
    text_add(&m.cmake, "enable_testing()\n");
  for (size_t i = 0; i < models->count; i++)
    if (!add_model(&m, &models->items[i], &libraries))
      return false;
  add_python(&m, &libraries);
  add_embedded(&m, embedded_folder(arena, "templates/cmake/"), "templates/");
  add_text(&m, "CMakeLists.txt",
           template_fill(arena, "CMakeLists.txt.in",
                         HOLES({"NAME", options->name}, {"MODELS", text_string(&m.cmake)}), diag));
  add_text(&m, "README.md",
           template_fill(arena, "README.md.in",
                         HOLES({"NAME", options->name}, {"VERSION", AOTP_VERSION},
                               {"MODELS", text_string(&m.readme)}),
                         diag));
  return !diag->failed;
}
