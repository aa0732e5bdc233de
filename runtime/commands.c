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

void aotp_commands_clear(aotp_commands *list) {
  list->count = list->arg_count = list->value_bytes = 0;
}

void aotp_commands_free(aotp_commands *list) {
  free(list->commands);
  free(list->args);
  free(list->values);
  *list = (aotp_commands){0};
}
