// The arguments of an epilogue, which follow those of the kernel that it was spliced into.
#ifndef AOTP_EPILOGUE_H
#define AOTP_EPILOGUE_H

#include "runtime/program.h"

#define AOTP_EPILOGUE_ARGS 32
#define AOTP_EPILOGUE_SLOTS 8

typedef struct {
  int32_t instructions; // For each element, roughly.
  const aotp_arg *args;
  size_t count;
} aotp_epilogue;

#define AOTP_EPILOGUE(instructions, ...)                                                           \
  &(aotp_epilogue) {                                                                               \
    instructions, (const aotp_arg[]){__VA_ARGS__},                                                 \
        sizeof((const aotp_arg[]){__VA_ARGS__}) / sizeof(aotp_arg)                                 \
  }

// aotp_launch, for a kernel with at most 16 arguments of its own. `epilogue` may be NULL.
static inline void aotp_launch_fused(aotp_run *run, size_t kernel, aotp_launch_shape shape,
                                     const aotp_arg *args, size_t count,
                                     const aotp_epilogue *epilogue) {
  aotp_arg all[16 + AOTP_EPILOGUE_ARGS];
  const size_t total = count + (epilogue ? epilogue->count : 0);
  for (size_t i = 0; i < total; i++)
    all[i] = i < count ? args[i] : epilogue->args[i - count];
  aotp_launch(run, kernel, shape, all, total);
}

#endif
