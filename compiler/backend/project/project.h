// The back end: models become the list of a project's files. It writes nothing itself.
#ifndef PROJECT_PROJECT_H
#define PROJECT_PROJECT_H

#include "compiler/ir/model.h"
#include "compiler/ptx/architecture.h"

// WEIGHTS_BY_SIZE embeds a model's weights up to this size, and keeps larger ones in a file.
#define PROJECT_EMBED_DEFAULT_BYTES ((uint64_t)16 << 20)
// Code must reach its data with 32-bit offsets, so more than this is never embedded.
#define PROJECT_EMBED_MAX_BYTES ((uint64_t)1536 << 20)
// Every project has this file, which names the tool as its creator.
#define PROJECT_SBOM_PATH "sbom.spdx.json"

typedef enum { WEIGHTS_BY_SIZE, WEIGHTS_EMBED, WEIGHTS_FILE } WeightsMode;

typedef struct {
  const char *name;            // Of the project: a C identifier. One model has the same name.
  Architectures architectures; // The project's default.
  WeightsMode weights;
  bool executable;
} ProjectOptions;

typedef struct {
  const char *path; // Relative to the project's folder.
  Bytes bytes;
  const Model *weights_of; // If set, the file is this model's weights file instead of `bytes`.
  const Member *copy_of;   // Or it is this member, which may be too large to hold.
} ProjectFile;

typedef struct {
  const char *name;
  LIST(ProjectFile) files; // Paths are distinct.
} Project;

// The models' weights must have been laid out, and their architectures checked. Refuses options
// that the models cannot meet, and paths that no build could use.
bool project_make(Arena *arena, const Models *models, const ProjectOptions *options,
                  Project *project, Diag *diag);

bool models_have_samples(const Models *models);

// Appends the last file, PROJECT_SBOM_PATH. Call it once weights and copies have been written under
// `folder`, from where it reads them back to hash them.
bool project_add_sbom(Arena *arena, const char *folder, Project *project, Diag *diag);

#endif
