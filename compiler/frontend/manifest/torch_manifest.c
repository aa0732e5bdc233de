#include "compiler/frontend/manifest/torch_manifest.h"

#include "compiler/frontend/manifest/facts.h"
#include "compiler/support/path.h"
#include "compiler/support/text.h"

typedef struct {
  bool given;
  Strings names;
} Names;

typedef struct {
  const char *path; // NULL where there is no manifest.
  const char *name, *pytorch;
  Names inputs, outputs;
  Samples samples;
  Strings methods;
  ExportFacts facts;
} Contents;

// manifest: {"name"?, "pytorch"?, "inputs"?: [{"name"?}, ...], "outputs"?: the same, "samples"?,
//            "methods"?: [name, ...], and the keys of facts.h}
static bool check_form(Manifest *m, json_t *root) {
  static const Field tensor[] = {{"name", JSON_STRING, false}, {0}};
  static const Field top[] = {{"name", JSON_STRING, false},
                              {"pytorch", JSON_STRING, false},
                              {"inputs", JSON_ARRAY, false},
                              {"outputs", JSON_ARRAY, false},
                              {"samples", JSON_ARRAY, false},
                              {"methods", JSON_ARRAY, false},
                              {"baked", JSON_ARRAY, false},
                              {"tied", JSON_ARRAY, false},
                              {"unsaved", JSON_ARRAY, false},
                              {"values", JSON_ARRAY, false},
                              {0}};
  return manifest_check_object(m, root, top) && manifest_check_list(m, root, "inputs", tensor) &&
         manifest_check_list(m, root, "outputs", tensor) && manifest_check_samples(m, root) &&
         facts_check(m, root);
}

static bool read_names(Manifest *m, json_t *root, const char *role, Names *names) {
  json_t *list = json_object_get(root, arena_format(m->arena, "%ss", role));
  Table seen = {.arena = m->arena};
  names->given = list != NULL;
  for (size_t i = 0; i < json_array_size(list); i++) {
    m->place = arena_format(m->arena, "%ss[%zu].", role, i);
    const char *name = manifest_string(m, json_array_get(list, i), "name",
                                       arena_format(m->arena, "%s%zu", role, i));
    if (!manifest_check_new_name(m, &seen, name))
      return false;
    PUSH(m->arena, &names->names, name);
  }
  return true;
}

static bool read_contents(Manifest *m, json_t *root, Contents *contents) {
  contents->path = m->source->name;
  contents->name = manifest_string(m, root, "name", NULL);
  contents->pytorch = manifest_string(m, root, "pytorch", NULL);
  return read_names(m, root, "input", &contents->inputs) &&
         read_names(m, root, "output", &contents->outputs) &&
         manifest_read_samples(m, root, &contents->samples) &&
         manifest_read_strings(m, json_object_get(root, "methods"), "methods",
                               &contents->methods) &&
         facts_read(m, root, &contents->facts);
}

static void note_left_out(Arena *arena, const Diag *form, Strings *notes) {
  const char *line = form->line ? arena_format(arena, ":%zu", form->line) : "";
  PUSH(arena, notes,
       c_comment(arena, arena_format(arena, "%s%s is left out, as no manifest of ours: %s",
                                     form->file, line, form->message)));
}

static bool read_file(Manifest m, const char *folder, Contents *contents, Strings *notes) {
  const Member *member =
      package_find(m.arena, m.package, arena_format(m.arena, "%s/" MANIFEST_PATH, folder));
  if (!member)
    return true;
  m.source = &member->source;
  Manifest trial = m;
  trial.diag = NEW(m.arena, Diag);
  json_t *root = manifest_parse(&trial);
  bool ours = root && check_form(&trial, root);
  bool ok = !ours || read_contents(&m, root, contents);
  json_decref(root);
  if (!ours)
    note_left_out(m.arena, trial.diag, notes);
  return ok;
}

static bool describes_a_model(const Contents *contents) {
  const ExportFacts *facts = &contents->facts;
  return contents->inputs.given || contents->outputs.given || contents->samples.count ||
         facts->lists_baked || facts->lists_unsaved || facts->tied.count || facts->values.count;
}

static bool read_for_model(Manifest m, const TorchFiles *files, const Contents *top, bool alone,
                           Contents *own, Strings *notes) {
  const char *folder = path_folder(m.arena, files->wrapper->name);
  if (*folder && !read_file(m, folder, own, notes))
    return false;
  if (own->name || own->methods.count)
    PUSH(m.arena, notes,
         c_comment(m.arena,
                   arena_format(m.arena, "%s: \"%s\" is read only at the top of the package",
                                own->path, own->name ? "name" : "methods")));
  if (!describes_a_model(top))
    return true;
  if (!alone || own->path)
    return diag_file_error(
        m.diag, top->path, "%s; give inputs, outputs and samples in '%s/" MANIFEST_PATH "'%s",
        alone ? "the model has a manifest of its own" : "the package has several models", folder,
        alone ? " alone" : ", and so for each");
  *own = *top;
  return true;
}

static bool samples_check(const TorchManifests *manifests, Diag *diag) {
  for (size_t i = 0; i < manifests->samples.count; i++) {
    const char *method = manifests->samples.items[i].method;
    if (!method || !table_get(&manifests->by_model, method))
      return diag_file_error(diag, manifests->path,
                             "\"samples[%zu].method\": must name a model of the package", i);
  }
  return true;
}

bool torch_manifests_read(Arena *arena, const Package *package, const TorchModels *models,
                          TorchManifests *manifests, Strings *notes, Diag *diag) {
  const Manifest m = {.arena = arena, .package = package, .diag = diag, .place = ""};
  Contents top = {0};
  if (models->count && !read_file(m, ".", &top, notes))
    return false;
  *manifests = (TorchManifests){
      .path = top.path, .name = top.name, .methods = top.methods, .by_model = {.arena = arena}};
  if (top.samples.count && top.samples.items->method) {
    manifests->samples = top.samples;
    top.samples = (Samples){0};
  }
  for (size_t i = 0; i < models->count; i++) {
    Contents *own = NEW(arena, Contents);
    if (!read_for_model(m, &models->items[i], &top, models->count == 1, own, notes))
      return false;
    models->items[i].version = own->pytorch ? own->pytorch : top.pytorch;
    models->items[i].facts = &own->facts;
    table_put(&manifests->by_model, models->items[i].name, own);
  }
  return samples_check(manifests, diag);
}

static bool apply_names(const char *path, const char *key, const Names *names, TensorSpec *tensors,
                        size_t count, Diag *diag) {
  if (names->given && names->names.count != count)
    return diag_file_error(diag, path,
                           "\"%s\": lists %zu, and the model has %zu; list each tensor, in the "
                           "order that 'aoti-package inspect' shows",
                           key, names->names.count, count);
  for (size_t i = 0; i < names->names.count; i++)
    tensors[i].info.name = names->names.items[i];
  return true;
}

static const Model *method_named(const Model *model, const char *name) {
  size_t count;
  const Model *methods = model_methods(model, &count);
  for (size_t i = 0; i < count; i++)
    if (equal(name, methods[i].source_name))
      return &methods[i];
  return NULL;
}

// The samples of the whole package are taken all or none, as each may need the state that the
// others leave.
static bool samples_fit(const Samples *samples, const Model *model) {
  for (size_t i = 0; i < samples->count; i++)
    if (!method_named(model, samples->items[i].method))
      return false;
  return samples->count > 0;
}

static void sample_add(Arena *arena, SampleRun sample, const Model *method, Model *model) {
  sample.method = method->is_method ? method->source_name : NULL;
  sample.kept_count = method->kept_count;
  PUSH(arena, &model->samples, sample);
}

static void kept_names_settle(Arena *arena, const Model *method) {
  Table names = {.arena = arena};
  for (size_t i = 0; method->kept_count && i < method->outputs.count; i++)
    method->outputs.items[i].info.name = table_unique(&names, method->outputs.items[i].info.name);
}

bool torch_manifests_apply(const TorchManifests *manifests, Model *model, Diag *diag) {
  Arena *arena = manifests->by_model.arena;
  size_t count;
  const Model *methods = model_methods(model, &count);
  const Samples *all = &manifests->samples;
  const bool takes_all = samples_fit(all, model);
  for (size_t i = 0; takes_all && i < all->count; i++)
    sample_add(arena, all->items[i], method_named(model, all->items[i].method), model);
  for (const Model *method = methods; method < methods + count; method++) {
    const Contents *own = table_get(&manifests->by_model, method->source_name);
    for (size_t i = 0; !takes_all && i < own->samples.count; i++)
      sample_add(arena, own->samples.items[i], method, model);
    if (!apply_names(own->path, "inputs", &own->inputs, method->inputs.items, method->inputs.count,
                     diag) ||
        !apply_names(own->path, "outputs", &own->outputs, method->outputs.items,
                     method->outputs.count - method->kept_count, diag))
      return false;
    kept_names_settle(arena, method);
  }
  return true;
}
