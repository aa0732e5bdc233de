#include "runtime/steps.h"

#include <stdlib.h>
#include <string.h>

void aotp_steps_bind(const aotp_steps *list, size_t index, const CuAddress *bases,
                     aotp_bound_args *bound) {
  const aotp_recorded_step *step = &list->steps[index];
  for (size_t i = 0; i < step->arg_count; i++) {
    const aotp_step_arg *arg = &list->args[step->first_arg + i];
    bound->addresses[i] = bases[arg->space] + arg->at;
    bound->pointers[i] =
        arg->flags & AOTP_ARG_POINTER ? (void *)&bound->addresses[i] : list->values + arg->at;
  }
}

static bool same_bytes(const void *a, const void *b, size_t bytes) {
  return bytes == 0 || memcmp(a, b, bytes) == 0;
}

bool aotp_steps_equal(const aotp_steps *a, const aotp_steps *b) {
  return a->count == b->count && a->arg_count == b->arg_count && a->value_bytes == b->value_bytes &&
         same_bytes(a->steps, b->steps, a->count * sizeof *a->steps) &&
         same_bytes(a->args, b->args, a->arg_count * sizeof *a->args) &&
         same_bytes(a->values, b->values, a->value_bytes);
}

void aotp_steps_clear(aotp_steps *list) {
  list->count = list->arg_count = list->value_bytes = 0;
}

void aotp_steps_free(aotp_steps *list) {
  free(list->steps);
  free(list->args);
  free(list->values);
  *list = (aotp_steps){0};
}
