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
  return step->function ||
         fail(in, call->at, "the package lacks the C++ source of '%s', a step on the CPU",
              call->name);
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
    aotp_hash_add(&in->identity, token->at, token->size);
  in->b.label = call->name;
  return cpu_step_lower(&in->b, &step);
}
