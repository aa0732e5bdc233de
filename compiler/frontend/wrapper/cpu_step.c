// Calls of the steps that Inductor wrote for the CPU. Their tensors are on the GPU like all others.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/cpu/step.h"

#include <string.h>

// A package that PyTorch compiled has them in a *.kernel.cpp beside the wrapper.
static bool steps_read(Interpreter *in) {
  const char *wrapper = in->wrapper->source->name, *slash = strrchr(wrapper, '/');
  size_t folder = slash ? (size_t)(slash + 1 - wrapper) : 0;
  const Package *package = in->files->package;
  for (size_t i = 0; !in->cpu_steps && package && i < package->members.count; i++) {
    const Source *source = &package->members.items[i].source;
    if (!source->text.data || !ends_with(source->name, ".kernel.cpp") ||
        strncmp(source->name, wrapper, folder) != 0 || strchr(source->name + folder, '/'))
      continue;
    in->cpu_steps = NEW(in->arena, Wrapper);
    if (!wrapper_read(in->arena, source, in->cpu_steps, in->b.diag))
      return false;
    in->cpu_steps->version = in->wrapper->version;
  }
  return true;
}

static bool step_find(Interpreter *in, const Expr *call, CpuStep *step) {
  step->file = in->wrapper;
  if (!table_get(&in->wrapper->functions, call->name) && steps_read(in) && in->cpu_steps)
    step->file = in->cpu_steps;
  step->function = table_get(&step->file->functions, call->name);
  if (!step->function)
    return fail(in, call->at, "the package lacks the C++ source of '%s', a step on the CPU",
                call->name);
  return wrapper_check_plain(step->file, step->function);
}

// Lowerings lay results out as ATen does on a GPU. Convolutions, pools, FFTs and the SVD are among
// those that differ on the CPU; these do not.
static bool has_one_layout(const char *name) {
  static const char *const starts[] = {
      "sort",      "topk",  "cum",    "nonzero", "masked_select", "repeat",
      "index",     "rand",  "view",   "reshape", "permute",       "squeeze",
      "unsqueeze", "slice", "select", "clone",   "linalg_",       "_linalg_solve"};
  for (size_t i = 0; i < COUNT(starts); i++)
    if (starts_with(name, starts[i]))
      return true;
  return false;
}

bool cpu_result_check(Interpreter *in, const char *name, const Tensor *result) {
  result->buffer->from_cpu = true;
  return result->rank < 2 || has_one_layout(name) ||
         strstr(in->wrapper->source->text.data, "assert_size_stride(") ||
         build_refuse(&in->b,
                      "it runs on the CPU, and the package does not state the layout of its "
                      "results there; keep its tensors on the GPU, or export with PyTorch "
                      "2.13 or later");
}

bool cpu_step_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Operand *arguments = NEW_ARRAY(in->arena, Operand, call->count);
  CpuStep step = {
      .module = module_name(in, call->name), .arguments = arguments, .argument_count = call->count};
  if (!inputs_finish(in) || !step_find(in, call, &step))
    return false;
  for (size_t i = 0; i < call->count; i++) {
    if (args[i].kind != VALUE_SCALAR && !as_kind(in, args[i], call->operands[i]->at, VALUE_DATA))
      return false;
    arguments[i] = args[i].kind == VALUE_SCALAR ? operand_scalar(args[i].scalar)
                                                : operand_read(args[i].tensor);
  }
  // Like a kernel's source, it holds the weights that were baked in.
  for (const Token *token = step.function->open; token < step.function->close; token++)
    identity_add(&in->identity, token->at, token->size);
  in->b.label = call->name;
  return cpu_step_lower(&in->b, &step);
}
