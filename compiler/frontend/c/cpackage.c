#include "compiler/frontend/c/cpackage.h"

#include "compiler/frontend/c/manifest.h"
#include "compiler/ptx/links.h"
#include "compiler/support/c_scan.h"
#include "compiler/support/path.h"
#include "compiler/support/text.h"
#include "runtime/budget.h"
#include "runtime/hash.h"
#include "runtime/layout.h"

#include <string.h>

#define MAX_MODULE_NAME_BYTES 64

typedef struct {
  Arena *arena;
  const Package *package;
  Model *model;
  Diag *diag;
  Table ambiguous; // The member that made each __NAME_start stand for more than one file.
  CFacts facts;
  size_t plain_sources; // Those that come before the files taken only for being included.
} Import;

static bool is_source(const Member *member) {
  return ends_with(member->path, ".c") || ends_with(member->path, ".h") ||
         ends_with(member->path, ".inc");
}

static const char *symbol_for(Arena *arena, const char *name) {
  return arena_format(arena, "__%s_start", c_identifier(arena, name, ""));
}

static const char *stem_symbol(Arena *arena, const char *path) {
  return symbol_for(arena, path_stem(arena, path));
}

static const char *path_symbol(Arena *arena, const char *path) {
  return symbol_for(arena, arena_copy(arena, path, (size_t)(path_extension(path) - path)));
}

static bool check_links(Import *im) {
  const size_t count = im->model->modules.count;
  const PtxModule **modules = NEW_ARRAY(im->arena, const PtxModule *, count);
  for (size_t i = 0; i < count; i++)
    if (!ptx_check_functions(modules[i] = im->model->modules.items[i].ptx, im->diag))
      return false;
  return ptx_check_variables(modules, count, im->diag);
}

// A second copy of a file, in another folder, adds nothing.
static bool read_modules(Import *im) {
  Table names = {.arena = im->arena}, firsts = {.arena = im->arena};
  for (size_t i = 0; i < im->package->members.count; i++) {
    const Member *member = &im->package->members.items[i];
    if (!ends_with(member->path, ".ptx"))
      continue;
    const char *symbol = stem_symbol(im->arena, member->path);
    const Member *first = table_get(&firsts, symbol);
    if (first && equal(first->source.text.data, member->source.text.data))
      continue;
    table_put(first ? &im->ambiguous : &firsts, symbol, member);
    PtxModule *ptx = NEW(im->arena, PtxModule);
    if (!ptx_parse(im->arena, &member->source, ptx, im->diag))
      return false;
    const char *name = c_identifier(im->arena, path_stem(im->arena, member->path), "ptx_");
    name = table_unique(&names, arena_format(im->arena, "%.*s", MAX_MODULE_NAME_BYTES, name));
    PUSH(im->arena, &im->model->modules, (Module){.name = name, .ptx = ptx, .alias = symbol});
  }
  return check_links(im);
}

// Files of one name go by their paths: a/foo.ptx is __a_foo_start.
static bool settle_aliases(Import *im) {
  Table aliases = {.arena = im->arena};
  for (size_t i = 0; i < im->model->modules.count; i++) {
    Module *module = &im->model->modules.items[i];
    const char *path = module->ptx->source.name;
    const Member *other = table_get(&im->ambiguous, module->alias);
    const Loc *use = table_get(&im->facts.names, module->alias);
    if (other && use && !equal(other->path, path))
      return diag_error(im->diag, *use, "%s could be '%s' or '%s'; rename one of the files%s",
                        module->alias, path, other->path,
                        strchr(path, '/')
                            ? arena_format(im->arena, ", or write %s", path_symbol(im->arena, path))
                            : "");
    if (other)
      module->alias = path_symbol(im->arena, path);
    const char *taken = table_get(&aliases, module->alias);
    if (taken)
      return diag_file_error(im->diag, path,
                             "its fatbin would be %s, as that of '%s' is; rename one",
                             module->alias, taken);
    table_put(&aliases, module->alias, path);
  }
  return true;
}

static void list_kernels(Import *im) {
  Model *model = im->model;
  Table seen = {.arena = im->arena}, repeated = {.arena = im->arena};
  for (size_t i = 0; i < model->modules.count; i++) {
    const PtxModule *ptx = model->modules.items[i].ptx;
    for (size_t j = 0; j < ptx->entries.count; j++) {
      const PtxEntry *entry = &ptx->entries.items[j];
      table_put(table_get(&seen, entry->name) ? &repeated : &seen, entry->name, entry);
      PUSH(im->arena, &model->kernels,
           (Kernel){
               .name = entry->name, .entry = entry->name, .module = i, .opaque = entry->opaque});
    }
  }
  for (size_t i = 0; i < model->kernels.count; i++) {
    Kernel *kernel = &model->kernels.items[i];
    if (table_get(&repeated, kernel->entry))
      kernel->name = arena_format(
          im->arena, "%s:%s", model->modules.items[kernel->module].ptx->source.name, kernel->entry);
  }
}

// Sources that call the driver can make any kind of launch themselves.
static bool check_launches(Import *im) {
  for (size_t i = 0; i < im->model->modules.count && !im->model->calls_driver; i++) {
    const PtxModule *ptx = im->model->modules.items[i].ptx;
    for (size_t j = 0; j < ptx->entries.count; j++) {
      const PtxEntry *entry = &ptx->entries.items[j];
      if (entry->special_launch)
        return diag_error(im->diag, entry->loc,
                          "the kernel '%s' uses %s, so it needs a cooperative or cluster launch, "
                          "which the runtime does not make; launch it through cuda.h",
                          entry->name, entry->special_launch);
    }
  }
  return true;
}

static bool read_manifest(Import *im) {
  const Member *manifest = package_find(im->arena, im->package, MANIFEST_PATH);
  if (manifest)
    return manifest_read(im->arena, im->package, &manifest->source, im->model, im->diag);
  for (size_t i = 0; i < im->package->members.count; i++) {
    const char *path = im->package->members.items[i].path;
    if (strcasecmp(path_base(path), MANIFEST_PATH) == 0)
      return diag_file_error(im->diag, path,
                             "a manifest is read only as '" MANIFEST_PATH
                             "' at the top of the package; move or rename this file");
  }
  return true;
}

// How the sources spell the member's base name where they include it; NULL if they do not.
static const char *included_as(const CFacts *facts, const Member *member) {
  const char *base = path_base(member->path), *spelled = table_get(&facts->includes, base);
  spelled = spelled ? spelled : table_get(&facts->embedded, base);
  return spelled || !facts->includes_macro ? spelled : table_get(&facts->in_macros, base);
}

// Extensions are in lower case by now, so a header gets back the spelling it is included by.
static void source_add(Import *im, const Member *member, Bytes text) {
  const char *path = member->path, *base = path_base(path);
  const char *spelled = included_as(&im->facts, member);
  if (spelled)
    path = arena_format(im->arena, "%.*s%s", (int)(base - path), path, spelled);
  PUSH(
      im->arena, &im->model->sources,
      (SourceFile){path, text,
                   .bracketed = im->facts.includes_macro || table_get(&im->facts.bracketed, base)});
}

// Sets the text of each file that is included and is no source by its name. It may include others.
static bool read_included(Import *im, Source *included) {
  uint64_t held_bytes = 0;
  for (bool grew = true; grew;) {
    grew = false;
    for (size_t i = 0; i < im->package->members.count; i++) {
      const Member *member = &im->package->members.items[i];
      if (is_source(member) || included[i].name || !included_as(&im->facts, member))
        continue;
      const bool as_text = !table_get(&im->facts.embedded, path_base(member->path));
      included[i].name = member->path;
      if (!package_hold(im->arena, im->package, member, as_text, &held_bytes, &included[i].text,
                        im->diag))
        return false;
      if (as_text)
        c_scan(&im->facts, &included[i]);
      grew = true;
    }
  }
  return true;
}

static bool read_sources(Import *im) {
  Model *model = im->model;
  const Member *members = im->package->members.items;
  const size_t count = im->package->members.count;
  im->facts = c_facts_new(im->arena, model->run_function);
  for (size_t i = 0; i < count; i++)
    if (is_source(&members[i]))
      c_scan(&im->facts, &members[i].source);
  Source *included = NEW_ARRAY(im->arena, Source, count);
  if (!read_included(im, included))
    return false;
  for (size_t i = 0; i < count; i++)
    if (is_source(&members[i]))
      source_add(im, &members[i], members[i].source.text);
  im->plain_sources = model->sources.count;
  for (size_t i = 0; i < count; i++)
    if (included[i].name)
      source_add(im, &members[i], included[i].text);
  model->calls_driver = im->facts.calls_driver;
  model->has_main = im->facts.has_main;
  if (model->run_function && !table_get(&im->facts.names, model->run_function))
    return diag_file_error(im->diag, MANIFEST_PATH,
                           "\"run\": no source has '%s'; define void %s(aotp_run *run)",
                           model->run_function, model->run_function);
  return true;
}

static bool check_has_code(Import *im) {
  for (size_t i = 0; i < im->package->members.count; i++) {
    const char *path = im->package->members.items[i].path;
    if (ends_with(path, ".c") || ends_with(path, ".ptx"))
      return true;
  }
  for (size_t i = 0; i < im->package->members.count; i++) {
    const char *path = im->package->members.items[i].path;
    if (ends_with(path, ".pt2"))
      return diag_file_error(im->diag, im->package->path,
                             "it holds the package '%s'; give that file itself", path);
  }
  return diag_file_error(im->diag, im->package->path,
                         "it has no *.wrapper.cpp, .c or .ptx file; give the .pt2 file from "
                         "torch._inductor.aoti_compile_and_package, or a package of C and PTX");
}

static void note_unbuilt(Import *im, Strings *notes) {
  size_t count = 0;
  const char *first = NULL;
  for (size_t i = 0; i < im->package->members.count; i++) {
    const char *path = im->package->members.items[i].path;
    if (strstr(" .cu .cpp .cc .cxx .s .cubin .fatbin .o .a .so ",
               arena_format(im->arena, " %s ", path_extension(path))) &&
        !included_as(&im->facts, &im->package->members.items[i]) && count++ == 0)
      first = path;
  }
  if (first)
    PUSH(im->arena, notes,
         arena_format(im->arena, "only .c and .ptx files are built; left out: '%s'%s", first,
                      count > 1 ? arena_format(im->arena, " and %zu more", count - 1) : ""));
}

static uint64_t code_identity(const Model *model, size_t source_count) {
  aotp_hash hash = {0};
  for (size_t i = 0; i < source_count; i++)
    aotp_hash_add(&hash, model->sources.items[i].text.data, model->sources.items[i].text.size + 1);
  for (size_t i = 0; i < model->modules.count; i++) {
    Bytes text = model->modules.items[i].ptx->source.text;
    aotp_hash_add(&hash, text.data, text.size + 1);
  }
  return aotp_hash_value(&hash);
}

// Of tensors with fixed shapes.
static int64_t staging_bytes(const TensorSpec *specs, size_t count) {
  uint64_t total = 0;
  for (size_t i = 0; i < count; i++) {
    aotp_tensor tensor = {.dtype = specs[i].info.dtype, .rank = specs[i].info.rank};
    memcpy(tensor.shape, specs[i].info.shape, sizeof tensor.shape);
    total += aotp_padded(aotp_layout_bytes(&tensor));
  }
  return (int64_t)total;
}

bool cpackage_import(Arena *arena, const Package *package, Model *model, Strings *notes,
                     Diag *diag) {
  Import im = {arena, package, model, diag, .ambiguous = {.arena = arena}};
  if (!check_has_code(&im) || !read_modules(&im))
    return false;
  list_kernels(&im);
  if (!read_manifest(&im) || !read_sources(&im) || !settle_aliases(&im) || !check_launches(&im))
    return false;
  note_unbuilt(&im, notes);
  model->live_bytes = -1;
  model->staging_bytes = staging_bytes(model->inputs.items, model->inputs.count) +
                         staging_bytes(model->outputs.items, model->outputs.count);
  model->identity = code_identity(model, im.plain_sources);
  if (model->sources.count > im.plain_sources)
    model->identity_2 = code_identity(model, model->sources.count);
  return true;
}
