// A recorded list of commands, and how one of them is put on a stream or in a graph. Pointers are
// kept as offsets in spaces, whose addresses are supplied only then.
#ifndef AOTP_COMMANDS_H
#define AOTP_COMMANDS_H

#include "runtime/gpu.h"

#define AOTP_MAX_ARGS 512
#define AOTP_MAX_TENSOR_MAPS 32
#define AOTP_SCRATCH_AREAS 3

enum {
  AOTP_SPACE_NULL,
  AOTP_SPACE_SHARED,
  AOTP_SPACE_LOAD_ONLY,
  AOTP_SPACE_STATE,
  AOTP_SPACE_GENERATOR,
  AOTP_SPACE_WORKSPACE,
  AOTP_SPACE_SCRATCH,
  AOTP_SPACE_TENSORS = AOTP_SPACE_SCRATCH + AOTP_SCRATCH_AREAS, // The inputs, then the outputs.
};

// These two have no padding, so that lists compare with memcmp.
typedef struct {
  uint32_t flags;
  uint32_t space;
  uint64_t at;         // Of a pointer, in its space; of a value, in the list's `values`.
  uint64_t begin, end; // The buffer that a pointer points into, or a value's bytes.
} aotp_command_arg;

typedef struct {
  const char *label, *name;
  aotp_callback *callback; // Or NULL, for a kernel.
  void *function;
  uint32_t grid[3], block[3], shared_bytes;
  uint8_t pdl, opaque, clustered;
  uint8_t math; // With the last two, as `aotp_work` stated them.
  uint32_t first_arg, arg_count;
  double operations, bytes;
} aotp_command;

typedef struct {
  aotp_command *commands;
  aotp_command_arg *args;
  unsigned char *values;
  size_t count, arg_count, value_bytes;
  size_t capacity, arg_capacity, value_capacity;
} aotp_commands;

// A command's arguments as the driver takes them.
typedef struct {
  void *pointers[AOTP_MAX_ARGS];
  CuAddress addresses[AOTP_MAX_ARGS];
  CuTensorMap maps[AOTP_MAX_TENSOR_MAPS];
} aotp_bound_args;

// Whether it reads or writes a space that a run may write.
static inline bool aotp_arg_is_ordered(const aotp_command_arg *arg) {
  return arg->flags & (AOTP_ARG_READ | AOTP_ARG_WRITE) && arg->space >= AOTP_SPACE_STATE;
}

void aotp_commands_bind(const aotp_commands *list, size_t index, const CuAddress *bases,
                        aotp_bound_args *bound);
bool aotp_commands_equal(const aotp_commands *a, const aotp_commands *b);
// Whether the command at this index of two lists, each with its bases, is launched alike.
bool aotp_command_same(const aotp_commands *a, const CuAddress *a_bases, const aotp_commands *b,
                       const CuAddress *b_bases, size_t index);
// `to` keeps its arrays where they are large enough.
bool aotp_commands_copy(aotp_session *session, aotp_commands *to, const aotp_commands *from);
void aotp_commands_clear(aotp_commands *list);
void aotp_commands_free(aotp_commands *list);

#endif
