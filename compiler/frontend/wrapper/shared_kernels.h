// PyTorch names a kernel's file after the kernel and never overwrites it. So when models are
// exported with one cache and their kernels share a name, the later model gets the earlier one's
// code under its own wrapper, and gives wrong answers. This finds that, and repairs the one case in
// which the right code is certain.
#ifndef WRAPPER_SHARED_KERNELS_H
#define WRAPPER_SHARED_KERNELS_H

#include "compiler/frontend/wrapper/wrapper.h"
#include "compiler/package/torch_files.h"

// The launcher that fits the package's code of a kernel.
typedef struct {
  Wrapper *wrapper;
  const Function *function;
  Source repaired; // PTX to use instead of the package's, if `text.data` is set.
} Launching;

bool launching_choose(TorchFiles *files, Wrapper *wrapper, const char *launcher,
                      Launching *launching);

#endif
