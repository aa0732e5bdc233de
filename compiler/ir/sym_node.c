// Makes nodes: constants, variables, and the table that keeps equal formulas one object.
#include "compiler/ir/sym_node.h"

#include <string.h>

#define MAX_WEIGHT 8192

Syms syms_new(Arena *arena) {
  return (Syms){.arena = arena, .nodes = {.arena = arena}};
}

Sym sym_fault(Syms *syms, const char *fault) {
  if (!syms->fault)
    syms->fault = fault;
  return sym_int(syms, 1);
}

static SymNode *node_add(Syms *syms, SymNode node) {
  node.id = syms->count++;
  return arena_copy(syms->arena, &node, sizeof node);
}

static Bytes node_key(const SymNode *node, int64_t *words) {
  size_t count = 0;
  words[count++] = node->op;
  words[count++] = node->value;
  memcpy(&words[count++], &node->real, sizeof node->real);
  words[count++] = (intptr_t)node->name; // Of a math function, from its one table.
  for (size_t i = 0; i < node->count; i++) {
    words[count++] = node->operands[i]->id;
    if (node->coefficients)
      words[count++] = node->coefficients[i];
  }
  return (Bytes){(const char *)words, count * sizeof *words};
}

// NOLINTNEXTLINE(misc-no-recursion)
Sym sym_intern(Syms *syms, SymNode node) {
  int64_t words[4 + 2 * SYM_MAX_TERMS];
  Bytes key = node_key(&node, words);
  Sym known = table_find(&syms->nodes, key);
  if (known)
    return known;
  node.weight = 1;
  for (size_t i = 0; i < node.count; i++) {
    node.weight += node.operands[i]->weight;
    node.is_data |= node.operands[i]->is_data;
  }
  if (node.weight > MAX_WEIGHT)
    return sym_fault(syms, "a size formula is too large");
  sym_set_bounds(&node);
  if (!node.is_float && node.op != SYM_INT && node.min == node.max && node.min != INT64_MAX &&
      node.min != INT64_MIN)
    return sym_int(syms, node.min);
  node.operands = arena_copy(syms->arena, node.operands, node.count * sizeof(Sym));
  if (node.coefficients)
    node.coefficients = arena_copy(syms->arena, node.coefficients, node.count * sizeof(int64_t));
  key.data = arena_copy(syms->arena, key.data, key.size);
  return *table_slot(&syms->nodes, key) = node_add(syms, node);
}

Sym sym_int(Syms *syms, int64_t value) {
  return sym_intern(syms, (SymNode){.op = SYM_INT, .value = value});
}

Sym sym_float(Syms *syms, double value) {
  return sym_intern(syms, (SymNode){.op = SYM_FLOAT, .is_float = true, .real = value});
}

Sym sym_variable(Syms *syms, const char *name, int64_t min, int64_t max) {
  return node_add(syms,
                  (SymNode){.op = SYM_VARIABLE, .weight = 1, .name = name, .min = min, .max = max});
}

Sym sym_data_variable(Syms *syms, const char *name, bool is_float) {
  SymNode *node = (SymNode *)sym_variable(syms, name, INT64_MIN, INT64_MAX);
  node->is_float = is_float;
  node->is_data = true;
  return node;
}

static Sym variable_estimate(void *user, Sym variable) {
  Sym limit = variable->is_data ? sym_limit(user, variable) : NULL;
  if (limit)
    return sym_int(user, sym_estimate(user, limit));
  return sym_int(user, variable->definition         ? variable->value
                       : variable->max == INT64_MAX ? SYM_TYPICAL_SIZE
                                                    : variable->max);
}

int64_t sym_estimate(Syms *syms, Sym sym) {
  if (sym->op == SYM_INT)
    return sym->value;
  const char *fault = syms->fault;
  syms->fault = NULL;
  Sym estimate = sym_substitute(syms, sym, variable_estimate, syms);
  int64_t value = syms->fault ? INT64_MAX / 4 : estimate->value;
  syms->fault = fault;
  return value;
}

Sym sym_define(Syms *syms, const char *name, Sym definition) {
  SymNode *node = (SymNode *)sym_variable(syms, name, definition->min, definition->max);
  node->value = sym_estimate(syms, definition);
  node->definition = definition;
  return node;
}

void sym_rename(Sym variable, const char *name) {
  ((SymNode *)variable)->name = name;
}

bool sym_is_constant(Sym sym) {
  return sym->op == SYM_INT || sym->op == SYM_FLOAT;
}

bool sym_is(Sym sym, int64_t value) {
  return sym->op == SYM_INT && sym->value == value;
}

void sym_visit_variables(Sym sym, SymVisitor *visit, void *user) {
  if (sym->op == SYM_VARIABLE)
    visit(user, sym);
  for (size_t i = 0; i < sym->count; i++)
    sym_visit_variables(sym->operands[i], visit, user);
}
