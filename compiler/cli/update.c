#include "compiler/cli/update.h"

#include "compiler/backend/output/weights.h"

#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
  struct stat x, y;
  return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool checkpoint_open(const Update *u, Checkpoint *checkpoint) {
  const Options *options = u->options;
  bool overwrites = is_same_file(options->package, options->output);
  for (size_t i = 0; i < options->checkpoints.count; i++) {
    overwrites |= is_same_file(options->checkpoints.items[i], options->output);
    if (!checkpoint_read(u->arena, options->checkpoints.items[i], i, checkpoint, u->diag))
      return false;
  }
  return !overwrites ||
         diag_file_error(u->diag, options->output, "the command reads this file; give -o another");
}

bool update_write(const Update *u, const Model *model, const TorchModels *torch) {
  const Options *options = u->options;
  Checkpoint checkpoint = {0};
  Match match;
  if (!checkpoint_open(u, &checkpoint) ||
      !checkpoint_match(u->arena, model, torch, &checkpoint, &options->match, &match, u->notes,
                        u->diag))
    return false;
  const char *path = options->checkpoints.items[0];
  for (size_t i = 0; i < match.faults.count; i++)
    fprintf(u->err, "aoti-package: %s\n", match.faults.items[i]);
  if (match.faults.count)
    return diag_file_error(u->diag, path,
                           "%zu of the tensors %s not fit '%s', so nothing was written; export the "
                           "retrained model again, or see --rename and --ignore",
                           match.faults.count, match.faults.count == 1 ? "does" : "do",
                           model->name);
  if (match.count == 0)
    return diag_file_error(u->diag, path,
                           "it has none of the weights of '%s'; 'aoti-package inspect' lists those",
                           model->name);
  if (!weights_write_alone(u->arena, options->output, model, match.sources, u->err, u->diag))
    return false;
  fprintf(u->out, "Wrote %s: weights of %s, with %zu tensor%s from the checkpoint.\n",
          options->output, model->name, match.count, match.count == 1 ? "" : "s");
  return true;
}
