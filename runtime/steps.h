// A recorded list of steps, and how one of them is put on a stream or in a graph. Pointers are kept
// as offsets in spaces, whose addresses are supplied only then.
#ifndef AOTP_STEPS_H
#define AOTP_STEPS_H

#include "runtime/gpu.h"

#define AOTP_MAX_ARGS 512
#define AOTP_SCRATCH_AREAS 3

enum {
  AOTP_SPACE_NULL,
  AOTP_SPACE_SHARED,
  AOTP_SPACE_LOAD_ONLY,
  AOTP_SPACE_STATE,
  AOTP_SPACE_WORKSPACE,
  AOTP_SPACE_SCRATCH,
  AOTP_SPACE_TENSORS = AOTP_SPACE_SCRATCH + AOTP_SCRATCH_AREAS, // The inputs, then the outputs.
};

// These two have no padding, so that lists compare with memcmp.
typedef struct {
  uint32_t flags;
  uint32_t space;
  uint64_t at;         // Of a pointer, in its space; of a value, in the list's `values`.
  uint64_t begin, end; // The buffer that a pointer points into.
} aotp_step_arg;

typedef struct {
  const char *label, *name;
  aotp_callback *callback; // Or NULL, for a kernel.
  void *function;
  uint32_t grid[3], block[3], shared_bytes;
  uint16_t waits, barrier;
  uint32_t first_arg, arg_count;
} aotp_recorded_step;

typedef struct {
  aotp_recorded_step *steps;
  aotp_step_arg *args;
  unsigned char *values;
  size_t count, arg_count, value_bytes;
  size_t capacity, arg_capacity, value_capacity;
} aotp_steps;

// A step's arguments as the driver takes them.
typedef struct {
  void *pointers[AOTP_MAX_ARGS];
  CuAddress addresses[AOTP_MAX_ARGS];
} aotp_bound_args;

void aotp_steps_bind(const aotp_steps *list, size_t index, const CuAddress *bases,
                     aotp_bound_args *bound);
bool aotp_steps_equal(const aotp_steps *a, const aotp_steps *b);
void aotp_steps_clear(aotp_steps *list);
void aotp_steps_free(aotp_steps *list);

#endif
