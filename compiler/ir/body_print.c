// A body as text, for `inspect --ir`.
#include "compiler/ir/body.h"

#include "runtime/dtype.h"

#include <string.h>

typedef struct {
  const Body *body;
  const char **texts; // By id.
} Printer;

static const char *const axis_names[] = {"x", "y", "z", "r"};

static const char *element_text(const Printer *p, const Tensor *tensor, const char *index) {
  Arena *arena = p->body->arena;
  const char *offset =
      sym_is(tensor->offset_bytes, 0)
          ? ""
          : arena_format(arena, "+%s", sym_operand_text(arena, tensor->offset_bytes));
  return arena_format(arena, "%%%s%s[%s]",
                      c_identifier(arena, buffer_resolve(tensor->buffer)->name, "v"), offset,
                      index);
}

static const char *node_text(const Printer *p, const BodyNode *node) {
  static const char *const names[] = {[BODY_NEGATE] = "-",
                                      [BODY_NOT] = "~",
                                      [BODY_ADD] = "+",
                                      [BODY_SUBTRACT] = "-",
                                      [BODY_MULTIPLY] = "*",
                                      [BODY_DIVIDE] = "/",
                                      [BODY_REMAINDER] = "%",
                                      [BODY_MINIMUM] = "min",
                                      [BODY_MAXIMUM] = "max",
                                      [BODY_AND] = "&",
                                      [BODY_OR] = "|",
                                      [BODY_XOR] = "^",
                                      [BODY_EQUAL] = "==",
                                      [BODY_UNEQUAL] = "!=",
                                      [BODY_LESS] = "<",
                                      [BODY_LESS_EQUAL] = "<=",
                                      [BODY_WHERE] = "where",
                                      [BODY_REDUCE_SUM] = "row_sum",
                                      [BODY_REDUCE_MAX] = "row_max",
                                      [BODY_REDUCE_MIN] = "row_min",
                                      [BODY_REDUCE_ANY] = "row_any"};
  Arena *arena = p->body->arena;
  const char *a = node->a ? p->texts[node->a->id] : "", *b = node->b ? p->texts[node->b->id] : "";
  const char *c = node->c ? p->texts[node->c->id] : "", *name = names[node->op];
  switch (node->op) {
  case BODY_REAL:
    return arena_format(arena, "%.7g", node->real);
  case BODY_INTEGER:
    a = sym_text(arena, node->integer);
    return strchr(a, ' ') ? arena_format(arena, "(%s)", a) : a;
  case BODY_INDEX:
    return axis_names[node->axis];
  case BODY_LOAD:
    a = element_text(p, node->tensor, a);
    return node->b ? arena_format(arena, "(%s if %s else %s)", a, b, c) : a;
  case BODY_CAST:
    return arena_format(arena, "%s(%s)", aotp_dtype_name(node->type), a);
  case BODY_NEGATE:
  case BODY_NOT:
    return arena_format(arena, "%s%s", name, a);
  default:
    name = node->op == BODY_CALL ? node->function : name;
    if (name[0] < 'a' || name[0] > 'z')
      return arena_format(arena, "(%s %s %s)", a, name, b);
    return arena_format(arena, "%s(%s%s%s%s%s)", name, a, *b ? ", " : "", b, *c ? ", " : "", c);
  }
}

static void use_count(size_t *uses, const BodyNode *a, const BodyNode *b, const BodyNode *c) {
  const BodyNode *nodes[] = {a, b, c};
  for (size_t i = 0; i < COUNT(nodes) && nodes[i]; i++)
    uses[nodes[i]->id]++;
}

void body_print(const Body *body, const char *indent, Text *text) {
  Arena *arena = body->arena;
  Printer p = {body, NEW_ARRAY(arena, const char *, body->nodes.count)};
  size_t *uses = NEW_ARRAY(arena, size_t, body->nodes.count), named = 0;
  const BodyNode *const *nodes = body->nodes.items;
  const BodyStore *stores = body->stores.items;
  for (size_t i = 0; i < body->nodes.count; i++)
    use_count(uses, nodes[i]->a, nodes[i]->b, nodes[i]->c);
  for (size_t i = 0; i < body->stores.count; i++)
    use_count(uses, stores[i].index, stores[i].value, stores[i].mask);

  text_format(text, "%sfor", indent);
  for (int axis = 0; axis < BODY_AXES; axis++)
    if (axis == AXIS_X || !sym_is(body->sizes[axis], 1))
      text_format(text, "%s %s < %s", axis ? "," : "", axis_names[axis],
                  sym_text(arena, body->sizes[axis]));
  text_add(text, "\n");
  for (size_t i = 0; i < body->nodes.count; i++) {
    p.texts[i] = node_text(&p, nodes[i]);
    if (nodes[i]->a && (uses[i] > 1 || nodes[i]->op >= BODY_REDUCE_SUM)) {
      text_format(text, "%st%zu = %s\n", indent, named, p.texts[i]);
      p.texts[i] = arena_format(arena, "t%zu", named++);
    }
  }
  if (body->summed)
    text_format(text, "%ssums += %s\n", indent, p.texts[body->summed->id]);
  for (size_t i = 0; i < body->assertions.count; i++)
    text_format(text, "%sassert %s\n", indent, p.texts[body->assertions.items[i]->id]);
  for (const BodyStore *store = stores; store < stores + body->stores.count; store++)
    text_format(text, "%s%s = %s%s%s\n", indent,
                element_text(&p, store->tensor, p.texts[store->index->id]),
                p.texts[store->value->id], store->mask ? " if " : "",
                store->mask ? p.texts[store->mask->id] : "");
}
