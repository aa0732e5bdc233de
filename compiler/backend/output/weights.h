// Streams a model's weights from its package into a weights file (runtime/weights_file.h).
#ifndef OUTPUT_WEIGHTS_H
#define OUTPUT_WEIGHTS_H

#include "compiler/backend/output/folder.h"
#include "compiler/ir/model.h"

// The weights must have been laid out. A progress bar is drawn if `progress` is a terminal.
bool weights_write(OutputFolder *folder, const char *path, const Model *model, FILE *progress);

#endif
