// Runs the wrapper's functions at package time, on symbolic sizes and on tensors that have no data.
// What they would do on the GPU becomes the program's ops. Shared by the files of this stage.
#ifndef WRAPPER_INTERPRETER_H
#define WRAPPER_INTERPRETER_H

#include "compiler/frontend/wrapper/declared.h"
#include "compiler/frontend/wrapper/identity.h"
#include "compiler/frontend/wrapper/shared_kernels.h"
#include "compiler/ir/builder.h"

typedef enum {
  VALUE_UNSET,
  VALUE_NULL,
  VALUE_SCALAR,
  VALUE_TENSOR,
  VALUE_MISSING, // A result that its call's lowering does not compute; `text` names the call.
  VALUE_DATA,    // A tensor's data pointer.
  VALUE_ARRAY,
  VALUE_ADDRESS, // Of `variable`.
  VALUE_STRUCT,  // Of `count` variables from `variable` on; an array in one is one too.
  VALUE_TENSOR_MAP,
  VALUE_DTYPE,
  VALUE_STRING,
  VALUE_KERNEL,
  VALUE_KERNELS, // The object whose members are the kernels.
  VALUE_OUTPUTS, // output_handles.
  VALUE_OPAQUE,  // What only PyTorch's runtime needs: the stream, the device, a folder.
} ValueKind;

typedef struct Variable Variable;
typedef struct LoadedKernel LoadedKernel;

typedef struct {
  Tensor view;
  TensorMapFormat format;
} TensorMap;

typedef struct {
  const char *name, *c_name;
  uint32_t bytes;
  bool is_float;
  int64_t min, max;
} ScalarType;

typedef struct Value {
  ValueKind kind;
  union {
    Sym scalar;
    const Tensor *tensor;
    const struct Value *items;
    Variable *variable;
    aotp_dtype dtype;
    const char *text;
    LoadedKernel *kernel;
    const TensorMap *map;
  };
  size_t count;           // Of an array.
  const ScalarType *type; // Of a scalar; NULL for int64_t or double.
} Value;

struct Variable {
  const char *name, *type;
  const Expr *initializer;
  Value value;
  size_t block;  // The branch or loop body that declared it.
  bool is_fixed; // Static, a reference or what one refers to: a change would go further than it.
  Variable *shadowed;
};

// A write to a variable of an outer block, so that control flow can undo and merge it.
typedef struct {
  Variable *variable;
  Value before;
} Write;

typedef struct Loop Loop;

// A dynamic dimension of an input.
typedef struct {
  size_t input;
  int dim;
  Sym given;
  Sym symbol; // The wrapper's symbol that it defines, or NULL; then given = scale * symbol + shift.
  int64_t scale, shift;
} DynamicSize;

// See kept.c.
typedef struct {
  const char *nodes; // As Stmt.nodes, for the next statement that adds work.
  LIST(struct Seen *) seen;
  LIST(struct WorkStep *) steps;
  Table names, latest;
} Intermediates;

typedef struct {
  Arena *arena;
  Syms *syms;
  Wrapper *wrapper;
  TorchFiles *files;
  const Declared *declared;
  Program *program;
  Builder b;

  Table variables;           // The innermost of each name.
  LIST(Variable *) in_scope; // In order of declaration.
  LIST(Write) writes;
  size_t block_count;
  Loop *loop;
  size_t fuel;      // Expressions that may still be evaluated.
  Sym skipped_when; // C++ would not evaluate the operand at hand if this holds; or NULL.

  Tensor **inputs;
  Value *input_values, *constants;
  LIST(DynamicSize) dynamic_sizes;
  bool inputs_final;
  const Function *graph; // run_impl or _const_run_impl.
  Variable *outputs;
  size_t output_count;

  Table kernels;             // Variables, for the members of the kernels' object.
  Table modules;             // Names taken.
  struct json_t *proxied;    // See proxy.h.
  Wrapper *cpu_steps;        // The package's *.kernel.cpp, once it is needed.
  bool uses_operators;       // Those of --operators.
  Wrapper *own_wrapper;      // `wrapper` is another model's while its launcher runs.
  Table launchings;          // By the name of a launcher.
  const Launching *launcher; // The call_KERNEL function being run, or NULL.
  const char *launch_at;     // Its call.
  Sym skip_when;             // It returns early if this holds.
  bool returned;
  const Source *cooperation_checked; // A wrapper that has no cooperative kernel anywhere.
  Identity identity;
  Intermediates intermediates;
  bool expects_cudnn;          // Some kernel reads a convolution's result in cuDNN's layout.
  const char *expects_rows_at; // The first call of one that reads it as row-major; or NULL.
} Interpreter;

// ---- values.c ----

// Returns false.
bool fail(Interpreter *in, const char *at, const char *format, ...) PRINTF_LIKE(3, 4);
Value value_scalar(Sym scalar);
Value value_tensor(const Tensor *tensor);
Value value_sizes(Interpreter *in, const Sym *sizes, int count);

// Each refuses a value of another kind, at `at`.
bool as_scalar(Interpreter *in, Value value, const char *at, Sym *scalar);
bool as_integer(Interpreter *in, Value value, const char *at, Sym *integer);
bool as_constant(Interpreter *in, Value value, const char *at, int64_t limit, size_t *constant);
bool as_tensor(Interpreter *in, Value value, const char *at, const Tensor **tensor);
// Exactly `count` integers.
bool as_sizes(Interpreter *in, Value value, const char *at, size_t count, Sym *sizes);
bool as_kind(Interpreter *in, Value value, const char *at, ValueKind kind);

// ---- arithmetic.c ----

// NULL for a type that is not arithmetic.
const ScalarType *scalar_type(const char *name);
Value value_typed(Sym scalar, const char *type);
// These take scalars.
const ScalarType *value_type(Value value);
const ScalarType *common_type(Value a, Value b);
// As C++ converts to `type`. A value that does not fit an integer type is refused, now or by a run.
bool scalar_convert(Interpreter *in, const ScalarType *type, const char *at, Value *value);
// The same for what an operation gives before it is rounded or cut.
bool scalar_result(Interpreter *in, const ScalarType *type, const char *at, Sym exact,
                   Value *result);
bool scalar_unary(Interpreter *in, const Expr *expr, Value *value);
bool scalar_binary(Interpreter *in, const Expr *expr, Value a, Value b, Value *result);
// These take any value, and a `type` that may be NULL. For a type that is not arithmetic, the first
// leaves a number as it is, and the second refuses it.
bool value_convert(Interpreter *in, const char *type, const char *at, Value *value);
bool value_convert_strictly(Interpreter *in, const char *type, const char *at, Value *value);
bool items_convert(Interpreter *in, const char *type, const char *at, Value *array);

// ---- convolution_layout.c ----

// Takes each launch before its op is built, with the kernel's Triton source.
void convolution_layout_observe(Interpreter *in, Bytes source, const KernelArg *args,
                                const Operand *operands, size_t count);
bool convolution_layout_check(Interpreter *in);

// ---- scope.c ----

Variable *variable_declare(Interpreter *in, const char *name, const char *type, Value value);
// Converts to the variable's type.
bool variable_set(Interpreter *in, Variable *variable, const char *at, Value value);
// Forgets the variables declared since `in_scope` had `count`.
void scope_leave(Interpreter *in, size_t count);

// ---- data_sizes.c ----

// Notes a condition that the run checks from here on.
void data_sizes_assume(Interpreter *in, Sym holds);
bool data_size_check_is_artefact(const Interpreter *in, Sym holds);
// The wrapper's variable `name` has this value.
void data_size_name(Interpreter *in, const char *name, Sym value);
// Once all statements have run: gives the sizes of a tensor, or of all that ops touch, their
// bounds.
bool data_sizes_settle(Interpreter *in, const Tensor *tensor, const char *at);
bool data_sizes_settle_ops(Interpreter *in, const Ops *ops);
// Last of all: makes each read check its bound, and lists the sizes in the model.
void data_sizes_finish(Interpreter *in, const Ops *ops);

// ---- evaluate.c, statements.c, control.c ----

bool evaluate(Interpreter *in, const Expr *expr, Value *value);
// In a scope of their own.
bool statements_run(Interpreter *in, const Stmt *list);
bool branch_run(Interpreter *in, const Stmt *stmt, Sym condition);
bool loop_run(Interpreter *in, const Stmt *stmt);
bool loop_break(Interpreter *in, const Stmt *stmt, Sym condition);

// ---- functions.c, tensors.c, launch.c, lazy_kernels.c, fallback.c ----

// The arguments are evaluated, and as many as the function's row allows.
typedef bool Builtin(Interpreter *in, const Expr *call, const Value *args, Value *result);
Builtin method_call, handle_pass_on, inputs_take, dtype_named, checks_enabled, check_require;
Builtin scalar_cast, scalar_float_limit, scalar_extreme, scalar_floor_divide, scalar_math,
    scalar_align;

Builtin tensor_empty, tensor_reinterpret, tensor_as_strided, tensor_from_pool, tensor_view_dtype,
    tensor_alias, tensor_uninitialized, tensor_item, tensor_from_scalar, tensor_scratch,
    tensor_assert_layout, tensor_assert_alignment;
// In a new buffer; `shape` and `strides` are arrays.
bool tensor_new(Interpreter *in, const Expr *call, aotp_dtype dtype, Value shape, Value strides,
                const Tensor **tensor);
// Makes `from` the contents of `to`, a whole buffer that no op has touched. If `from` fills a
// buffer of the block `first_block` or a later one, they become one and nothing is copied.
bool tensor_move(Interpreter *in, const Tensor *to, const Tensor *from, size_t first_block);

Builtin kernel_load, kernel_launch, launcher_call, fallback_call, fallback_call_proxied;
Builtin cpu_step_call;
// For a result of the ATen operator `name`, which PyTorch would have run on the CPU.
bool cpu_result_check(Interpreter *in, const char *name, const Tensor *result);
// A name for the module of that kernel, which no other has.
const char *module_name(Interpreter *in, const char *kernel);
// A kernel's LazyKernelCompileResult, and `member` of it.
bool is_lazy_kernel(const Interpreter *in, const Expr *expr);
bool lazy_kernel_field(Interpreter *in, const Expr *member, Value *value);
// An argument as the letter of fallbacks.def has it, and the value of one that a C shim passes.
bool fallback_operand(Interpreter *in, const char *at, char letter, Value value, Operand *operand);
bool fallback_shim_value(Interpreter *in, const char *at, char letter, const Value *args,
                         Value *value);
// "mm_out" for "aoti_torch_cuda_mm_out"; NULL for a name that is no call of ATen.
const char *fallback_name(const char *callee);
// "sort_stable" for "aten::sort.stable". Other namespaces stay.
const char *fallback_name_of_target(Arena *arena, const char *target);

// ---- tensor_maps.c ----

Builtin tensor_map_stated, tensor_map_stable, tensor_map_experimental;
Value descriptor_new(Interpreter *in); // A StableTMADescriptor.
// Any other value is given back as it is.
Value struct_copy(Interpreter *in, Value value);
// NULL where there is none.
Variable *struct_member(Value value, const char *name);

// ---- support_check.c, inputs.c, input_sizes.c, constants.c, outputs.c, writes.c ----

// Lists the ATen fallbacks of a function in the model, and refuses all that we cannot run at once.
bool support_check(Interpreter *in, const Function *const *functions, size_t count);

bool inputs_declare(Interpreter *in);
// Notes that the wrapper's symbol `name` is `*value`, which it may replace.
void inputs_name_size(Interpreter *in, const char *name, Sym *value);
// Settles the sizes and strides of the inputs, before their first use.
bool inputs_finish(Interpreter *in);
// The formula of a size that defines no symbol, if its bounds leave only one. Otherwise the size
// itself, with a guard that it is one of those that they allow.
Sym input_size_relate(Interpreter *in, const DynamicSize *size);
void inputs_describe(Interpreter *in);

bool constants_declare(Interpreter *in);
// Finds the stored ones in the package.
bool constants_locate(Interpreter *in);
bool folded_bind(Interpreter *in);
bool outputs_bind(Interpreter *in);
// One more output, with what the tensor holds now.
bool output_copy(Interpreter *in, const Tensor *tensor, const char *name);
bool writes_mark(Interpreter *in);
TensorSpec spec_of(Interpreter *in, const Tensor *tensor, const char *name);

// ---- kept.c ----

// After a statement that added the ops from `first_op` on.
void intermediates_note(Interpreter *in, const Stmt *stmt, size_t first_op);
// Once the model's own outputs are bound: lists the values in the model, and keeps those asked for.
bool intermediates_finish(Interpreter *in);

// ---- names.c ----

// Gives the inputs, and perhaps the outputs, the names that the wrapper has for them.
void names_apply(Interpreter *in, bool with_outputs);
void metadata_read(Interpreter *in);

#endif
