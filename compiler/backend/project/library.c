#include "compiler/backend/project/library.h"

#include "compiler/support/c_scan.h"
#include "compiler/support/embedded.h"
#include "compiler/support/text.h"

#include <inttypes.h>
#include <string.h>

// Quoting gets these through CMake's parser, but not through its lists, Make and Ninja.
static bool check_source_path(const char *path, Diag *diag) {
  for (const char *at = path; *at; at++)
    if ((unsigned char)*at < ' ' || strchr("\"#$%*:;<=>?[\\]`|\177", *at))
      return diag_file_error(diag, path,
                             "a build cannot take a file with '%c' in its path; rename it", *at);
  return true;
}

static bool plan_weights(const Model *model, WeightsMode mode, Library *library, Diag *diag) {
  if (mode == WEIGHTS_EMBED && model->payload_bytes > PROJECT_EMBED_MAX_BYTES)
    return diag_error(diag, NOWHERE,
                      "%s has %" PRIu64 " bytes of weights, and a library can hold %" PRIu64
                      "; use --weights file",
                      model->name, model->payload_bytes, PROJECT_EMBED_MAX_BYTES);
  bool embed = mode == WEIGHTS_EMBED ||
               (mode == WEIGHTS_BY_SIZE && model->payload_bytes <= PROJECT_EMBED_DEFAULT_BYTES);
  library->embeds_weights = model->payload_bytes && embed;
  library->has_weights_file = model->payload_bytes && !embed;
  return true;
}

bool source_is_header(const SourceFile *source) {
  return !ends_with(source->path, ".c");
}

const SourceFile *library_own_header(Arena *arena, const Model *model) {
  const char *header = arena_format(arena, "%s.h", model->name);
  for (size_t i = 0; i < model->sources.count; i++)
    if (!model->sources.items[i].generated && equal(basename(model->sources.items[i].path), header))
      return &model->sources.items[i];
  return NULL;
}

static bool sources_include(Arena *arena, const Model *model, const char *header) {
  const char *quoted = arena_format(arena, "\"%s\"", header);
  const char *angled = arena_format(arena, "<%s>", header);
  for (size_t i = 0; i < model->sources.count; i++) {
    const char *text = model->sources.items[i].text.data;
    if (strstr(text, quoted) || strstr(text, angled))
      return true;
  }
  return false;
}

// The first function of release 0.1.0's API that a source names; `data` is NULL if there is none.
// The list never grows, or a package that was accepted would not be: see library_own_functions.
static Bytes find_api_function(Arena *arena, const char *name, const SourceFile *source) {
  static const char functions[] = " alloc create describe destroy download error free launch load "
                                  "model_error profile reserve reset run run_host shapes stream "
                                  "unload upload wait ";
  const char *prefix = arena_format(arena, "%s_", name);
  size_t skip = strlen(prefix);
  for (Bytes word = {source->text.data, 0}; (word = c_next_token(word)).size > 0;) {
    if (starts_with(word.data, prefix) &&
        strstr(functions, arena_format(arena, " %.*s ", (int)(word.size - skip), word.data + skip)))
      return word;
  }
  return (Bytes){0};
}

// Sources that name a function of our API without including our header mean one of their own.
static bool plan_interface(Arena *arena, const Model *model, Library *library, Diag *diag) {
  bool own_header = library_own_header(arena, model) != NULL;
  if (!own_header && sources_include(arena, model, arena_format(arena, "%s.h", model->name)))
    return true;
  library->own_interface = !model->run_function && (own_header || !model->modules.count);
  for (size_t i = 0; i < model->sources.count; i++) {
    const SourceFile *file = &model->sources.items[i];
    Bytes taken = file->generated ? (Bytes){0} : find_api_function(arena, model->name, file);
    if (taken.data && model->run_function)
      return diag_error(diag, (Loc){&(Source){file->path, file->text}, taken.data},
                        "the library's API has a function called '%.*s' too; rename this one, or "
                        "choose another name for the library with --name",
                        (int)taken.size, taken.data);
    library->own_interface |= taken.data != NULL;
  }
  return true;
}

static bool declares_at_file_scope(const SourceFile *source, const char *name) {
  long depth = 0;
  for (Bytes word = {source->text.data, 0}; (word = c_next_token(word)).size > 0;) {
    depth += c_token_is(word, "{") - c_token_is(word, "}");
    if (depth <= 0 && c_token_is(word, name))
      return true;
  }
  return false;
}

static bool package_declares(const Model *model, const char *name) {
  for (size_t i = 0; i < model->sources.count; i++)
    if (!model->sources.items[i].generated &&
        declares_at_file_scope(&model->sources.items[i], name))
      return true;
  return false;
}

Strings library_own_functions(Arena *arena, const Model *model) {
  static const char guard[] = "\n#ifndef AOTP_OWN_@NAME@";
  Strings names = {0};
  for (const char *at = embedded_find("templates/model/model.h.in").data;
       (at = strstr(at, guard));) {
    at += strlen(guard);
    const char *name = arena_format(arena, "%s%.*s", model->name, (int)strcspn(at, " \n"), at);
    if (package_declares(model, name))
      PUSH(arena, &names, name);
  }
  return names;
}

bool library_plan(Arena *arena, const Model *model, const ProjectOptions *options, Library *library,
                  Diag *diag) {
  *library = (Library){.model = model, .executable = options->executable};
  if (options->executable && !model->has_main)
    return diag_error(diag, NOWHERE,
                      "--executable needs a C package with its own main, and %s has none; leave "
                      "the option out to get a library",
                      model->name);
  for (size_t i = 0; i < model->sources.count; i++)
    if (!check_source_path(model->sources.items[i].path, diag))
      return false;
  if (!plan_weights(model, options->weights, library, diag) ||
      !plan_interface(arena, model, library, diag))
    return false;
  library->needs_runtime =
      !library->own_interface || sources_include(arena, model, "runtime/api.h");
  return true;
}
