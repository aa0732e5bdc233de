// Translates one of Inductor's steps for the CPU, a C++ function over at::vec, into kernels: one
// for each of its loop nests. docs/cpu-steps.md has the method and its reasons.
#ifndef CPU_STEP_H
#define CPU_STEP_H

#include "compiler/frontend/wrapper/wrapper.h"
#include "compiler/ir/builder.h"

typedef struct {
  const Wrapper *file; // That defines the function.
  const Function *function;
  const char *module; // A name that is free for its kernels' module.
  const Operand *arguments;
  size_t argument_count;
} CpuStep;

// Adds the module, its kernels and a launch of each.
bool cpu_step_lower(Builder *b, const CpuStep *step);

#endif
