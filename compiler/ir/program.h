// The IR: buffers, and a flat list of ops over views of them. Views, moves and frees of the
// wrapper are gone by now; every size is a Sym. Ops write to the buffers that they are given.
#ifndef IR_PROGRAM_H
#define IR_PROGRAM_H

#include "compiler/ir/model.h"
#include "compiler/ir/sym.h"

typedef enum {
  BUFFER_WORKSPACE,
  BUFFER_INPUT,
  BUFFER_OUTPUT,
  BUFFER_WEIGHT,
  BUFFER_GENERATOR, // The instance's random state.
} BufferKind;

typedef struct Buffer {
  const char *name;
  size_t id; // Its place in the program's list.
  BufferKind kind;
  size_t index; // Among the inputs, the outputs or the model's weights.
  Sym size_bytes;
  const struct Tensor *made_as; // For comments.
  // The wrapper gave it the memory of this buffer. It stays apart unless its first op reads it.
  struct Buffer *reuses;
  struct Buffer *merged; // It became this buffer: see buffer_resolve.
  bool is_pool;     // The wrapper places tensors in it by offset, so its reuses must stay in it.
  bool from_cpu;    // PyTorch would have kept it on the CPU.
  bool touched;     // By an op so far.
  bool is_internal; // An ATen fallback made it, and must write it before it is read.
  bool is_number;   // It holds a Python number, which counts least in type promotion.
  bool has_assumed_layout;  // A convolution's result, channels last, whose strides nothing states.
  bool starts_undefined;    // The model reads it unwritten, as it may the result of torch.empty.
  size_t block;             // Which branch or loop body made it; 0 outside them.
  size_t first_op, last_op; // Set by the planner, as is the offset.
  Sym offset_bytes;
} Buffer;

typedef struct Tensor {
  Buffer *buffer;
  Sym offset_bytes;
  aotp_dtype dtype;
  int rank;
  Sym shape[AOTP_MAX_RANK];
  Sym strides[AOTP_MAX_RANK]; // In elements.
} Tensor;

typedef enum { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_UPDATE = 3 } Access;

typedef enum {
  OPERAND_NONE,     // NULL.
  OPERAND_TENSOR,   // To a built-in op, a `const aotp_view *`; to a kernel, its pointer.
  OPERAND_SCALAR,   // An int64_t or a double.
  OPERAND_LIST,     // A `const int64_t *`.
  OPERAND_TENSORS,  // A `const aotp_view *const *`, whose items may be NULL.
  OPERAND_STRING,   // A `const char *`.
  OPERAND_KERNEL,   // The index of a kernel, as a size_t.
  OPERAND_VARIANTS, // A `const aotp_variant *`, which one with no splits ends.
  OPERAND_EPILOGUE, // A `const aotp_epilogue *`.
} OperandKind;

// A pointer, or else an int64_t.
typedef struct {
  const Tensor *tensor;
  Access access;
  Sym size;
} EpilogueArg;

// A pointwise body that takes an op's result in place of its `out`, which then gives only the shape
// and the type. The PTX goes to the marks of runtime/kernels/epilogue.cuh.
typedef struct {
  const struct Body *body;
  const Tensor *result; // As the body loads it; NULL if the op has none.
  const char *declarations, *columns, *fetch, *store; // A # in them is the slot.
  LIST(EpilogueArg) args;                             // They follow the kernel's own.
  size_t cost;                                        // Roughly, its instructions for each element.
} Epilogue;

// The `entry` of the embedded "kernels/`module`.ptx".
typedef struct {
  const char *module, *entry;
  uint32_t shared_bytes; // Dynamic: the most that this op launches it with.
  bool is_alone;         // The project gets this entry without the rest of its module.
  Bytes text; // PTX that the tool made, in place of that file; `module` is then its own name.
} BuiltinKernel;

// One of several kernels for an op, among which a run picks: see aotp_variant.
typedef struct {
  const BuiltinKernel *kernel;
  size_t index; // In the model.
  int row, splits;
} Variant;

typedef struct {
  OperandKind kind;
  Access access; // Of a tensor or tensors. Writing only a part of a view is an update.
  const Tensor *tensor;
  Sym scalar;
  size_t count; // Of a list, tensors or variants; a kernel's index in the model.
  union {
    const Sym *list;
    const Tensor *const *tensors;
    const char *string;
    const BuiltinKernel *kernel;
    const Epilogue *epilogue;
    Variant *variants;
  };
} Operand;

// What all launches of one kernel of the package have in common.
typedef struct KernelSignature KernelSignature;

// OP_LAUNCH  `signature` with `operands`       OP_READ    `variable` = the element of operands[0]
// OP_ASSIGN  `variable` = `value`              OP_CHECK   fails with `message` unless `value`
// OP_IF      on `value`; OP_ELSE, OP_END follow  OP_LOOP    to its OP_END; OP_BREAK, if `value`
// An OP_READ of a size has its bound as `value`.
// OP_CUSTOM  a user's C `function`, with `operands` as its arguments after the run
// The others have an operand for each field of their row in ops.def.
typedef enum {
#define CORE(KIND, name) OP_##KIND,
#define OP(KIND, ...) OP_##KIND,
#include "compiler/ir/ops.def"
} OpKind;

typedef struct {
  const char *name;
  OperandKind kind;
  Access access;
  bool optional, is_integer;
  bool selected;              // Absent until kernels are selected.
  const char *module, *entry; // Of a kernel that needs no choosing.
} Field;

typedef struct {
  const char *name;
  const char *file; // In runtime/ops; NULL for a core op.
  const Field *fields;
  size_t field_count;
} OpInfo;

extern const OpInfo op_infos[]; // By kind.

typedef struct {
  OpKind kind;
  bool opaque;     // May touch more than its operands say.
  bool concurrent; // In one level with the op before it, so they may run at once.
  Loc loc;
  const char *label; // The source operators, such as "aten.add, aten.relu".
  const KernelSignature *signature;
  const char *function;
  Operand *operands;
  size_t operand_count;
  Sym variable, value;
  const char *message;
  size_t block;      // That it lies in, as Buffer.block counts.
  size_t loop_block; // Of an OP_LOOP and of its OP_END: the body.
} Op;

typedef LIST(Op) Ops;

// The members of aotp_tensor_map that follow its view.
typedef struct {
  uint32_t box[AOTP_TENSOR_MAP_RANK];
  uint32_t type, swizzle, l2_promotion;
} TensorMapFormat;

typedef struct {
  const char *name;
  const char *type; // The C type that the kernel takes; NULL for a pointer.
  Access access;
  bool given;                 // Not a pointer that is null in every launch.
  const TensorMapFormat *map; // Set where the kernel takes a tensor map of the operand.
} KernelArg;

// A launch's operands are the three sizes of its grid, then one for each of `args`.
#define GRID_AXES 3
struct KernelSignature {
  size_t kernel;
  LIST(KernelArg) args;
  bool axis_used[GRID_AXES]; // Not 1 in every launch.
  uint32_t threads, shared_bytes;
  Bytes source; // The wrapper's comment that holds its Triton source; see body.h.
};

// A size that an input gives.
typedef struct {
  Sym variable;
  size_t input;
  int dim;
} InputSize;

// A condition on the input sizes, checked before a run starts.
typedef struct {
  Sym holds;
  const char *message;
  Sym shown[2]; // Where set, the message is a format with a %lld for each.
} Guard;

// A variable that one OP_READ sets.
typedef struct {
  const char *source; // The operator.
  size_t block;
  bool named; // As the wrapper calls it.
  bool is_size, has_default_bound;
} DataVariable;

typedef struct {
  Arena *arena;
  Arena scratch; // For analyses; released after each pass.
  Syms *syms;
  Model *model; // Holds the kernels and the weights.
  LIST(Buffer *) buffers;
  LIST(KernelSignature *) signatures;
  LIST(const Tensor *) inputs, outputs;
  const Tensor *generator; // NULL unless an op draws random numbers.
  LIST(InputSize) input_sizes;
  LIST(Guard) guards;
  LIST(Sym) definitions; // Variables that name formulas, each after those that it uses.
  LIST(Sym) variables;   // Set by ops.
  Table reads;           // A DataVariable for the id of each that is read from the GPU.
  Bounds bounds;
  Ops prepare; // Once, at load.
  Ops run;
  bool selected;                      // Each op has its kernels.
  Sym prepare_bytes, workspace_bytes; // Of the two lists, once they are planned.
  Table names;                        // Those that the emitted C declares.
  const Source *wrapper;              // What the ops came from; may be NULL.
  LIST(size_t) line_ends;             // In it; see op_line.
} Program;

// A name from the package as one that the emitted C can declare: it is no keyword, macro or name
// of ours. `program_name` also makes it unique.
const char *name_safe(Arena *arena, const char *wanted);
const char *program_name(Program *program, const char *wanted);

// A scalar that ops set.
Sym program_add_variable(Program *program, const char *name, bool is_float);

Buffer *buffer_resolve(Buffer *buffer);
bool tensors_share_buffer(const Tensor *a, const Tensor *b); // False if either is NULL.
Buffer *program_add_buffer(Program *program, const char *name, BufferKind kind, Sym size_bytes);

// Its size as planned: never negative, and at the bound of any size that depends on data.
Sym buffer_planned_bytes(Syms *syms, const Buffer *buffer);

// for (TensorCursor at = {.op = op}; tensor_next(&at);) goes through an op's tensors.
typedef struct {
  const Op *op;
  size_t operand, item;
  const Tensor *tensor;
  Access access;
} TensorCursor;
bool tensor_next(TensorCursor *at);
// The same with resolved buffers, for front ends. Passes have uses.h.
typedef void AccessVisitor(void *user, Buffer *buffer, Access access);
void op_visit(const Op *op, AccessVisitor *visit, void *user);
// Calls `visit` for each formula that the op's C mentions.
void op_visit_syms(const Op *op, SymVisitor *visit, void *user);
// Whether its C takes that operand as an aotp_view, and not as a pointer.
bool op_takes_view(const Op *op, size_t operand);
// A launch, a built-in op or a user's.
bool op_is_work(const Op *op);
// 1 for an op that opens a block, -1 for one that closes it.
int op_nesting(const Op *op);
size_t op_line(Program *program, const Op *op); // In the wrapper, which must be known.

#endif
