// The fake driver's modules, functions and launches.
#include "tests/fake_driver/fake.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535, ARG_ALIGNMENT = 16 };
enum { FUNCTION_MAX_THREADS = 0, FUNCTION_BINARY_ARCHITECTURE = 6 };

typedef struct {
  Object object;
  Image image;
  void **functions; // The handle of each kernel that was asked for.
} Module;

typedef struct {
  Object object;
  const Kernel *kernel;
  int architecture;
  unsigned max_dynamic_shared_bytes;
} Function;

// What a launch's FakeStep points into; the arguments and the kernel's name follow it.
typedef struct {
  const void *args[FAKE_MAX_ARGS];
  uint16_t arg_bytes[FAKE_MAX_ARGS];
  _Alignas(ARG_ALIGNMENT) char values[];
} Storage;

static void release_module(Object *object) {
  Module *module = (Module *)object;
  context_drain(object->context);
  for (size_t i = 0; i < module->image.kernel_count; i++) {
    void *function = object_peek(module->functions[i], FUNCTION);
    if (function)
      object_free(function);
  }
  free(module->functions);
  image_free(&module->image);
}

static CuResult load(void **handle, const void *data, bool fatbin_only, char *log,
                     size_t log_bytes) {
  Image image = {0};
  const CuResult result = image_read(data, fatbin_only, &image);
  if (result) {
    snprintf(log, log ? log_bytes : 0, "%s", image.log);
    image_free(&image);
    return result;
  }
  Module *module = object_new(MODULE, sizeof *module, context_current(), release_module);
  module->image = image;
  module->functions = must_alloc(image.kernel_count * sizeof(void *));
  *handle = module->object.handle;
  return CU_OK;
}

CuResult cu_module_load(void **handle, const void *fatbin) {
  ENTER(module_load, NEEDS_CONTEXT);
  return load(handle, fatbin, true, NULL, 0);
}

CuResult cu_module_load_data(void **handle, const void *image) {
  ENTER(module_load_data, NEEDS_CONTEXT);
  return load(handle, image, false, NULL, 0);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature.
CuResult cu_module_load_logged(void **handle, const void *image, unsigned count, int *options,
                               void **values) {
  ENTER(module_load_logged, NEEDS_CONTEXT);
  char *log = NULL;
  size_t log_bytes = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG)
      log = values[i];
    else if (options[i] == CU_JIT_ERROR_LOG_BYTES)
      log_bytes = (uintptr_t)values[i];
    else
      return FAULT(FAKE_INVALID_VALUE, "option %d is not modelled", options[i]);
  }
  return load(handle, image, false, log, log_bytes);
}

CuResult cu_module_unload(void *handle) {
  BEGIN(module_unload, NEEDS_CONTEXT);
  return call_release(&call, handle, MODULE);
}

CuResult cu_module_function(void **handle, void *module_handle, const char *name) {
  ENTER(module_function, NEEDS_CONTEXT);
  const Module *module = object_find(module_handle, MODULE);
  if (!module)
    return FAKE_INVALID_HANDLE;
  for (size_t i = 0; i < module->image.kernel_count; i++) {
    const Kernel *kernel = &module->image.kernels[i];
    if (strcmp(kernel->name, name) != 0)
      continue;
    if (!module->functions[i]) {
      Function *function = object_new(FUNCTION, sizeof *function, module->object.context, NULL);
      function->kernel = kernel;
      function->architecture = module->image.architecture;
      function->max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - kernel->static_shared_bytes;
      module->functions[i] = function->object.handle;
    }
    *handle = module->functions[i];
    return CU_OK;
  }
  return FAKE_NOT_FOUND;
}

// ---- Functions ----

static unsigned max_threads(const Kernel *kernel) {
  return kernel->max_threads ? kernel->max_threads : MAX_THREADS;
}

CuResult cu_function_attribute(int *value, int attribute, void *handle) {
  ENTER(function_attribute, NEEDS_CONTEXT);
  const Function *function = object_find(handle, FUNCTION);
  if (!function)
    return FAKE_INVALID_HANDLE;
  switch (attribute) {
  case FUNCTION_MAX_THREADS:
    *value = (int)max_threads(function->kernel);
    return CU_OK;
  case CU_FUNCTION_STATIC_SHARED:
    *value = (int)function->kernel->static_shared_bytes;
    return CU_OK;
  case CU_FUNCTION_PTX_ARCHITECTURE:
    *value = function->architecture;
    return CU_OK;
  case CU_FUNCTION_CLUSTER_WIDTH:
    *value = (int)function->kernel->cluster_blocks;
    return CU_OK;
  case FUNCTION_BINARY_ARCHITECTURE:
    *value = fake.config.architecture;
    return CU_OK;
  case CU_FUNCTION_MAX_DYNAMIC_SHARED:
    *value = (int)function->max_dynamic_shared_bytes;
    return CU_OK;
  default:
    return FAULT(FAKE_INVALID_VALUE, "attribute %d is not modelled", attribute);
  }
}

CuResult cu_function_set(void *handle, int attribute, int value) {
  ENTER(function_set, NEEDS_CONTEXT);
  Function *function = object_find(handle, FUNCTION);
  if (!function)
    return FAKE_INVALID_HANDLE;
  if (attribute == CU_FUNCTION_SHARED_PERCENT)
    return CU_OK;
  if (attribute != CU_FUNCTION_MAX_DYNAMIC_SHARED)
    return FAULT(FAKE_INVALID_VALUE, "attribute %d cannot be set", attribute);
  if (value < 0 || value > device_shared_opt_in() - (int)function->kernel->static_shared_bytes)
    return FAKE_INVALID_VALUE;
  function->max_dynamic_shared_bytes = (unsigned)value;
  return CU_OK;
}

CuResult cu_function_cache(void *handle, int preference) {
  ENTER(function_cache, NEEDS_CONTEXT);
  (void)preference;
  return object_find(handle, FUNCTION) ? CU_OK : FAKE_INVALID_HANDLE;
}

// ---- Launches ----

static CuResult check_shape(const Function *function, const CuKernelNode *launch) {
  const Kernel *kernel = function->kernel;
  const unsigned *grid = launch->grid, *block = launch->block;
  const double threads = (double)block[0] * block[1] * block[2];
  if (!grid[0] || !grid[1] || !grid[2] || grid[0] > INT32_MAX || grid[1] > MAX_GRID_YZ ||
      grid[2] > MAX_GRID_YZ)
    return FAULT(FAKE_INVALID_VALUE, "%s: a grid of %u,%u,%u", kernel->name, grid[0], grid[1],
                 grid[2]);
  if (threads < 1 || threads > max_threads(kernel) || block[2] > MAX_BLOCK_Z ||
      (kernel->required_threads && threads != kernel->required_threads))
    return FAULT(FAKE_INVALID_VALUE, "%s: a block of %u,%u,%u", kernel->name, block[0], block[1],
                 block[2]);
  if (launch->shared_bytes > function->max_dynamic_shared_bytes)
    return FAULT(FAKE_INVALID_VALUE, "%s: %u bytes of shared memory, with %u opted in to",
                 kernel->name, launch->shared_bytes, function->max_dynamic_shared_bytes);
  return CU_OK;
}

static size_t slot_bytes(size_t bytes) {
  return (bytes + ARG_ALIGNMENT - 1) / ARG_ALIGNMENT * ARG_ALIGNMENT;
}

// Reads as many bytes of each argument as the kernel declares, so a sanitizer sees a short one.
static Op *copy_launch(const Kernel *kernel, const CuKernelNode *launch) {
  size_t bytes = 0;
  for (size_t i = 0; i < kernel->param_count; i++)
    bytes += slot_bytes(kernel->param_bytes[i]);
  const size_t name_bytes = strlen(kernel->name) + 1;
  Storage *storage = must_alloc(sizeof *storage + bytes + name_bytes);
  char *next = storage->values;
  for (size_t i = 0; i < kernel->param_count; i++) {
    storage->args[i] = memcpy(next, launch->args[i], kernel->param_bytes[i]);
    storage->arg_bytes[i] = kernel->param_bytes[i];
    next += slot_bytes(kernel->param_bytes[i]);
  }
  Op *op = op_new();
  op->storage = storage;
  op->function = launch->function;
  op->cluster_blocks = kernel->cluster_blocks;
  op->step = (FakeStep){.kernel = memcpy(next, kernel->name, name_bytes),
                        .shared_bytes = launch->shared_bytes,
                        .arg_count = kernel->param_count,
                        .args = storage->args,
                        .arg_bytes = storage->arg_bytes};
  memcpy(op->step.grid, launch->grid, sizeof launch->grid);
  memcpy(op->step.block, launch->block, sizeof launch->block);
  return op;
}

CuResult kernel_op(const CuKernelNode *launch, Op **op) {
  const Function *function = object_find(launch->function, FUNCTION);
  *op = NULL;
  if (!function)
    return FAKE_INVALID_HANDLE;
  const Kernel *kernel = function->kernel;
  if (function->object.context != context_current())
    return FAULT(FAKE_INVALID_HANDLE, "%s is another context's", kernel->name);
  TRY(check_shape(function, launch));
  if (launch->extra)
    return FAULT(FAKE_NOT_SUPPORTED, "packed arguments are not modelled");
  for (size_t i = 0; i < kernel->param_count; i++)
    if (!launch->args || !launch->args[i])
      return FAULT(FAKE_INVALID_VALUE, "%s: argument %zu is missing", kernel->name, i);
  *op = copy_launch(kernel, launch);
  return CU_OK;
}

static CuResult check_copy(const FakeStep *step) {
  const uintptr_t sides[] = {(uintptr_t)step->to, (uintptr_t)step->from};
  for (size_t i = 0; i < 2; i++)
    if (memory_was_ever_device(sides[i]))
      TRY(memory_check(sides[i], step->bytes));
  return CU_OK;
}

CuResult op_check(const Op *op) {
  const FakeStep *step = &op->step;
  if (!step->kernel)
    return check_copy(step);
  const Function *function = object_find(op->function, FUNCTION);
  if (!function)
    return FAKE_INVALID_HANDLE;
  for (size_t i = 0; i < step->arg_count; i++) {
    if (step->arg_bytes[i] == sizeof(CuTensorMap))
      TRY(tensor_map_check(step->args[i]));
    const uint64_t value = step->arg_bytes[i] == sizeof value ? fake_arg(step, i) : 0;
    if (value && (function->kernel->param_is_pointer[i] || memory_was_ever_device(value)) &&
        memory_check(value, 0))
      return FAULT(FAKE_ILLEGAL_ADDRESS, "%s: argument %zu is a stray pointer", step->kernel, i);
  }
  return CU_OK;
}

CuResult cu_launch(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **args, void **extra) {
  ENTER(launch, NEEDS_CONTEXT);
  const CuKernelNode launch = {function,
                               {grid_x, grid_y, grid_z},
                               {block_x, block_y, block_z},
                               shared_bytes,
                               args,
                               extra,
                               NULL,
                               NULL};
  Op *op;
  TRY(kernel_op(&launch, &op));
  const CuResult result = op_check(op);
  if (result)
    op_drop(op);
  return result ? result : stream_submit(stream, op);
}
