// What a manifest tells of a PyTorch model that its wrapper does not.
#ifndef IR_FACTS_H
#define IR_FACTS_H

#include "compiler/support/arena.h"
#include "runtime/aotp.h"

// A tensor of the state_dict whose values Inductor wrote into the kernels.
typedef struct {
  const char *name;
  aotp_tensor tensor; // Row-major, in host memory.
} BakedTensor;

// One dimension of a value's shape: a number, a symbol of the wrapper, or whatever the rest leave.
typedef struct {
  int64_t size; // AOTP_DYNAMIC unless it is a number.
  const char *symbol;
} StatedSize;

// A name for one of the wrapper's buffers, such as the path of the module that gives it.
typedef struct {
  const char *name, *buffer;
  int rank; // Negative where it has the buffer's shape.
  StatedSize shape[AOTP_MAX_RANK];
} NamedValue;

typedef struct ExportFacts {
  LIST(BakedTensor) baked;
  LIST(Strings) tied; // Each lists the names of one tensor.
  Strings unsaved;    // Buffers that a state_dict leaves out.
  LIST(NamedValue) values;
  bool lists_baked, lists_unsaved; // Then there are no others.
} ExportFacts;

#endif
