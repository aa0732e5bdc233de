#include "runtime/commands.h"

#include <stdlib.h>
#include <string.h>

void aotp_commands_bind(const aotp_commands *list, size_t index, const CuAddress *bases,
                        aotp_bound_args *bound) {
  const aotp_command *command = &list->commands[index];
  for (size_t i = 0; i < command->arg_count; i++) {
    const aotp_command_arg *arg = &list->args[command->first_arg + i];
    bound->addresses[i] = bases[arg->space] + arg->at;
    bound->pointers[i] =
        arg->flags & AOTP_ARG_POINTER ? (void *)&bound->addresses[i] : list->values + arg->at;
  }
}

static bool same_bytes(const void *a, const void *b, size_t bytes) {
  return bytes == 0 || memcmp(a, b, bytes) == 0;
}

bool aotp_commands_equal(const aotp_commands *a, const aotp_commands *b) {
  return a->count == b->count && a->arg_count == b->arg_count && a->value_bytes == b->value_bytes &&
         same_bytes(a->commands, b->commands, a->count * sizeof *a->commands) &&
         same_bytes(a->args, b->args, a->arg_count * sizeof *a->args) &&
         same_bytes(a->values, b->values, a->value_bytes);
}

bool aotp_command_same(const aotp_commands *a, const CuAddress *a_bases, const aotp_commands *b,
                       const CuAddress *b_bases, size_t index) {
  const aotp_command *one = &a->commands[index], *other = &b->commands[index];
  const size_t begin = offsetof(aotp_command, callback), end = offsetof(aotp_command, pdl);
  if (one->arg_count != other->arg_count ||
      !same_bytes((const char *)one + begin, (const char *)other + begin, end - begin))
    return false;
  for (size_t i = 0; i < one->arg_count; i++) {
    const aotp_command_arg *x = &a->args[one->first_arg + i], *y = &b->args[other->first_arg + i];
    const bool same =
        x->flags == y->flags &&
        (x->flags & AOTP_ARG_POINTER
             ? a_bases[x->space] + x->at == b_bases[y->space] + y->at
             : x == y || (x->end - x->at == y->end - y->at &&
                          same_bytes(a->values + x->at, b->values + y->at, x->end - x->at)));
    if (!same)
      return false;
  }
  return true;
}

static bool array_copy(aotp_session *session, void *array, size_t *capacity, const void *from,
                       size_t count, size_t item_bytes) {
  if (!aotp_host_grow(session, array, capacity, count, item_bytes))
    return false;
  void *items;
  memcpy(&items, array, sizeof items);
  if (count)
    memcpy(items, from, count * item_bytes);
  return true;
}

bool aotp_commands_copy(aotp_session *session, aotp_commands *to, const aotp_commands *from) {
  to->count = from->count;
  to->arg_count = from->arg_count;
  to->value_bytes = from->value_bytes;
  return array_copy(session, &to->commands, &to->capacity, from->commands, from->count,
                    sizeof *to->commands) &&
         array_copy(session, &to->args, &to->arg_capacity, from->args, from->arg_count,
                    sizeof *to->args) &&
         array_copy(session, &to->values, &to->value_capacity, from->values, from->value_bytes, 1);
}

void aotp_commands_clear(aotp_commands *list) {
  list->count = list->arg_count = list->value_bytes = 0;
}

void aotp_commands_free(aotp_commands *list) {
  free(list->commands);
  free(list->args);
  free(list->values);
  *list = (aotp_commands){0};
}
