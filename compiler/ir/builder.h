// What a lowering has to work with: the call as the wrapper made it, and ways to add buffers,
// checks and ops to the program.
#ifndef IR_BUILDER_H
#define IR_BUILDER_H

#include "compiler/ir/tensor.h"

typedef struct {
  Arena *arena;
  Syms *syms;
  Diag *diag;
  Program *program;
  Ops *ops;           // Where ops are added.
  int depth;          // Of control flow around them.
  Loc loc;            // Of the call being lowered.
  const char *label;  // Its source operators.
  size_t block;       // Which branch or loop body they are in; 0 outside them.
  const char *callee; // For messages.
  Table guarded, kernels;
} Builder;

// Adds ops to the program's run.
Builder builder_new(Program *program, Diag *diag);

#define CALL_MAX_ARGS 24

// `args` has one operand per letter of the row's signature in lower.c, other than the results.
typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  Operand args[CALL_MAX_ARGS];
  size_t arg_count;
  // One per 'r' of the signature, for the lowering to set. One left NULL is refused by name if the
  // model goes on to use it.
  const Tensor *results[CALL_MAX_ARGS];
} Call;

// Refuses the call being lowered, as one that we cannot run with these arguments. Returns false.
bool build_refuse(Builder *b, const char *format, ...) PRINTF_LIKE(2, 3);
// Refuses now if `holds` is false, or checks it on each run if it depends on sizes.
bool build_require(Builder *b, Sym holds, const char *format, ...) PRINTF_LIKE(3, 4);
bool build_require_equal(Builder *b, Sym x, Sym y, const char *what);

// Checks on each run that a view stays inside its buffer, unless that is certain.
bool build_require_inside(Builder *b, const Tensor *view);

// A tensor in a new buffer: dense in `order` (see tensor.h), or with the strides of `layout`.
Tensor *build_dense(Builder *b, aotp_dtype dtype, int rank, const Sym *shape, const int *order);
Tensor *build_strided(Builder *b, const Tensor *layout);

// Adds the built-in kernel `entry` of the embedded "kernels/`module`.ptx" to the model, once, and
// gives it as an operand. `shared_bytes` is the most dynamic shared memory it is launched with.
Operand build_kernel(Builder *b, const char *module, const char *entry, uint32_t shared_bytes);
// The project gets runtime/ops/`operation`.c and .h.
void build_use(Builder *b, const char *operation);
// Adds the op `function(run, operands...)`, and uses its operation. An op whose operands are all
// constant runs once, at load, so laying weights out anew costs a run nothing.
void build_call(Builder *b, const char *operation, const char *function, const Operand *operands,
                size_t count);
// Adds an op of any kind, at the builder's place and with its label. The operands are copied.
void build_op(Builder *b, Op op);

Operand operand_read(const Tensor *tensor); // NULL gives OPERAND_NONE.
Operand operand_write(const Tensor *tensor);
Operand operand_update(const Tensor *tensor);
Operand operand_scalar(Sym scalar);
Operand operand_list(Builder *b, const Sym *items, size_t count);

#endif
