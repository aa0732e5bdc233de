// Picks among the variants of a kernel. Nothing is timed here, so one build gives the same bits.
#include "runtime/graph.h"

#include <stdio.h>
#include <string.h>

bool aotp_may_choose(const aotp_run *run) {
  return run->instance->common->chooser || run->instance->program->tuning_count;
}

static size_t variant_tuned(const aotp_program *program, const char *work,
                            const char *const *variants, size_t count, size_t usual) {
  for (size_t row = program->tuning_count; row-- > 0;) {
    if (strcmp(program->tuning[row].work, work) != 0)
      continue;
    for (size_t i = 0; i < count; i++)
      if (strcmp(program->tuning[row].variant, variants[i]) == 0)
        return i;
  }
  return usual;
}

size_t aotp_choose(aotp_run *run, const char *work, const char *const *variants, size_t count,
                   size_t usual) {
  const aotp_common *common = run->instance->common;
  const aotp_device *device = aotp_run_device(run);
  char line[256];
  const int bytes = snprintf(line, sizeof line, "sm_%d/%d %s", device->architecture,
                             device->multiprocessors, work);
  if ((size_t)bytes >= sizeof line)
    return usual;
  usual = variant_tuned(run->instance->program, line, variants, count, usual);
  const size_t pick =
      common->chooser ? common->chooser(common->chooser_user, line, variants, count, usual) : usual;
  if (pick < count)
    return pick;
  aotp_fail(run, AOTP_ERROR_ARGUMENT, "the chooser gave variant %zu of %zu for %s", pick, count,
            line);
  return usual;
}

aotp_status aotp_instance_choose(aotp_instance *instance, aotp_chooser *chooser, void *user) {
  if (aotp_instance_enter(instance)) {
    aotp_common *common = instance->common;
    common->chooser = chooser;
    common->chooser_user = user;
    for (size_t i = 0; i < common->method_count; i++)
      aotp_graphs_free(&common->methods[i]);
  }
  return aotp_instance_leave(instance);
}
