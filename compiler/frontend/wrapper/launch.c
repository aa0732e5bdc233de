// The package's kernels: their launchers, loadKernel and launchKernel. Every launch is checked
// against the kernel's own parameters.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/ptx/links.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <string.h>

#define MODULE_NAME_BYTES 56
#define MAX_KERNEL_ARGS 512
#define TENSOR_MAP_BYTES 128

struct LoadedKernel {
  KernelSignature *signature;
  const PtxEntry *entry; // NULL for a cubin that holds no PTX.
  Bytes source;          // The comment that holds its Triton source.
  bool launched;
};

static const Launching *launching_find(Interpreter *in, const char *name) {
  Launching *launching = table_get(&in->launchings, name);
  if (launching)
    return launching;
  launching = NEW(in->arena, Launching);
  table_put(&in->launchings, name, launching);
  return launching_choose(in->files, in->own_wrapper, name, launching) ? launching : NULL;
}

static bool is_template_parameter(const Function *function, const char *type) {
  for (const Token *at = function->parameters; at->size && !token_in(at, ";", "}"); at--)
    if (token_is(at, type) && token_is(at - 1, "typename"))
      return true;
  return false;
}

// A float stays one: PyTorch declares a float that was read back as an integer, and so truncates it
// on its way to a kernel that takes a float.
static bool parameters_bind(Interpreter *in, const Expr *call, const Value *args) {
  const Function *function = in->launcher->function;
  for (size_t i = 0; i < function->parameter_names.count; i++) {
    Value value = i < call->count ? args[i] : (Value){.kind = VALUE_NULL};
    const char *type = function->parameter_types.items[i];
    if (value.kind == VALUE_SCALAR && value.scalar->is_float && equal(type, "int64_t"))
      type = "double";
    if (value.kind == VALUE_SCALAR && !scalar_type(type) && is_template_parameter(function, type))
      type = "auto";
    if (!value_convert_strictly(in, type, call->at, &value))
      return false;
    variable_declare(in, function->parameter_names.items[i], type, value);
  }
  return true;
}

bool launcher_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  if (in->launcher)
    return wrapper_unknown(in->wrapper, call->at, "unsupported call of '%s' in another launcher",
                           call->name);
  const Launching *launching = inputs_finish(in) ? launching_find(in, call->name) : NULL;
  if (!launching)
    return false;
  size_t count = launching->function->parameter_names.count, scope = in->in_scope.count;
  if (call->count > count || call->count + 1 < count)
    return wrapper_unknown(in->wrapper, call->at,
                           "unsupported call of '%s' with %zu arguments; it takes %zu", call->name,
                           call->count, count);
  in->launcher = launching;
  in->launch_at = call->at;
  bool ok = parameters_bind(in, call, args);
  Wrapper reporting = *launching->wrapper; // It may be another model's.
  reporting.diag = in->b.diag;
  in->wrapper = &reporting;
  ok = ok && statements_run(in, launching->function->body);
  in->wrapper = in->own_wrapper;
  scope_leave(in, scope);
  in->launcher = NULL;
  in->skip_when = NULL;
  in->returned = false;
  return ok;
}

static const char *bytes_after(Bytes bytes, const char *text) {
  const char *found = memmem(bytes.data, bytes.size, text, strlen(text));
  return found ? found + strlen(text) : NULL;
}

// The Triton source holds any weight that was baked in and, unlike the PTX, does not vary with
// autotuning. Its heading tells of the exporting machine, but for the constants.
static void kernel_identify(Interpreter *in, Bytes source, const KernelCode *code) {
  const char *body = bytes_after(source, "@triton.jit");
  const char *constants = bytes_after(source, "'constants': {");
  Bytes whole = code->ptx.text.data ? code->ptx.text : code->cubin;
  if (!body) {
    identity_add(&in->identity, whole.data, whole.size);
    return;
  }
  identity_add(&in->identity, body, (size_t)(source.data + source.size - body));
  if (constants)
    identity_add(&in->identity, constants, strcspn(constants, "}\n"));
}

// Names of fused kernels run to hundreds of letters; the number at the end tells them apart.
const char *module_name(Interpreter *in, const char *kernel) {
  const char *number = strrchr(kernel, '_');
  if (strlen(kernel) > MODULE_NAME_BYTES)
    kernel =
        arena_format(in->arena, "%.*s%.8s", MODULE_NAME_BYTES - 8, kernel, number ? number : "");
  const char *name = c_identifier(in->arena, kernel, "kernel_");
  return table_unique(&in->modules, starts_with(name, "builtin_")
                                        ? arena_format(in->arena, "kernel_%s", name)
                                        : name);
}

static bool entry_find(Interpreter *in, const Expr *call, const KernelCode *code, const char *name,
                       Module *module, LoadedKernel *kernel) {
  if (!code->ptx.text.data)
    return true;
  PtxModule *ptx = NEW(in->arena, PtxModule);
  if (!ptx_parse(in->arena, &code->ptx, ptx, in->b.diag) || !ptx_check_functions(ptx, in->b.diag))
    return false;
  module->ptx = ptx;
  kernel->entry = ptx_entry(ptx, name);
  if (!kernel->entry)
    return fail(in, call->at, "%s has no kernel named '%s'", code->ptx.name, name);
  return !kernel->entry->special_launch ||
         fail(in, call->at, "unsupported kernel '%s': it needs a special launch (%s)", name,
              kernel->entry->special_launch);
}

// Its code does not tell: such a kernel waits on a counter, as a scan does for earlier blocks
// alone. A kernel that is compiled on first use has its source in a string.
static bool is_cooperative(Interpreter *in, const LoadedKernel *kernel) {
  bool has_source = bytes_after(kernel->source, "@triton.jit");
  if (!has_source && in->cooperation_checked == in->wrapper->source)
    return false; // A true answer ends the import.
  if (!has_source)
    in->cooperation_checked = in->wrapper->source;
  Bytes source = has_source ? kernel->source : in->wrapper->source->text;
  return bytes_after(source, "triton_heuristics.cooperative_reduction") ||
         bytes_after(source, "'launch_cooperative_grid': True") ||
         bytes_after(source, "x_grid_barrier(");
}

// (path or symbol, entry, shared bytes, ...)
bool kernel_load(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Model *model = in->program->model;
  size_t shared_bytes;
  KernelCode *code = NEW(in->arena, KernelCode);
  if (!in->launcher)
    return fail(in, call->at, "unsupported loadKernel outside a kernel's launcher");
  if (!as_kind(in, args[0], call->at, VALUE_STRING) ||
      !as_kind(in, args[1], call->at, VALUE_STRING) ||
      !as_constant(in, args[2], call->at, 1 << 24, &shared_bytes) ||
      !torch_files_kernel(in->arena, in->files, args[0].text, (Loc){in->wrapper->source, call->at},
                          code, in->b.diag))
    return false;
  if (in->launcher->repaired.text.data)
    code->ptx = in->launcher->repaired;
  const char *name = in->launcher->function->name + strlen("call_");
  Module module = {.name = module_name(in, name),
                   .cubin = code->cubin,
                   .cubin_architecture = code->cubin_architecture,
                   .cubin_specific = code->cubin_specific,
                   .exported = true};
  LoadedKernel *kernel = NEW(in->arena, LoadedKernel);
  if (!entry_find(in, call, code, args[1].text, &module, kernel))
    return false;
  kernel->source = token_space(in->launcher->function->open + 1);
  if (is_cooperative(in, kernel))
    return fail(in, call->at,
                "unsupported cooperative kernel: its blocks wait for each other, and would hang on "
                "a GPU that cannot hold them all; export without triton.cooperative_reductions");
  kernel->signature = NEW(in->arena, KernelSignature);
  kernel->signature->kernel = model->kernels.count;
  kernel->signature->shared_bytes = (uint32_t)shared_bytes;
  kernel->signature->source = kernel->source;
  kernel_identify(in, kernel->source, code);
  PUSH(in->arena, &model->kernels,
       (Kernel){.name = name,
                .entry = args[1].text,
                .module = model->modules.count,
                .shared_bytes = (uint32_t)shared_bytes,
                .opaque = !kernel->entry || kernel->entry->opaque});
  PUSH(in->arena, &model->modules, module);
  *result = (Value){.kind = VALUE_KERNEL, .kernel = kernel};
  return true;
}

static void first_name(void *user, const Expr *expr) {
  const char **found = user;
  if (!*found && expr->kind == EXPR_NAME)
    *found = expr->name;
}

// `int32_t var_4 = xnumel;` is the argument xnumel.
static const char *argument_name(const Variable *variable) {
  const char *name = NULL;
  if (variable->initializer)
    expr_visit(variable->initializer, first_name, &name);
  return name ? name : variable->name;
}

// Where the code does not tell, Inductor's names do: it only reads these, unless it says otherwise.
static Access access_by_name(Interpreter *in, const LoadedKernel *kernel, const char *name) {
  const char *mutated = bytes_after(kernel->source, "'mutated_arg_names': [");
  bool listed = mutated && bytes_after((Bytes){mutated, strcspn(mutated, "]\n")},
                                       arena_format(in->arena, "'%s'", name));
  return !listed && (starts_with(name, "in_ptr") || starts_with(name, "arg_")) ? ACCESS_READ
                                                                               : ACCESS_UPDATE;
}

static Access access_of(Interpreter *in, const LoadedKernel *kernel, size_t index,
                        const char *name) {
  if (!kernel->entry || kernel->entry->opaque)
    return access_by_name(in, kernel, name);
  const PtxParam *param = &kernel->entry->params.items[index];
  return !param->writes ? ACCESS_READ : param->reads ? ACCESS_UPDATE : ACCESS_WRITE;
}

static const ScalarType *argument_type(const Variable *variable, const PtxParam *param) {
  const ScalarType *type = variable->type ? scalar_type(variable->type) : NULL;
  if (!type)
    type = scalar_type(variable->value.scalar->is_float ? "double" : "int64_t");
  // A truth value comes as an integer, of which the kernel takes the low byte.
  bool is_truth = param && param->size_bytes == 1 && !type->is_float;
  return is_truth ? scalar_type("uint8_t") : type;
}

static bool param_check(Interpreter *in, const Expr *call, const PtxParam *param, size_t index,
                        const ScalarType *type) {
  static const char *const kinds[] = {"integer", "float", "untyped", "array"};
  bool is_float = type && type->is_float;
  if (param->size_bytes == (type ? type->bytes : sizeof(uint64_t)) && param->kind != PTX_ARRAY &&
      (param->kind == PTX_BITS || (param->kind == PTX_FLOAT) == is_float) &&
      !(type && param->is_pointer))
    return true;
  return fail(in, call->at, "argument %zu is passed as %s, but the kernel's %s is %s of %u bytes",
              index, type ? type->name : "a pointer", param->name,
              param->is_pointer ? "a pointer" : kinds[param->kind], param->size_bytes);
}

// Such a kernel is opaque, so it keeps its place; this decides what counts as written by a run.
static bool map_argument_read(Interpreter *in, const Expr *call, const PtxParam *param,
                              const TensorMap *map, KernelArg *arg, Operand *operand) {
  *operand = operand_read(&map->view);
  arg->name = "map";
  arg->map = &map->format;
  arg->access = operand->access =
      param && param->reads && !param->writes ? ACCESS_READ : ACCESS_UPDATE;
  return !param || (param->kind == PTX_ARRAY && param->size_bytes == TENSOR_MAP_BYTES) ||
         fail(in, call->at, "a tensor map is passed for %s, which is none", param->name);
}

static bool argument_read(Interpreter *in, const Expr *call, const LoadedKernel *kernel,
                          size_t index, const Variable *variable, KernelArg *arg,
                          Operand *operand) {
  const PtxParam *param = kernel->entry ? &kernel->entry->params.items[index] : NULL;
  Value value = variable->value;
  const ScalarType *type = NULL;
  *arg = (KernelArg){.name = argument_name(variable), .given = true};
  if (value.kind == VALUE_TENSOR_MAP)
    return map_argument_read(in, call, param, value.map, arg, operand);
  bool is_pointer =
      value.kind != VALUE_SCALAR || (variable->type && equal(variable->type, "CUdeviceptr"));
  if (!is_pointer) {
    type = argument_type(variable, param);
    arg->type = type->c_name;
    *operand = operand_scalar(value.scalar);
  } else if (value.kind == VALUE_SCALAR && sym_is(value.scalar, 0)) {
    arg->given = false;
    *operand = operand_read(NULL);
  } else if (as_kind(in, value, call->at, VALUE_DATA)) {
    *operand = operand_read(value.tensor);
  } else {
    return false;
  }
  arg->access = operand->access = type ? 0 : access_of(in, kernel, index, arg->name);
  return !param || param_check(in, call, param, index, type);
}

static bool grid_read(Interpreter *in, const Expr *call, const Value *args, Operand *operands) {
  Syms *syms = in->syms;
  Sym empty = sym_int(syms, 0);
  bool skips_only_empty = !in->skip_when;
  for (int axis = 0; axis < GRID_AXES; axis++) {
    Sym size, limit = sym_int(syms, axis ? UINT16_MAX : INT32_MAX);
    if (!as_integer(in, args[axis], call->at, &size))
      return false;
    Sym fits = sym_binary(syms, SYM_LESS_EQUAL, size, limit);
    if (!sym_is(fits, 1) &&
        !build_require(&in->b, fits, "%s overflows a kernel's grid", sym_text(in->arena, size)))
      return false;
    operands[axis] = operand_scalar(size);
    empty = sym_binary(syms, SYM_OR, empty, sym_binary(syms, SYM_EQUAL, size, sym_int(syms, 0)));
    skips_only_empty |= in->skip_when == empty;
  }
  return skips_only_empty ||
         fail(in, call->at, "unsupported launch: it is skipped for more than an empty grid");
}

// A kernel indexes in 32 bits unless it takes its counts in 64, and only the sizes that it was
// compiled for are known to fit.
static bool indices_check(Interpreter *in, const KernelArg *args, const Operand *operands,
                          size_t count) {
  Syms *syms = in->syms;
  for (size_t i = 0; i < count; i++)
    if (args[i].type && equal(args[i].type, "int64_t") && ends_with(args[i].name, "numel"))
      return true;
  for (size_t i = 0; i < count; i++) {
    const Tensor *tensor = operands[i].tensor;
    Sym bytes = tensor ? tensor->buffer->size_bytes : NULL;
    int64_t limit = tensor ? INT32_MAX * (int64_t)aotp_dtype_bytes(tensor->dtype) : 0;
    if (tensor && !sym_is_constant(bytes) && bytes->max > limit &&
        !build_require(&in->b, sym_binary(syms, SYM_LESS_EQUAL, bytes, sym_int(syms, limit)),
                       "a tensor of shape %s overflows a kernel's 32-bit index",
                       sizes_text(in->arena, tensor->shape, tensor->rank)))
      return false;
  }
  return true;
}

static bool signature_update(Interpreter *in, const Expr *call, LoadedKernel *kernel,
                             const KernelArg *args, size_t count, uint32_t threads) {
  KernelSignature *signature = kernel->signature;
  if (!kernel->launched) {
    for (size_t i = 0; i < count; i++)
      PUSH(in->arena, &signature->args, args[i]);
    signature->threads = threads;
    PUSH(in->arena, &in->program->signatures, signature);
  }
  kernel->launched = true;
  bool same = signature->args.count == count && signature->threads == threads;
  for (size_t i = 0; same && i < count; i++) {
    KernelArg *known = &signature->args.items[i];
    same = known->access == args[i].access && (!known->type || equal(known->type, args[i].type));
    same = same && (known->map && args[i].map ? !memcmp(known->map, args[i].map, sizeof *known->map)
                                              : known->map == args[i].map);
    known->given |= args[i].given;
  }
  return same || fail(in, call->at, "this kernel is launched with two different signatures");
}

static bool launch_check(Interpreter *in, const Expr *call, const Value *args, size_t *threads) {
  size_t shared_bytes;
  if (!as_kind(in, args[0], call->at, VALUE_KERNEL) ||
      !as_constant(in, args[4], call->at, 32, threads) ||
      !as_constant(in, args[5], call->at, 1 << 24, &shared_bytes) ||
      !as_kind(in, args[6], call->at, VALUE_ARRAY))
    return false;
  const LoadedKernel *kernel = args[0].kernel;
  const PtxEntry *entry = kernel->entry;
  *threads *= 32;
  if (shared_bytes != kernel->signature->shared_bytes)
    return fail(in, call->at, "the launch has %zu bytes of shared memory, and loadKernel %u",
                shared_bytes, kernel->signature->shared_bytes);
  if (*threads == 0 || (entry && entry->required_threads && entry->required_threads != *threads))
    return fail(in, call->at, "the launch has %zu threads, and the kernel needs %u", *threads,
                entry ? entry->required_threads : 32);
  if (entry && entry->params.count != args[6].count)
    return fail(in, call->at, "the launch passes %zu arguments, and kernel '%s' has %zu parameters",
                args[6].count, entry->name, entry->params.count);
  return args[6].count <= MAX_KERNEL_ARGS ||
         fail(in, call->at, "a kernel may have at most %d arguments", MAX_KERNEL_ARGS);
}

// (kernel, grid x, y, z, warps, shared bytes, addresses of the arguments, stream, PDL)
bool kernel_launch(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  size_t threads;
  if (!launch_check(in, call, args, &threads))
    return false;
  LoadedKernel *kernel = args[0].kernel;
  size_t count = args[6].count;
  KernelArg kernel_args[MAX_KERNEL_ARGS];
  Operand operands[GRID_AXES + MAX_KERNEL_ARGS];
  for (size_t i = 0; i < count; i++)
    if (!as_kind(in, args[6].items[i], call->at, VALUE_ADDRESS) ||
        !argument_read(in, call, kernel, i, args[6].items[i].variable, &kernel_args[i],
                       &operands[GRID_AXES + i]))
      return false;
  if (!grid_read(in, call, args + 1, operands) ||
      !indices_check(in, kernel_args, operands + GRID_AXES, count) ||
      !signature_update(in, call, kernel, kernel_args, count, (uint32_t)threads))
    return false;
  for (int axis = 0; axis < GRID_AXES; axis++)
    kernel->signature->axis_used[axis] |= axis == 0 || !sym_is(operands[axis].scalar, 1);
  convolution_layout_observe(in, kernel->source, kernel_args, operands + GRID_AXES, count);
  build_op(&in->b, (Op){.kind = OP_LAUNCH,
                        .signature = kernel->signature,
                        .operands = operands,
                        .operand_count = GRID_AXES + count,
                        .opaque = !kernel->entry || kernel->entry->opaque});
  return true;
}
