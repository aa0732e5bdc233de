#include "compiler/cli/command.h"

#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/output/output.h"
#include "compiler/cli/inspect.h"
#include "compiler/cli/keep.h"
#include "compiler/cli/name.h"
#include "compiler/cli/options.h"
#include "compiler/cli/update.h"
#include "compiler/frontend/c/cpackage.h"
#include "compiler/frontend/manifest/torch_manifest.h"
#include "compiler/frontend/manifest/tuning.h"
#include "compiler/frontend/operators/operators.h"
#include "compiler/package/mistaken.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <errno.h>
#include <string.h>

#define METHOD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct {
  Arena *arena;
  const Options *options;
  FILE *out, *err;
  Diag *diag;
  Package package;
  TorchModels torch; // Those that were asked for; empty for a C package.
  bool joined;       // They are the methods of one library.
  TorchManifests manifests;
  Table model_names;
  const char *name; // Of the project.
  Strings notes;
} Command;

static bool refuse_model(Command *c, const char *wanted, const char *asker, const char *names) {
  return diag_file_error(c->diag, c->package.path,
                         "the package has no model '%s'; give %s one of: %s", wanted, asker, names);
}

static bool pick_torch_models(Command *c, const Strings *wanted, const char *asker) {
  TorchModels picked = {0};
  Table models = {.arena = c->arena}, seen = {.arena = c->arena};
  Text names = {.arena = c->arena};
  for (size_t i = 0; i < c->torch.count; i++) {
    table_put(&models, c->torch.items[i].name, &c->torch.items[i]);
    text_format(&names, "%s%s", i ? ", " : "", c->torch.items[i].name);
  }
  for (size_t i = 0; i < wanted->count; i++) {
    const TorchFiles *files = table_get(&models, wanted->items[i]);
    if (!files)
      return refuse_model(c, wanted->items[i], asker, text_string(&names));
    if (!table_get(&seen, files->name))
      PUSH(c->arena, &picked, *files);
    table_put(&seen, files->name, files);
  }
  c->torch = picked;
  return true;
}

// A method's name goes into C, file names and the runner's arguments.
static bool pick_methods(Command *c) {
  c->joined = true;
  if (c->torch.count == 0)
    return diag_file_error(c->diag, c->package.path,
                           "a C package holds one model; leave out --methods");
  const Strings *given = &c->options->method_names, *listed = &c->manifests.methods;
  if (given->count ? !pick_torch_models(c, given, "--methods")
                   : listed->count && !pick_torch_models(c, listed, "the manifest's \"methods\""))
    return false;
  for (size_t i = 0; i < c->torch.count; i++) {
    const char *name = c->torch.items[i].name;
    if (strlen(name) > NAME_MAX_BYTES || name[strspn(name, METHOD_LETTERS)])
      return diag_file_error(c->diag, c->package.path,
                             "'%s' cannot name a method; give the model a name of at most %d "
                             "letters, digits and '_'",
                             name, NAME_MAX_BYTES);
  }
  return true;
}

static bool pick_models(Command *c) {
  const char *model = c->options->model;
  if (model)
    return c->torch.count == 0 || pick_torch_models(c, &(Strings){&model, 1, 1}, "--model");
  return !(c->options->methods || c->manifests.methods.count) || pick_methods(c);
}

static bool operators_open(Command *c) {
  if (c->torch.count == 0)
    return diag_file_error(c->diag, c->package.path,
                           "a C package calls no operators; leave out --operators");
  Operators *operators = NEW(c->arena, Operators);
  for (size_t i = 0; i < c->torch.count; i++)
    c->torch.items[i].operators = operators;
  Package *package = NEW(c->arena, Package);
  return package_read(c->arena, c->options->operators, package, c->diag) &&
         operators_read(c->arena, package, operators, &c->notes, c->diag);
}

static bool open_package(Command *c) {
  const Options *options = c->options;
  if (!package_read(c->arena, options->package, &c->package, c->diag) ||
      !torch_files_find(c->arena, &c->package, &c->torch, c->diag) ||
      !torch_manifests_read(c->arena, &c->package, &c->torch, &c->manifests, &c->notes, c->diag))
    return false;
  if (options->operators && !operators_open(c))
    return false;
  const char *given = options->name ? options->name : c->manifests.name;
  c->name = name_make(c->arena, given ? given : name_stem(c->arena, options->package));
  if (options->name && !equal(options->name, c->name))
    PUSH(c->arena, &c->notes,
         arena_format(c->arena, "'%s' cannot name a C library, so the name is '%s'", options->name,
                      c->name));
  return pick_models(c);
}

static size_t model_count(const Command *c) {
  return c->torch.count > 0 && !c->joined ? c->torch.count : 1;
}

static bool import_c_package(Command *c, Model *model, Diag *diag) {
  model->name = c->name;
  model->source_name = "model";
  if (!cpackage_import(c->arena, &c->package, model, &c->notes, diag))
    return false;
  if (c->options->model && !equal(c->options->model, model->source_name))
    return refuse_model(c, c->options->model, "--model", model->source_name);
  if (!c->options->name)
    c->name = name_make(c->arena, model->name);
  model->name = c->name;
  return true;
}

static void note_default_bounds(Command *c, const Model *model) {
  for (size_t i = 0; i < model->data_sizes.count; i++)
    if (model->data_sizes.items[i].has_default_bound)
      PUSH(c->arena, &c->notes,
           arena_format(c->arena,
                        "nothing bounds the size %s of '%s', so a run fails if it passes %d; set "
                        "that with --bound %s=N",
                        model->data_sizes.items[i].name,
                        model->is_method ? model->source_name : model->name, DEFAULT_BOUND,
                        model->data_sizes.items[i].name));
}

static bool import_torch_model(Command *c, TorchFiles *files, Model *model, Diag *diag) {
  model->name = c->name;
  model->source_name = c->joined ? c->name : files->name;
  if (model_count(c) > 1)
    model->name =
        table_unique(&c->model_names,
                     name_make(c->arena, arena_format(c->arena, "%s_%s", c->name, files->name)));
  PassOptions passes = c->options->passes;
  passes.ir = c->out;
  bool imported = c->joined
                      ? torch_import_methods(c->arena, &c->torch, passes, model, &c->notes, diag)
                      : torch_import(c->arena, files, passes, model, diag);
  size_t count;
  const Model *methods = model_methods(model, &count);
  for (size_t i = 0; i < count; i++)
    note_default_bounds(c, &methods[i]);
  if (model->drops_debugging)
    PUSH(c->arena, &c->notes,
         arena_format(c->arena,
                      "'%s' was exported with options that print, save or check tensors as it "
                      "runs; the library computes the same results and does none of that",
                      model->name));
  return torch_manifests_apply(&c->manifests, model, diag) && imported;
}

static bool import_model(Command *c, size_t index, Model *model, Diag *diag) {
  if (c->torch.count > 0 ? !import_torch_model(c, &c->torch.items[index], model, diag)
                         : !import_c_package(c, model, diag))
    return false;
  // The name stays, as programs may already call it.
  if (strstr(model->name, "__") || ends_with(model->name, "_"))
    PUSH(c->arena, &c->notes,
         arena_format(c->arena,
                      "functions such as %s_run hold '__', which C++ reserves; choose a plain "
                      "name with --name",
                      model->name));
  model_lay_out_weights(model);
  return true;
}

static bool options_are_used(Command *c, const Models *models) {
  const Bounds *bounds = &c->options->passes.bounds;
  for (size_t i = 0; i < bounds->count; i++)
    if (bounds->items[i].name && !bounds->items[i].used)
      return diag_file_error(c->diag, c->package.path,
                             "--bound names '%s', which is no size that depends on data; "
                             "'aoti-package inspect' lists those",
                             bounds->items[i].name);
  return keeps_check(c->arena, &c->options->passes.keeps, models, c->package.path, c->diag);
}

// A refused model does not hide the others, or what is known of itself.
static bool inspect(Command *c) {
  if (c->options->passes.printed && c->torch.count == 0)
    return diag_file_error(c->diag, c->package.path,
                           "a C package is not compiled, so it has no IR; leave out --ir");
  size_t count = model_count(c);
  Finding *findings = NEW_ARRAY(c->arena, Finding, count);
  bool ok = true;
  Models models = {0};
  for (size_t i = 0; i < count; i++) {
    ok = import_model(c, i, &findings[i].model, &findings[i].diag) && ok;
    PUSH(c->arena, &models, findings[i].model);
  }
  if (c->diag->failed || (ok && !options_are_used(c, &models)))
    return false;
  Inspection inspection = {c->arena, c->package.path, c->torch.count > 0, findings, count};
  if (!c->options->passes.printed)
    (c->options->json ? inspect_print_json : inspect_print_text)(&inspection, c->out);
  fflush(c->out);
  for (size_t i = 0; i < count; i++)
    if (findings[i].diag.failed)
      diag_print(&findings[i].diag, c->err);
  return ok;
}

static const char *shell_word(Arena *arena, const char *word) {
  if (!strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
    return word;
  Text text = {.arena = arena};
  for (const char *at = word; *at; at++)
    text_add(&text, *at == '\'' ? "'\\''" : (char[]){*at, '\0'});
  return arena_format(arena, "'%s'", text_string(&text));
}

static void print_next_step(const Command *c, const Models *models) {
  const char *folder = shell_word(c->arena, c->options->output);
  const char *slash = ends_with(folder, "/") ? "" : "/";
  fprintf(c->out, "Wrote %s:", folder);
  for (size_t i = 0; i < models->count; i++)
    fprintf(c->out, "%s %s", i ? "," : "", models->items[i].name);
  fprintf(c->out, ". To build it:\n  cmake -S %s -B %s%sbuild && cmake --build %s%sbuild\n", folder,
          folder, slash, folder, slash);
  if (models_have_samples(models))
    fprintf(c->out, "To check it on its GPU:\n  ctest --test-dir %s%sbuild\n", folder, slash);
}

// In PyTorch, methods of one module see each other's writes, as prefill and decode do a cache's.
static void note_state_apart(Command *c, const Models *models) {
  Table writers = {.arena = c->arena};
  for (const Model *model = models->items; model < models->items + models->count; model++)
    for (size_t i = 0; i < model->weights.count; i++) {
      const Weight *weight = &model->weights.items[i];
      if (weight->kind != AOTP_WEIGHT_STATE)
        continue;
      const Model *writer = table_get(&writers, weight->name);
      if (writer && writer != model) {
        PUSH(c->arena, &c->notes,
             arena_format(c->arena,
                          "'%s' and '%s' both write a buffer '%s', and each gets its own copy; to "
                          "share it, give --methods",
                          writer->source_name, model->source_name, weight->name));
        return;
      }
      table_put(&writers, weight->name, model);
    }
}

static bool package(Command *c) {
  const Options *options = c->options;
  size_t count = model_count(c);
  Models models = {NEW_ARRAY(c->arena, Model, count), count, count};
  for (size_t i = 0; i < count; i++)
    if (!import_model(c, i, &models.items[i], c->diag) ||
        !model_check_architectures(c->arena, &models.items[i], &options->project.architectures,
                                   &c->notes, c->diag))
      return false;
  for (size_t i = 0; i < options->tunings.count; i++)
    if (!tuning_read(c->arena, options->tunings.items[i], &models, c->diag))
      return false;
  ProjectOptions project_options = options->project;
  project_options.name = c->name;
  Project project = {0};
  if (!options_are_used(c, &models) ||
      !project_make(c->arena, &models, &project_options, &project, c->diag) ||
      !output_write(c->arena, &project, options->output, options->force, c->err, c->diag))
    return false;
  note_state_apart(c, &models);
  print_next_step(c, &models);
  return true;
}

static bool write_weights(Command *c) {
  Model model = {0};
  if (model_count(c) > 1)
    return diag_file_error(c->diag, c->package.path,
                           "it has several models, and a weights file serves one library; give "
                           "--model or --methods, as for the project");
  const Update update = {c->arena, c->options, c->out, c->err, &c->notes, c->diag};
  return import_model(c, 0, &model, c->diag) && update_write(&update, &model, &c->torch);
}

static bool execute(Command *c) {
  switch (c->options->action) {
  case ACTION_HELP:
    options_print_help(c->out);
    return true;
  case ACTION_VERSION:
    fputs("aoti-package " AOTP_VERSION "\n", c->out);
    return true;
  case ACTION_INSPECT:
    return open_package(c) && inspect(c);
  case ACTION_WEIGHTS:
    return open_package(c) && write_weights(c);
  default:
    return open_package(c) && package(c);
  }
}

int command_run(int argc, char **argv, FILE *out, FILE *err) {
  Arena arena = {0};
  Diag diag = {0};
  Options options;
  Command c = {&arena, &options, out, err, &diag, .model_names = {.arena = &arena}};
  int status = EXIT_USAGE;
  if (options_parse(&arena, argc, argv, &options, &diag))
    status = execute(&c) ? EXIT_DONE : EXIT_REFUSED;
  if (fflush(out) != 0 || ferror(out)) {
    diag_error(&diag, NOWHERE, "cannot write to standard output: %s", strerror(errno));
    status = EXIT_REFUSED;
  }
  const Member *pointer = status == EXIT_REFUSED ? mistaken_member(&c.package) : NULL;
  if (pointer)
    fprintf(err,
            "aoti-package: note: '%s' is only a pointer of Git LFS or git-annex; fetch the files, "
            "as with 'git lfs pull'\n",
            pointer->path);
  for (size_t i = 0; i < c.notes.count; i++)
    fprintf(err, "aoti-package: note: %s\n", c.notes.items[i]);
  if (diag.failed)
    diag_print(&diag, err);
  if (status == EXIT_USAGE)
    fputs("See 'aoti-package --help'.\n", err);
  arena_release(&arena);
  return status;
}
