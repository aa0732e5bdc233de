// Streams a model's weights from its package into a weights file (runtime/weights_file.h).
#ifndef OUTPUT_WEIGHTS_H
#define OUTPUT_WEIGHTS_H

#include "compiler/backend/output/folder.h"
#include "compiler/ir/model.h"
#include "compiler/package/checkpoint.h"

// The weights must have been laid out. A progress bar is drawn if `progress` is a terminal.
bool weights_write(OutputFolder *folder, const char *path, const Model *model, FILE *progress);
// The same as a file on its own. Each weight that has one of `sources` takes its values from that.
bool weights_write_alone(Arena *arena, const char *path, const Model *model,
                         const SavedTensor *const *sources, FILE *progress, Diag *diag);

#endif
