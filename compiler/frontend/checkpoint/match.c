#include "compiler/frontend/checkpoint/match.h"

#include "compiler/frontend/checkpoint/literals.h"
#include "compiler/frontend/checkpoint/naming.h"
#include "compiler/package/member_reader.h"
#include "compiler/support/convert.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"
#include "runtime/layout.h"

#include <string.h>

#define MAX_NOTED_NAMES 8
#define BLOCK_BYTES ((size_t)32 * 1024)

typedef struct {
  Arena *arena;
  const Model *model;
  const Checkpoint *checkpoint;
  Match *match;
  Naming naming;
  MemberReader reader;
  Table declared, tied, unsaved; // By name; `tied` gives its group.
  bool lists_baked, lists_unsaved;
  bool *used; // For each saved tensor.
} Matcher;

static void PRINTF_LIKE(2, 3) fault(Matcher *m, const char *format, ...) {
  va_list args;
  va_start(args, format);
  PUSH(m->arena, &m->match->faults, c_comment(m->arena, arena_vformat(m->arena, format, args)));
  va_end(args);
}

static bool is_ignored(const Matcher *m, const char *name) {
  return matches_any(&m->naming.options->ignored, name);
}

static bool bytes_agree(Matcher *m, const MemberRange *a, const MemberRange *b) {
  bool same = a->size_bytes == b->size_bytes;
  char x[BLOCK_BYTES], y[BLOCK_BYTES];
  MemberReader other = {.diag = m->reader.diag};
  for (uint64_t done = 0; same && member_range_compare(a, b) && done < a->size_bytes;
       done += BLOCK_BYTES) {
    size_t size = a->size_bytes - done < BLOCK_BYTES ? a->size_bytes - done : BLOCK_BYTES;
    same = member_read(&m->reader, a->member, a->offset_bytes + done, x, size) &&
           member_read(&other, b->member, b->offset_bytes + done, y, size) && !memcmp(x, y, size);
  }
  return member_reader_close(&other) && same;
}

static const SavedTensor *take(Matcher *m, const char *name) {
  const SavedTensor *saved = naming_lookup(&m->naming, name);
  if (saved)
    m->used[saved - m->checkpoint->items] = true;
  return saved;
}

// By any of its names. Those that the model does not hold apart must still be one tensor.
static const SavedTensor *source_find(Matcher *m, const char *name) {
  const SavedTensor *source = take(m, name);
  const Strings *group = table_get(&m->tied, name);
  for (size_t i = 0; group && i < group->count; i++) {
    const SavedTensor *other = take(m, group->items[i]);
    if (source && other && !table_get(&m->declared, group->items[i]) &&
        !bytes_agree(m, &source->from, &other->from))
      fault(m, "'%s' and '%s' were one tensor at the export, and differ in the checkpoint",
            source->name, other->name);
    source = source ? source : other;
  }
  return source;
}

static bool has_shape(const aotp_tensor *tensor, int rank, const int64_t *shape) {
  return tensor->rank == rank && !memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape);
}

static bool source_fits(Matcher *m, const SavedTensor *source, const aotp_tensor *wanted) {
  const aotp_tensor *saved = &source->layout;
  if (!saved->dtype)
    fault(m, "'%s' has an unknown type, or over %d dimensions", source->name, AOTP_MAX_RANK);
  else if (!has_shape(saved, wanted->rank, wanted->shape))
    fault(m, "'%s' has shape %s, and the model needs %s", source->name,
          counts_text(m->arena, saved->shape, saved->rank),
          counts_text(m->arena, wanted->shape, wanted->rank));
  else if (!convert_is_possible(wanted->dtype, saved->dtype))
    fault(m, "'%s' is %s, and the model needs %s; quantise it as for the export", source->name,
          aotp_dtype_name(saved->dtype), aotp_dtype_name(wanted->dtype));
  else
    return true;
  return false;
}

// A checkpoint that keeps one name of a tied tensor may have kept the other.
static void missing_fault(Matcher *m, const Weight *weight) {
  const SavedTensor *like = NULL;
  size_t count = 0;
  for (size_t i = 0;
       weight->rank > 1 && m->match->faults.count < MAX_NOTED_NAMES && i < m->checkpoint->count;
       i++)
    if (has_shape(&m->checkpoint->items[i].layout, weight->rank, weight->shape)) {
      like = &m->checkpoint->items[i];
      count++;
    }
  if (count == 1)
    fault(m, "'%s' is missing; if it is tied to '%s', give --rename %s=%s", weight->name,
          like->name, like->name, weight->name);
  else
    fault(m, "'%s' is missing", weight->name);
}

// `unsure` gets a buffer that may be missing only because no state_dict holds it.
static void weight_match(Matcher *m, size_t index, Strings *unsure) {
  const Weight *weight = &m->model->weights.items[index];
  if (weight->kind == AOTP_WEIGHT_DERIVED)
    return;
  const SavedTensor *source = source_find(m, weight->name);
  const aotp_tensor wanted = weight_view(weight);
  if (is_ignored(m, weight->name) ||
      (source ? is_ignored(m, source->name) : table_get(&m->unsaved, weight->name) != NULL))
    return;
  if (source && source_fits(m, source, &wanted)) {
    m->match->sources[index] = source;
    m->match->count++;
  } else if (starts_with(weight->name, FROZEN_PREFIX)) {
    fault(m, "'%s' was computed from the parameters; export without freezing", weight->name);
  } else if (!source && weight->origin == ORIGIN_BUFFER && !m->lists_unsaved) {
    PUSH(m->arena, unsure, weight->name);
  } else if (!source && weight->origin != ORIGIN_CONSTANT) {
    missing_fault(m, weight);
  }
}

static const void *small_read(Matcher *m, const SavedTensor *saved) {
  void *data = arena_alloc(m->arena, saved->from.size_bytes + 1, 1);
  member_read(&m->reader, saved->from.member, saved->from.offset_bytes, data,
              saved->from.size_bytes); // Closing the reader tells of a failure.
  return data;
}

static void baked_check(Matcher *m, const BakedTensor *baked) {
  const SavedTensor *source = source_find(m, baked->name);
  const aotp_tensor *old = &baked->tensor;
  if (!source || is_ignored(m, baked->name) || is_ignored(m, source->name) ||
      !source_fits(m, source, old))
    return;
  void *now = arena_alloc(m->arena, aotp_layout_bytes(old) + 1, 1);
  if (!convert_elements(now, old->dtype, small_read(m, source), source->layout.dtype,
                        aotp_layout_count(old)) ||
      memcmp(now, old->data, aotp_layout_bytes(old)) != 0)
    fault(m, "'%s' was baked into a kernel with another value", source->name);
}

// One method may declare a tensor that another has baked in.
static void method_baked_check(Matcher *m, const Model *method) {
  Table declared = {.arena = m->arena};
  for (size_t i = 0; i < method->weights.count; i++)
    table_put(&declared, method->weights.items[i].name, method);
  for (size_t i = 0; i < method->facts.baked.count; i++)
    if (!table_get(&declared, method->facts.baked.items[i].name))
      baked_check(m, &method->facts.baked.items[i]);
}

static void names_note(Matcher *m, const Strings *names, const char *about, Strings *notes) {
  Text text = {.arena = m->arena};
  for (size_t i = 0; i < names->count && i < MAX_NOTED_NAMES; i++)
    text_format(&text, "%s'%s'", i ? ", " : "", names->items[i]);
  if (names->count > MAX_NOTED_NAMES)
    text_format(&text, " and %zu more", names->count - MAX_NOTED_NAMES);
  if (names->count)
    PUSH(m->arena, notes, c_comment(m->arena, arena_format(m->arena, "%s: %s", about, text.data)));
}

// A layer that a norm was folded into may keep its names and shapes, so that its unfolded tensors
// would fit. A branch that the model does not use leaves its layers over too, and not only norms.
static void folded_norms_check(Matcher *m, const Strings *norms, size_t layer_count) {
  if (norms->count > layer_count)
    fault(m,
          "the model has no '%s', as when batch norms are folded into their layers before the "
          "export; fold the checkpoint's in the same way, or give --ignore for norms that the "
          "model does not use",
          norms->items[0]);
}

// Batch normalisation's counter is in every state_dict, and in no computation.
static void leftovers_check(Matcher *m, const TorchModels *torch, Strings *notes) {
  const Table literals = m->lists_baked ? (Table){0} : literals_find(m->arena, torch);
  Strings unused = {0}, found = {0}, norms = {0};
  size_t layer_count = 0;
  for (size_t i = 0; i < m->checkpoint->count; i++) {
    const SavedTensor *saved = &m->checkpoint->items[i];
    const aotp_tensor *layout = &saved->layout;
    if (m->used[i] || saved->is_alias || !naming_covers(&m->naming, saved) ||
        ends_with(saved->name, "num_batches_tracked") || is_ignored(m, saved->name))
      continue;
    if (m->lists_baked || !torch->count || !layout->dtype ||
        !may_be_baked(layout->rank, layout->shape)) {
      PUSH(m->arena, &unused, saved->name);
      layer_count += layout->rank > 1;
      if (ends_with(saved->name, "running_var"))
        PUSH(m->arena, &norms, saved->name);
    } else if (literals_include(&literals, small_read(m, saved), layout->dtype,
                                aotp_layout_count(layout))) {
      PUSH(m->arena, &found, saved->name);
    } else {
      fault(m,
            "'%s' is so small that it was baked into a kernel, and no kernel has its new values; "
            "if the model does not use it, give --ignore %s",
            saved->name, saved->name);
    }
  }
  folded_norms_check(m, &norms, layer_count);
  names_note(m, &found,
             "these are taken to be baked in unchanged, as kernels have their numbers; the package "
             "does not record whose those are",
             notes);
  names_note(m, &unused, "the model has no use for these tensors of the checkpoint", notes);
}

static Strings facts_gather(Matcher *m) {
  size_t count;
  const Model *methods = model_methods(m->model, &count);
  m->lists_baked = m->lists_unsaved = true;
  for (const Model *method = methods; method < methods + count; method++) {
    const ExportFacts *facts = &method->facts;
    m->lists_baked &= facts->lists_baked;
    m->lists_unsaved &= facts->lists_unsaved;
    for (size_t i = 0; i < facts->unsaved.count; i++)
      table_put(&m->unsaved, facts->unsaved.items[i], facts);
    for (size_t i = 0; i < facts->tied.count; i++)
      for (size_t at = 0; at < facts->tied.items[i].count; at++)
        table_put(&m->tied, facts->tied.items[i].items[at], &facts->tied.items[i]);
  }
  Strings parameters = {0}, buffers = {0};
  for (size_t i = 0; i < m->model->weights.count; i++) {
    const Weight *weight = &m->model->weights.items[i];
    table_put(&m->declared, weight->name, weight);
    if (weight->kind != AOTP_WEIGHT_DERIVED && weight->origin == ORIGIN_PARAMETER)
      PUSH(m->arena, &parameters, weight->name);
    else if (weight->kind != AOTP_WEIGHT_DERIVED && weight->origin == ORIGIN_BUFFER)
      PUSH(m->arena, &buffers, weight->name);
  }
  return parameters.count ? parameters : buffers;
}

bool checkpoint_match(Arena *arena, const Model *model, const TorchModels *torch,
                      const Checkpoint *checkpoint, const MatchOptions *options, Match *match,
                      Strings *notes, Diag *diag) {
  const Table empty = {.arena = arena};
  *match = (Match){.sources = NEW_ARRAY(arena, const SavedTensor *, model->weights.count)};
  Matcher m = {arena,
               model,
               checkpoint,
               match,
               .reader = {.diag = diag},
               .declared = empty,
               .tied = empty,
               .unsaved = empty,
               .used = NEW_ARRAY(arena, bool, checkpoint->count)};
  const Strings wanted = facts_gather(&m);
  if (!naming_find(arena, checkpoint, &wanted, options, &m.naming, diag))
    return false;
  const Rename *prefix = &m.naming.prefix;
  if (!equal(prefix->saved, prefix->declared))
    PUSH(arena, notes,
         c_comment(arena,
                   arena_format(arena, "the model's '%sX' is read from the checkpoint's '%sX'",
                                prefix->declared, prefix->saved)));
  Strings unsure = {0};
  for (size_t i = 0; i < model->weights.count; i++)
    weight_match(&m, i, &unsure);
  names_note(&m, &unsure, "the checkpoint lacks these buffers, which keep the package's values",
             notes);
  size_t count;
  const Model *methods = model_methods(model, &count);
  for (size_t i = 0; i < count; i++)
    method_baked_check(&m, &methods[i]);
  leftovers_check(&m, torch, notes);
  return member_reader_close(&m.reader);
}
