// The folder of --operators: a user's C and PTX for torch.library operators, and the operators.json
// that declares them. docs/own-operators.md has the format.
#ifndef OPERATORS_OPERATORS_H
#define OPERATORS_OPERATORS_H

#include "compiler/ir/model.h"

#define OPERATORS_PATH "operators.json"

typedef struct {
  const char *name;
  char letter;        // As in fallbacks.def: t, i, f, s, d, or x for a device.
  const char *c_type; // Of one item.
  bool is_list, optional, mutated;
  const char *preset; // Its default, as a formula; or NULL.
} OperatorParameter;

// Each is a formula of the arguments, or NULL.
typedef struct {
  const char *like, *dtype, *shape, *strides;
} OperatorResult;

typedef struct {
  const char *name;     // Such as "vision::warp.bilinear".
  const char *function; // In C.
  LIST(OperatorParameter) parameters;
  LIST(OperatorResult) results;
  const char *scratch_bytes; // A formula, or NULL.
} Operator;

typedef struct Operators {
  LIST(Operator) declared;
  Model code;  // The sources and the kernels.
  bool opaque; // One of the kernels is.
} Operators;

bool operators_read(Arena *arena, const Package *package, Operators *operators, Strings *notes,
                    Diag *diag);
// By its name, or by that of its C shim. NULL where there is none, as when `operators` is NULL.
const Operator *operator_find(const Operators *operators, const char *name);
// Gives a model the sources and the kernels, once it has all of its own.
bool operators_add(Arena *arena, const Operators *operators, Model *model, Diag *diag);

// Sets the name, the function and the parameters from a schema as PyTorch prints it.
bool schema_parse(Arena *arena, const char *schema, Operator *declared, Diag *diag);
// Of its C function, with no ';'.
const char *operator_prototype(Arena *arena, const Operator *declared);

#endif
