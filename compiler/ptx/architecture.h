// GPU architectures: the lists that people write, and what each architecture allows.
#ifndef PTX_ARCHITECTURE_H
#define PTX_ARCHITECTURE_H

#include "compiler/support/diag.h"

typedef struct {
  int number;  // 87 for sm_87.
  char suffix; // 'a' (this GPU alone), 'f' (its family) or 0.
  bool code;   // Wants machine code; false for "-virtual".
  bool ptx;    // Wants PTX; false for "-real".
} Architecture;

// Empty, with no keyword, for "what the kernels were written for".
typedef struct {
  LIST(Architecture) list; // Ascending, each once. For a keyword, all that it may stand for.
  const char *keyword;     // "all", "all-major" or NULL.
} Architectures;

// Takes 87, sm_87, 8.7, 90a, 87-real, 80-virtual or compute_80 in any letter case, split by comma,
// semicolon or space; or, alone, all, all-major or OFF (the empty list).
bool architectures_parse(Arena *arena, const char *text, Architectures *result, Diag *diag);
// Keeps the list ascending, and merges "87-real" with "87-virtual".
void architectures_add(Arena *arena, Architectures *architectures, Architecture added);
// As CMAKE_CUDA_ARCHITECTURES takes it: "80-virtual;87;90a", "all" or "". Safe to put in CMake.
const char *architectures_text(Arena *arena, const Architectures *architectures);
const char *architecture_name(Arena *arena, Architecture architecture); // "87" or "90a".

typedef struct {
  int number;
  uint32_t shared_bytes; // The most that a block may opt in to.
  const char *examples;  // Such as "Jetson Orin".
} Gpu;

extern const Gpu gpus[]; // Ascending.
extern const size_t gpu_count;

// NULL for an architecture newer than this tool.
const Gpu *gpu_find(int number);

#endif
