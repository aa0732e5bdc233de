// Finds the parts of a PyTorch package: each model's wrapper, kernel code and weights, in whichever
// of PyTorch's packagings they come. Binaries are only read as data.
#ifndef PACKAGE_TORCH_FILES_H
#define PACKAGE_TORCH_FILES_H

#include "compiler/package/kernel_code.h"
#include "compiler/package/package.h"

typedef struct {
  const char *name; // The model's folder.
  const Source *wrapper;
  const Package *package;
  struct TorchBinaries *binaries;    // What has been read of its .o, .so and cubins.
  const char *version;               // Of PyTorch, which only a manifest tells; or NULL.
  const struct Operators *operators; // Those of --operators, or NULL.
  const struct ExportFacts *facts;   // From its manifest, or NULL.
  struct Siblings **siblings;        // One place for all of the package's models.
} TorchFiles;

typedef LIST(TorchFiles) TorchModels;

// Leaves `models` empty for a package that is not PyTorch's. Refuses one that was never compiled.
bool torch_files_find(Arena *arena, const Package *package, TorchModels *models, Diag *diag);

// `origin` is loadKernel's first argument: the exporter's path of a cubin, or a symbol such as
// "__triton_poi_0_start". A kernel that the package lacks is refused at `loc`.
bool torch_files_kernel(Arena *arena, TorchFiles *files, const char *origin, Loc loc,
                        KernelCode *code, Diag *diag);

// The list of a model's pickled weights, or NULL where they are packed.
const Source *torch_files_weights_config(const TorchFiles *files);
// Where the model's constants lie, as PyTorch packed them. Call only for a model that has some.
bool torch_files_weights(Arena *arena, TorchFiles *files, MemberRange *range, Diag *diag);

#endif
