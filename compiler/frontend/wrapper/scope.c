// The wrapper's variables.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <string.h>

Variable *variable_declare(Interpreter *in, const char *name, const char *type, Value value) {
  Variable *variable = NEW(in->arena, Variable);
  void **slot = table_slot(&in->variables, (Bytes){name, strlen(name)});
  *variable = (Variable){
      .name = name, .type = type, .value = value, .block = in->b.block, .shadowed = *slot};
  *slot = variable;
  PUSH(in->arena, &in->in_scope, variable);
  return variable;
}

// A buffer is called after the first variable to hold it.
static void buffer_name(Interpreter *in, Buffer *buffer, const char *name) {
  if (!equal(buffer->name, "scratch"))
    return;
  size_t size = strlen(name) - (ends_with(name, "_handle") ? strlen("_handle") : 0);
  buffer->name = arena_copy(in->arena, name, size);
}

bool variable_set(Interpreter *in, Variable *variable, const char *at, Value value) {
  const char *type = variable->type;
  if (variable->is_fixed)
    return wrapper_unknown(in->wrapper, at,
                           "unsupported change of '%s', which is static or has a reference",
                           variable->name);
  if (variable->value.kind == VALUE_SCALAR && type && !scalar_type(type)) // It was deduced.
    type = value_type(variable->value)->name;
  if (!value_convert_strictly(in, type, at, &value))
    return false;
  if (value.kind == VALUE_TENSOR)
    buffer_name(in, value.tensor->buffer, variable->name);
  if (variable->block != in->b.block && value.kind != VALUE_KERNEL &&
      (value.kind != VALUE_OPAQUE || variable->value.kind != VALUE_OPAQUE))
    PUSH(in->arena, &in->writes, (Write){variable, variable->value});
  variable->value = value;
  return true;
}

void scope_leave(Interpreter *in, size_t count) {
  while (in->in_scope.count > count) {
    const Variable *variable = in->in_scope.items[--in->in_scope.count];
    table_put(&in->variables, variable->name, variable->shadowed);
  }
}
