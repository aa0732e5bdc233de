// A model's samples as files of the project, with the runner's arguments that check them.
#ifndef PROJECT_SAMPLES_H
#define PROJECT_SAMPLES_H

#include "compiler/backend/project/project.h"

// Adds the files under `folder`. The result has a line of arguments for each sample, with paths
// from that folder. No text of the package's is in it, so it needs no quoting in CMake or sh.
Strings samples_add(Arena *arena, const Samples *samples, const char *folder, Project *project);

#endif
