// Lists a run's intermediate values, and makes outputs of those that --keep names.
//
// A value is one of the wrapper's `bufN` as a statement leaves it. Keeping it adds a copy right
// after that statement, so later ops may update the buffer in place, and passes see another reader.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/aten/copy.h"
#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

// A statement that added ops.
typedef struct WorkStep {
  const char *nodes, *operators; // Lists with ", " between, from its comment; or "".
  bool is_launch;
  struct Seen *result; // The one value that it computes, or NULL.
} WorkStep;

typedef struct Seen {
  const char *name;
  const Tensor *tensor;
  size_t ready; // How many ops come before it is there.
  const WorkStep *step;
  bool is_changed; // By a statement that says nothing of its source.
  const char *node;
  LIST(const NamedValue *) named;
} Seen;

typedef struct {
  Interpreter *in;
  WorkStep *step;
  size_t first_op, results;
} Statement;

static bool statement_writes(const Statement *s, const Tensor *tensor) {
  const Ops *ops = s->in->b.ops;
  for (size_t i = s->first_op; i < ops->count; i++)
    for (TensorCursor at = {.op = &ops->items[i]}; tensor_next(&at);)
      if (at.access & ACCESS_WRITE && at.tensor->offset_bytes == tensor->offset_bytes &&
          buffer_resolve(at.tensor->buffer) == buffer_resolve(tensor->buffer))
        return true;
  return false;
}

// One that is only read was filled under other names, as the parts of a concatenation are.
static void variable_see(Statement *s, const char *name) {
  Interpreter *in = s->in;
  Intermediates *all = &in->intermediates;
  bool is_buffer = starts_with(name, "buf") && isdigit((unsigned char)name[3]);
  const Variable *variable = is_buffer ? table_get(&in->variables, name) : NULL;
  if (!variable || variable->value.kind != VALUE_TENSOR)
    return;
  const Tensor *tensor = variable->value.tensor;
  name = arena_copy(in->arena, name, strlen(name) - (ends_with(name, "_handle") ? 7 : 0));
  Seen *before = table_get(&all->latest, name);
  bool written = statement_writes(s, tensor);
  bool is_moved =
      before && buffer_resolve(before->tensor->buffer) != buffer_resolve(tensor->buffer);
  if (before && (!written || before->step == s->step || (is_moved && !*s->step->nodes)))
    return;
  if (before)
    before->is_changed |= !*s->step->nodes;
  Seen *seen = NEW(in->arena, Seen);
  *seen = (Seen){.name = table_unique(&all->names, name),
                 .tensor = tensor,
                 .ready = written ? in->b.ops->count : s->first_op,
                 .step = written ? s->step : NULL};
  table_put(&all->latest, name, seen);
  size_t at = all->seen.count;
  PUSH(in->arena, &all->seen, seen);
  for (; at > 0 && all->seen.items[at - 1]->ready > seen->ready; at--) {
    all->seen.items[at] = all->seen.items[at - 1];
    all->seen.items[at - 1] = seen;
  }
  if (written && s->results++ == 0)
    s->step->result = seen;
}

static void expr_see(void *user, const Expr *expr) {
  if (expr->kind == EXPR_NAME)
    variable_see(user, expr->name);
}

// The first of a fallback's results is its main one. Nothing tells that of a kernel's.
void intermediates_note(Interpreter *in, const Stmt *stmt, size_t first_op) {
  const Ops *ops = in->b.ops;
  if (ops != &in->program->run || in->b.depth > 0 || !stmt->expr ||
      (stmt->kind != STMT_EXPR && stmt->kind != STMT_DECLARE))
    return;
  Statement s = {in, NEW(in->arena, WorkStep), first_op, 0};
  const char *nodes = in->intermediates.nodes;
  *s.step = (WorkStep){nodes ? arena_copy(in->arena, nodes, strcspn(nodes, "]\n")) : "",
                       in->b.label ? in->b.label : "", ops->items[ops->count - 1].kind == OP_LAUNCH,
                       NULL};
  expr_visit(stmt->expr, expr_see, &s);
  if (stmt->kind == STMT_DECLARE)
    variable_see(&s, stmt->name);
  if (s.step->is_launch && s.results > 1)
    s.step->result = NULL;
  PUSH(in->arena, &in->intermediates.steps, s.step);
}

// ---- Source nodes ----

// The later steps that list one node.
typedef struct Mention {
  const WorkStep *step;
  bool is_last; // In the step's list.
  const struct Mention *next;
} Mention;

static const char *last_of(const char *list) {
  const char *space = strrchr(list, ' ');
  return space ? space + 1 : list;
}

static bool is_whole(Syms *syms, const Tensor *tensor) {
  const Tensor *made = tensor->buffer->made_as;
  return sym_is(tensor->offset_bytes, 0) &&
         tensor_elements(syms, tensor) == tensor_elements(syms, made);
}

// A step's comment lists, in order, the nodes that it has any part in: those that it finishes,
// those that it only prepares for, and those whose results it reads. So its result is the value of
// its last node only if no later step ends with that node, and no later kernel has both the node
// and the step's last operator, as one does that adds a convolution's bias.
// A linear layer's bias may also be added as an operator of its own.
static bool finishes_its_node(const WorkStep *step, const Mention *later) {
  const bool may_lack_bias =
      starts_with(last_of(step->nodes), "linear") && !strstr(step->operators, "addmm");
  for (; later; later = later->next)
    if (later->is_last ||
        (later->step->is_launch && (strstr(later->step->operators, last_of(step->operators)) ||
                                    (may_lack_bias && strstr(later->step->operators, "aten.add")))))
      return false;
  return true;
}

static void nodes_assign(Interpreter *in) {
  Arena *arena = &in->program->scratch;
  Table mentions = {.arena = arena};
  for (size_t i = in->intermediates.steps.count; i-- > 0;) {
    const WorkStep *step = in->intermediates.steps.items[i];
    const char *last = last_of(step->nodes);
    Seen *result = step->result;
    if (*last && result && !result->is_changed && is_whole(in->syms, result->tensor) &&
        finishes_its_node(step, table_get(&mentions, last)))
      result->node = last;
    for (const char *at = step->nodes; *at; at += strspn(at, ", ")) {
      Bytes node = {at, strcspn(at, ", ")};
      void **slot = table_slot(&mentions, node);
      *slot = arena_copy(arena, &(Mention){step, at == last, *slot}, sizeof(Mention));
      at += node.size;
    }
  }
  arena_release(arena);
}

// ---- The manifest's names and shapes ----

static Sym symbol_find(const Program *program, const char *name) {
  for (size_t i = 0; i < program->input_sizes.count; i++)
    if (equal(program->input_sizes.items[i].variable->name, name))
      return program->input_sizes.items[i].variable;
  for (size_t i = 0; i < program->definitions.count; i++)
    if (equal(program->definitions.items[i]->name, name))
      return program->definitions.items[i];
  return NULL;
}

// Only its rank and shape are set. It is the tensor itself where the manifest gives no shape, or
// one with a symbol that the wrapper lacks.
static const Tensor *shape_stated(Interpreter *in, const Tensor *tensor, const NamedValue *named) {
  if (!named || named->rank < 0)
    return tensor;
  Syms *syms = in->syms;
  Tensor *stated = tensor_clone(in->arena, tensor);
  stated->rank = named->rank;
  int open = -1;
  for (int dim = 0; dim < named->rank; dim++) {
    StatedSize size = named->shape[dim];
    open = size.size < 0 && !size.symbol ? dim : open;
    stated->shape[dim] = size.symbol ? symbol_find(in->program, size.symbol)
                                     : sym_int(syms, size.size < 0 ? 1 : size.size);
    if (!stated->shape[dim])
      return tensor;
  }
  if (open >= 0)
    stated->shape[open] =
        sym_binary(syms, SYM_FLOOR_DIV, tensor_elements(syms, tensor),
                   sym_binary(syms, SYM_MAX, tensor_elements(syms, stated), sym_int(syms, 1)));
  return stated;
}

static void names_assign(Interpreter *in) {
  const ExportFacts *facts = &in->program->model->facts;
  Table by_name = {.arena = in->arena};
  for (size_t i = 0; i < in->intermediates.seen.count; i++)
    table_put(&by_name, in->intermediates.seen.items[i]->name, in->intermediates.seen.items[i]);
  for (size_t i = 0; i < facts->values.count; i++) {
    Seen *seen = table_get(&by_name, facts->values.items[i].buffer);
    if (seen)
      PUSH(in->arena, &seen->named, &facts->values.items[i]);
  }
}

static void value_describe(Interpreter *in, const Seen *seen) {
  const Tensor *tensor =
      shape_stated(in, seen->tensor, seen->named.count ? seen->named.items[0] : NULL);
  Intermediate value = {.buffer = seen->name,
                        .node = seen->node,
                        .nodes = seen->step ? seen->step->nodes : "",
                        .operators = seen->step ? seen->step->operators : "",
                        .dtype = tensor->dtype,
                        .rank = tensor->rank,
                        .shape_text = sizes_text(in->arena, tensor->shape, tensor->rank)};
  for (int dim = 0; dim < tensor->rank; dim++)
    value.shape[dim] =
        sym_is_constant(tensor->shape[dim]) ? tensor->shape[dim]->value : AOTP_DYNAMIC;
  for (size_t i = 0; i < seen->named.count; i++)
    PUSH(in->arena, &value.modules, seen->named.items[i]->name);
  PUSH(in->arena, &in->program->model->values, value);
}

// ---- Keeping ----

static bool value_keep(Interpreter *in, const Seen *seen, const char *name,
                       const NamedValue *named) {
  const char *at = in->graph->close->at;
  const Tensor *tensor = seen->tensor, *stated = shape_stated(in, tensor, named);
  in->b.label = arena_format(in->arena, "keep %s", seen->name);
  if (!data_sizes_settle(in, tensor, at) ||
      !build_require_equal(&in->b, tensor_elements(in->syms, stated),
                           tensor_elements(in->syms, tensor),
                           arena_format(in->arena, "the manifest's shape for '%s'", name)))
    return false;
  if (stated->rank != tensor->rank ||
      memcmp(stated->shape, tensor->shape, (size_t)tensor->rank * sizeof(Sym)) != 0)
    tensor = build_reshaped(&in->b, tensor, stated->rank, stated->shape);
  in->program->model->kept_count++;
  return output_copy(in, tensor, name);
}

static bool name_matches(const Keep *keep, const char *name) {
  return name && matches(keep->pattern, name);
}

// Each --keep takes a value once, by the first of its names that matches.
static bool keep_apply(Interpreter *in, Keep *keep, const Seen *seen, Table *kept) {
  const NamedValue *named = NULL;
  for (size_t i = 0; !named && i < seen->named.count; i++)
    named = name_matches(keep, seen->named.items[i]->name) ? seen->named.items[i] : NULL;
  const char *name = named                            ? named->name
                     : name_matches(keep, seen->node) ? seen->node
                     : name_matches(keep, seen->name) ? seen->name
                                                      : NULL;
  keep->used |= name != NULL;
  if (!name || table_get(kept, name) == seen)
    return true;
  table_put(kept, name, seen);
  return value_keep(in, seen, name, named);
}

bool intermediates_finish(Interpreter *in) {
  const Keeps *keeps = &in->program->model->keeps;
  nodes_assign(in);
  names_assign(in);
  Ops *run = &in->program->run, given = *run;
  Table kept = {.arena = in->arena};
  *run = (Ops){0};
  size_t moved = 0;
  for (size_t i = 0; i < in->intermediates.seen.count; i++) {
    const Seen *seen = in->intermediates.seen.items[i];
    value_describe(in, seen);
    for (; moved < seen->ready; moved++)
      PUSH(in->arena, run, given.items[moved]);
    if (moved > 0)
      in->b.loc = given.items[moved - 1].loc;
    for (size_t at = 0; at < keeps->count; at++)
      if (!keep_apply(in, &keeps->items[at], seen, &kept))
        return false;
  }
  for (; moved < given.count; moved++)
    PUSH(in->arena, run, given.items[moved]);
  return !in->syms->fault || fail(in, in->graph->close->at, "%s", in->syms->fault);
}
