// Recovers a kernel's PTX from a cubin or a fatbin, which are only read as data.
#ifndef PACKAGE_KERNEL_CODE_H
#define PACKAGE_KERNEL_CODE_H

#include "compiler/support/diag.h"

typedef struct {
  Source ptx;  // Recovered from a cubin or fatbin if need be; `text.data` is NULL if there is none.
  Bytes cubin; // Only where there is no PTX.
  int cubin_architecture;
  bool cubin_specific; // sm_90a rather than sm_90.
} KernelCode;

// `name` stands for the binary in messages. What is unpacked is taken from `*budget_bytes`.
bool kernel_code_recover(Arena *arena, const char *name, Bytes binary, uint64_t *budget_bytes,
                         KernelCode *code, Diag *diag);

#endif
