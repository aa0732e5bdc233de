// The stored weights of a library of methods. Their order follows from the wrappers alone, so a
// weights file fits whatever the passes do.
#include "compiler/passes/methods.h"

#include "compiler/ir/uses.h"
#include "compiler/package/member_reader.h"
#include "compiler/support/text.h"
#include "runtime/hash.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES ((size_t)256 * 1024)

// One method's declaration of a weight.
typedef struct Claim {
  const Model *method;
  const Weight *weight;
  size_t place;        // Among the library's weights.
  struct Claim *first; // Of the same name, or NULL if this is it.
  bool is_compared;
  uint64_t hash; // Of its bytes, if it is compared.
} Claim;

typedef struct {
  Arena *arena;
  Model *library;
  Diag *diag;
  Table writers; // By the name of a weight: a method that writes it.
  Table firsts;  // By name: the first claim.
  LIST(Claim *) compared;
} Sharing;

static bool layouts_agree(const Weight *a, const Weight *b) {
  bool same = a->dtype == b->dtype && a->rank == b->rank && a->first_element == b->first_element &&
              a->from.size_bytes == b->from.size_bytes;
  for (int dim = 0; same && dim < a->rank; dim++)
    same = a->shape[dim] == b->shape[dim] &&
           (a->shape[dim] <= 1 || a->strides[dim] == b->strides[dim]);
  return same;
}

static bool refuse_difference(const Sharing *s, const Claim *claim, const char *how) {
  return diag_error(s->diag, NOWHERE,
                    "the methods '%s' and '%s' both have '%s', %s; export them from one module in "
                    "one state, or give the two tensors different names",
                    claim->first->method->source_name, claim->method->source_name,
                    claim->weight->name, how);
}

static void compare_later(Sharing *s, Claim *claim) {
  if (!claim->is_compared)
    PUSH(s->arena, &s->compared, claim);
  claim->is_compared = true;
}

// PyTorch numbers the constants of each graph anew, so their names say nothing across methods.
static bool weight_place(Sharing *s, Model *method, size_t index) {
  Weight *weight = &method->weights.items[index];
  if (table_get(&s->writers, weight->name))
    weight->kind = AOTP_WEIGHT_STATE;
  bool merges = weight->origin != ORIGIN_CONSTANT || weight->kind == AOTP_WEIGHT_STATE;
  Claim *claim = NEW(s->arena, Claim), *first = merges ? table_get(&s->firsts, weight->name) : NULL;
  *claim =
      (Claim){method, weight, first ? first->place : s->library->weights.count, .first = first};
  PUSH(s->arena, &method->weight_places, claim->place);
  if (!first) {
    PUSH(s->arena, &s->library->weights, *weight);
    if (merges)
      table_put(&s->firsts, weight->name, claim);
    return true;
  }
  if (!layouts_agree(first->weight, weight))
    return refuse_difference(s, claim,
                             arena_format(s->arena, "as %s and as %s",
                                          weight_layout_text(s->arena, first->weight),
                                          weight_layout_text(s->arena, weight)));
  if (weight->from.size_bytes > 0 && member_range_compare(&first->weight->from, &weight->from)) {
    compare_later(s, first);
    compare_later(s, claim);
  }
  return true;
}

static int in_package_order(const void *a, const void *b) {
  return member_range_compare(&(*(Claim *const *)a)->weight->from,
                              &(*(Claim *const *)b)->weight->from);
}

// By their hashes, as going back and forth in an archive means unpacking it again.
static bool bytes_compare(Sharing *s) {
  if (s->compared.count == 0)
    return true;
  qsort(s->compared.items, s->compared.count, sizeof(Claim *), in_package_order);
  MemberReader reader = {.diag = s->diag};
  char *block = arena_alloc(s->arena, BLOCK_BYTES, 1);
  bool ok = true;
  for (size_t i = 0; i < s->compared.count; i++) {
    const MemberRange *from = &s->compared.items[i]->weight->from;
    aotp_hash hash = {0};
    for (uint64_t done = 0; ok && done < from->size_bytes; done += BLOCK_BYTES) {
      size_t size = from->size_bytes - done < BLOCK_BYTES ? from->size_bytes - done : BLOCK_BYTES;
      ok = member_read(&reader, from->member, from->offset_bytes + done, block, size);
      aotp_hash_add(&hash, block, size);
    }
    s->compared.items[i]->hash = aotp_hash_value(&hash);
  }
  ok = member_reader_close(&reader) && ok;
  for (size_t i = 0; ok && i < s->compared.count; i++) {
    const Claim *claim = s->compared.items[i];
    if (claim->first && claim->first->hash != claim->hash)
      return refuse_difference(s, claim, "with different values");
  }
  return ok;
}

static bool folding_check(const Sharing *s, Program *program) {
  Uses uses = uses_find(program, &program->prepare);
  for (const Use *use = uses.of_op[0]; use < uses.of_op[program->prepare.count]; use++) {
    if (use->buffer->kind != BUFFER_WEIGHT)
      continue;
    const char *name = program->model->weights.items[use->buffer->index].name;
    const Model *writer = table_get(&s->writers, name);
    if (writer)
      return diag_error(s->diag, NOWHERE,
                        "the method '%s' folds '%s' into a constant, and '%s' writes it; export "
                        "without use_runtime_constant_folding",
                        program->model->source_name, name, writer->source_name);
  }
  return true;
}

static bool declares(const Model *method, const char *name) {
  for (size_t i = 0; i < method->weights.count; i++)
    if (equal(method->weights.items[i].name, name))
      return true;
  return false;
}

// A method that only reads a small buffer may hold its first value. Only a manifest can tell that
// from a method that has no use for it.
static bool baked_state_check(const Sharing *s, const Model *method, Strings *notes) {
  static const char advice[] = "export with always_keep_tensor_constants set to True and "
                               "joint_graph_constant_folding set to False";
  for (size_t i = 0; i < s->library->weights.count; i++) {
    const Weight *state = &s->library->weights.items[i];
    if (state->kind != AOTP_WEIGHT_STATE || !may_be_baked(state->rank, state->shape) ||
        declares(method, state->name))
      continue;
    const Model *writer = table_get(&s->writers, state->name);
    for (size_t at = 0; at < method->facts.baked.count; at++)
      if (equal(method->facts.baked.items[at].name, state->name))
        return diag_error(
            s->diag, NOWHERE,
            "the method '%s' writes '%s', and '%s' has its first value in a kernel; %s",
            writer->source_name, state->name, method->source_name, advice);
    if (!method->facts.lists_baked)
      PUSH(s->arena, notes,
           c_comment(s->arena,
                     arena_format(s->arena,
                                  "'%s' writes the small buffer '%s', which '%s' does not declare; "
                                  "if it reads it, PyTorch has put its first value in a kernel: %s",
                                  writer->source_name, state->name, method->source_name, advice)));
  }
  return true;
}

static void identities_join(Model *library) {
  aotp_hash hash = {0};
  for (size_t i = 0; i < library->method_count; i++) {
    const uint64_t identity = model_file_identity(&library->methods[i]);
    aotp_hash_add(&hash, &identity, sizeof identity);
  }
  library->identity = aotp_hash_value(&hash);
}

bool methods_share_weights(Program *programs, Model *library, Strings *notes, Diag *diag) {
  Arena *arena = programs->arena;
  Sharing s = {arena, library, diag, .writers = {.arena = arena}, .firsts = {.arena = arena}};
  Model *methods = library->methods, *end = methods + library->method_count;
  for (const Model *method = methods; method < end; method++)
    for (size_t i = 0; i < method->weights.count; i++)
      if (method->weights.items[i].kind == AOTP_WEIGHT_STATE)
        table_put(&s.writers, method->weights.items[i].name, method);
  for (Model *method = methods; method < end; method++)
    for (size_t i = 0; i < method->weights.count; i++)
      if (method->weights.items[i].kind == AOTP_WEIGHT_DERIVED)
        PUSH(arena, &method->weight_places, SIZE_MAX); // Linking places it.
      else if (!weight_place(&s, method, i))
        return false;
  for (size_t i = 0; i < library->method_count; i++) {
    bool ok = folding_check(&s, &programs[i]) && baked_state_check(&s, &methods[i], notes);
    arena_release(&programs[i].scratch);
    if (!ok)
      return false;
  }
  identities_join(library);
  return bytes_compare(&s);
}
