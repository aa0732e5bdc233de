#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/frontend/wrapper/proxy.h"
#include "compiler/support/text.h"

#include <string.h>

#define KNOWN_VERSIONS "2.10 to 2.16"

const char *dialect_versions_text(Arena *arena, const char *version) {
  return arena_format(arena,
                      "aoti-package " AOTP_VERSION " knows PyTorch " KNOWN_VERSIONS
                      ", and the package %s%.32s. If that is newer, upgrade aoti-package or export "
                      "with a version that it knows.",
                      version ? "is from PyTorch " : "does not state its version",
                      version ? version : "");
}

// ---- Functions ----

// The graph that we build orders all work by the memory that it touches, which is what streams,
// events and waits are there for. Every run checks its inputs, and has its own profiler.
static bool no_effect(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)in;
  (void)call;
  (void)args;
  *result = (Value){.kind = VALUE_OPAQUE};
  return true;
}

// A library of ours neither prints nor writes files, and reads nothing back to look at it.
static bool debugging(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  in->program->model->drops_debugging = true;
  return no_effect(in, call, args, result);
}

// A signature has a letter for each argument, and '|' before the optional ones:
//   .  the function reads it, or nothing that it could hold has a bearing on results
//   r  an object of PyTorch's runtime, its address, or null
//   s  a string         b  true or false         *  any more arguments
typedef struct {
  const char *name; // One that ends with '*' stands for all that start so.
  const char *signature;
  Builtin *run;
} Row;

static const Row functions[] = {
    // Handles.
    {"AOTI_TORCH_ERROR_CODE_CHECK", ".", handle_pass_on},
    {"wrap_with_raii_handle_if_needed", ".", handle_pass_on},
    {"RAIIAtenTensorHandle", "|.", handle_pass_on},
    {"std::move", ".", handle_pass_on},
    {"temporary_reference", ".", handle_pass_on},
    {"steal_from_raw_handles_to_raii_handles", "..", inputs_take},

    // Tensors.
    {"reinterpret_tensor_wrapper", ".....", tensor_reinterpret},
    {"aoti_torch_empty_strided", "....r..", tensor_empty},
    {"aoti_torch_empty_strided_pinned", "....r..", tensor_empty},
    {"aoti_torch_as_strided", "....", tensor_as_strided},
    {"aoti_torch__alloc_from_pool", ".......", tensor_from_pool},
    {"aoti_torch_cuda_view_dtype", "...", tensor_view_dtype},
    {"aoti_torch_assign_tensors_out", "..", tensor_alias},
    {"aoti_torch_new_tensor_handle", "..", tensor_alias},
    {"aoti_torch_new_uninitialized_tensor", ".", tensor_uninitialized},
    {"aoti_torch_item_*", "..", tensor_item},
    {"scalar_to_tensor_handle", ".", tensor_from_scalar},
    {"aoti_torch_dtype_*", "", dtype_named},
    {"allocate_scratch_tensor", "..rr.", tensor_scratch},

    // Kernels. The last argument of a launch asks for programmatic dependent launch; we decide that
    // ourselves, and replace the kernel's own griddepcontrol to match.
    {"loadKernel", "...|rr", kernel_load},
    {"launchKernel", ".......r|b", kernel_launch},
    {"initTMADescriptorWithMetadata", "..........", tensor_map_stated},
    {"initTMADescriptor", ".......", tensor_map_stable},
    {"init1DTMADescriptor", ".....", tensor_map_experimental},
    {"init2DTMADescriptor", ".......", tensor_map_experimental},
    {"cpp_fused*", "|*", cpu_step_call},

    // Assertions.
    {"_check_aoti_runtime_check_inputs_env", "", checks_enabled},
    {"assert_size_stride", "...|s.s", tensor_assert_layout},
    {"assert_alignment", "..|s", tensor_assert_alignment},
    {"AOTI_TORCH_CHECK", ".s", check_require},
    {"__check_inputs_outputs", "..", no_effect},

    // Streams, and the tuning of PyTorch's own matmuls.
    {"AOTICudaStreamGuard", "rr", no_effect},
    {"std::make_unique", "rr", no_effect},
    {"cudaEventRecord", "rr", no_effect},
    {"cudaStreamWaitEvent", "rr.", no_effect},
    {"cudaEventSynchronize", "r", no_effect},
    {"cudaDeviceSynchronize", "", no_effect},
    {"cuCtxSynchronize", "", no_effect},
    {"CUDA_DRIVER_CHECK", "r", no_effect},
    {"AOTI_RUNTIME_CUDA_CHECK", "r", no_effect},
    {"AOTICudaTunableOpDynamicDimsGuard", ".", no_effect},

    // Profiling and debugging.
    {"RAIIAtenRecordFunctionHandle", "sr|r", no_effect},
    {"torch::aot_inductor::RAIIAtenRecordFunctionHandle", "sr|r", no_effect},
    {"KernelContextGuard", "ss", no_effect},
    {"RAIIC10IValueHandle", "r", no_effect},
    {"aoti_torch_int64_to_ivalue", ".r", no_effect},
    {"aoti_torch_tensor_to_ivalue", ".r", no_effect},
    {"aoti_torch_strlist_to_ivalue", "r.r", no_effect},
    {"std::vector", ".", no_effect},
    {"AOTI_TORCH_WARN", "s", no_effect},
    {"aoti_torch_check_inf_and_nan", "s.", debugging},
    {"aoti_torch_print_tensor_handle", ".s", debugging},
    {"aoti_torch_save_tensor_handle", ".sss", debugging},
    {"printf", "s|*", debugging},

    // Arithmetic.
    {"c10::div_floor_integer", "..", scalar_floor_divide},
    {"c10::div_floor_floating", "..", scalar_floor_divide},
    {"c10::div_mod", "..", scalar_floor_divide},
    {"align", ".", scalar_align},
    {"std::min", ".|.", scalar_extreme},
    {"std::max", ".|.", scalar_extreme},
    {"std::numeric_limits::infinity", "", scalar_float_limit},
    {"std::numeric_limits::quiet_NaN", "", scalar_float_limit},
    {"std::*", ".|.", scalar_math},
};

static const Row *row_find(const char *name) {
  static const Row functional_cast = {"", ".", scalar_cast};
  for (const Row *row = functions; row < functions + COUNT(functions); row++) {
    if (row->name[0] != name[0])
      continue;
    size_t size = strcspn(row->name, "*");
    if (strncmp(row->name, name, size + !row->name[size]) == 0)
      return row;
  }
  return scalar_type(name) ? &functional_cast : NULL;
}

bool dialect_has_function(const char *name) {
  return row_find(name) != NULL;
}

static bool argument_fits(char letter, Value value) {
  if (letter == 'r' && value.kind == VALUE_ADDRESS)
    value = value.variable->value;
  switch (letter) {
  case 'r':
    return value.kind == VALUE_OPAQUE || value.kind == VALUE_NULL;
  case 's':
    return value.kind == VALUE_STRING;
  case 'b':
    return value.kind == VALUE_SCALAR && (sym_is(value.scalar, 0) || sym_is(value.scalar, 1));
  default:
    return true;
  }
}

static bool arguments_check(Interpreter *in, const Row *row, const Expr *call, const Value *args) {
  const char *letter = row->signature;
  size_t least = strcspn(letter, "|"), most = strlen(letter) - (letter[least] == '|');
  if (call->count < least || (call->count > most && !strchr(letter, '*')))
    return wrapper_unknown(in->wrapper, call->at, "unsupported call of '%s' with %zu arguments",
                           call->name, call->count);
  for (size_t i = 0; i < call->count; i++) {
    letter += *letter == '|';
    if (!argument_fits(*letter, args[i]))
      return wrapper_unknown(in->wrapper, call->operands[i]->at,
                             "unsupported value for argument %zu of '%s'", i + 1, call->name);
    letter += *letter != '*';
  }
  return true;
}

bool dialect_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  const Row *row = row_find(call->name);
  if (equal(call->name, PROXY_FUNCTION))
    return fallback_call_proxied(in, call, args, result);
  if (!row)
    return (starts_with(call->name, "call_") ? launcher_call : fallback_call)(in, call, args,
                                                                              result);
  return arguments_check(in, row, call, args) && row->run(in, call, args, result);
}

// ---- Types and names ----

bool dialect_is_runtime_type(const char *type) {
  return is_one_of(type, "AOTICudaStreamGuard", "cudaStream_t", "std::unique_ptr",
                   "AOTICudaTunableOpDynamicDimsGuard", "C10IValueHandle", "RAIIC10IValueHandle",
                   "RAIIAtenRecordFunctionHandle",
                   "torch::aot_inductor::RAIIAtenRecordFunctionHandle", "KernelContextGuard",
                   "std::unordered_map", "std::vector");
}

bool dialect_has_type(const char *type) {
  return is_one_of(type, "auto", "AtenTensorHandle", "RAIIAtenTensorHandle", "ConstantHandle",
                   "CUtensorMap", "StableTMADescriptor", "int64_t*", "void**", "at::Half",
                   "at::BFloat16") ||
         scalar_type(type) || dialect_is_runtime_type(type);
}

// Steps for the CPU become kernels, so a tensor there may as well be on the GPU.
bool dialect_is_runtime_name(const char *name) {
  return is_one_of(name, "cached_torch_device_type_cuda", "cached_torch_device_type_cpu",
                   "cached_torch_layout_strided", "_aoti_aux_stream_cache", "_aoti_event_cache");
}

bool dialect_is_runtime_method(const char *name) {
  return is_one_of(name, "ensure", "get", "emplace");
}

// cudagraphs_ asks PyTorch's runtime for the graph that ours builds in any case.
bool dialect_is_glue(const Expr *expr) {
  const Expr *target = expr->kind == EXPR_ASSIGN ? expr->operands[0] : NULL;
  return expr_is(expr, EXPR_CALL, "update_constants_map") ||
         expr_is(expr, EXPR_CALL, "update_constants_array") ||
         expr_is(target, EXPR_NAME, "in_spec_") || expr_is(target, EXPR_NAME, "out_spec_") ||
         expr_is(target, EXPR_MEMBER, "kernels_") || expr_is(target, EXPR_MEMBER, "cudagraphs_");
}
