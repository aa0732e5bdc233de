// The fake driver's devices, contexts and error names.
#include "tests/fake_driver/fake.h"

enum { MAX_CONTEXT_DEPTH = 32, MULTIPROCESSORS = 132, MULTIPROCESSOR_GROUP = 8 };

static _Thread_local void *stack[MAX_CONTEXT_DEPTH];
static _Thread_local size_t depth;

static const struct {
  CuResult result;
  const char *name;
} errors[] = {
    {CU_OK, "CUDA_SUCCESS"},
    {FAKE_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
    {CU_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
    {FAKE_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED"},
    {CU_STUB_LIBRARY, "CUDA_ERROR_STUB_LIBRARY"},
    {CU_NO_DEVICE, "CUDA_ERROR_NO_DEVICE"},
    {CU_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE"},
    {CU_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE"},
    {FAKE_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT"},
    {CU_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
    {CU_INVALID_PTX, "CUDA_ERROR_INVALID_PTX"},
    {CU_JIT_COMPILER_NOT_FOUND, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"},
    {CU_UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
    {FAKE_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE"},
    {FAKE_ILLEGAL_STATE, "CUDA_ERROR_ILLEGAL_STATE"},
    {FAKE_NOT_FOUND, "CUDA_ERROR_NOT_FOUND"},
    {FAKE_NOT_READY, "CUDA_ERROR_NOT_READY"},
    {FAKE_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {FAKE_ASSERT, "CUDA_ERROR_ASSERT"},
    {FAKE_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED"},
    {FAKE_CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {FAKE_CAPTURE_INVALIDATED, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
    {FAKE_CAPTURE_IMPLICIT, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    {FAKE_CAPTURED_EVENT, "CUDA_ERROR_CAPTURED_EVENT"},
    {FAKE_UNKNOWN, "CUDA_ERROR_UNKNOWN"},
};

static CuResult name_error(CuResult result, const char **name) {
  *name = NULL;
  for (size_t i = 0; i < sizeof errors / sizeof errors[0]; i++)
    if (errors[i].result == result)
      *name = errors[i].name;
  return *name ? CU_OK : FAKE_INVALID_VALUE;
}

CuResult cu_error_name(CuResult result, const char **name) {
  ENTER(error_name, NEEDS_NOTHING);
  return name_error(result, name);
}

CuResult cu_error_string(CuResult result, const char **text) {
  ENTER(error_string, NEEDS_NOTHING);
  return name_error(result, text);
}

CuResult cu_init(unsigned flags) {
  ENTER(init, NEEDS_NOTHING);
  if (flags)
    return FAULT(FAKE_INVALID_VALUE, "flags must be 0");
  fake.initialized = fake.config.device_count > 0;
  return fake.initialized ? CU_OK : CU_NO_DEVICE;
}

CuResult cu_version(int *version) {
  ENTER(version, NEEDS_NOTHING);
  *version = fake.config.driver_version;
  return CU_OK;
}

// ---- Devices ----

static CuResult device_check(int device) {
  return device >= 0 && device < fake.config.device_count ? CU_OK : CU_INVALID_DEVICE;
}

int device_shared_opt_in(void) {
  switch (fake.config.architecture) {
  case 75:
    return 64 * 1024;
  case 80:
  case 87:
    return 163 * 1024;
  case 90:
  case 100:
  case 103:
  case 110:
    return 227 * 1024;
  default:
    return 99 * 1024;
  }
}

bool architecture_is_tegra(int architecture) {
  return architecture == 53 || architecture == 62 || architecture == 72 || architecture == 87 ||
         architecture == 101 || architecture == 110;
}

CuResult cu_device_count(int *count) {
  ENTER(device_count, NEEDS_INIT);
  *count = fake.config.device_count;
  return CU_OK;
}

CuResult cu_device_get(int *device, int ordinal) {
  ENTER(device_get, NEEDS_INIT);
  TRY(device_check(ordinal));
  *device = ordinal;
  return CU_OK;
}

CuResult cu_device_name(char *name, int bytes, int device) {
  ENTER(device_name, NEEDS_INIT);
  TRY(device_check(device));
  snprintf(name, (size_t)bytes, "Fake GPU %d", device);
  return CU_OK;
}

CuResult cu_device_attribute(int *value, int attribute, int device) {
  ENTER(device_attribute, NEEDS_INIT);
  TRY(device_check(device));
  switch (attribute) {
  case CU_DEVICE_MULTIPROCESSORS:
    *value = MULTIPROCESSORS;
    return CU_OK;
  case CU_DEVICE_CLOCK:
    *value = 1980000;
    return CU_OK;
  case CU_DEVICE_MEMORY_CLOCK:
    *value = 2619000;
    return CU_OK;
  case CU_DEVICE_MEMORY_BUS:
    *value = 5120;
    return CU_OK;
  case CU_DEVICE_CACHE:
    *value = 50 << 20;
    return CU_OK;
  case CU_DEVICE_INTEGRATED:
    *value = architecture_is_tegra(fake.config.architecture);
    return CU_OK;
  case CU_DEVICE_MAJOR:
    *value = fake.config.architecture / 10;
    return CU_OK;
  case CU_DEVICE_MINOR:
    *value = fake.config.architecture % 10;
    return CU_OK;
  case CU_DEVICE_READS_PAGEABLE:
    *value = fake.config.reads_pageable;
    return CU_OK;
  case CU_DEVICE_READS_REGISTERED:
    *value = 1;
    return CU_OK;
  case CU_DEVICE_SHARED_OPT_IN:
    *value = device_shared_opt_in();
    return CU_OK;
  default:
    return FAULT(FAKE_INVALID_VALUE, "attribute %d is not modelled", attribute);
  }
}

// ---- Contexts ----

Context *context_current(void) {
  return depth ? object_peek(stack[depth - 1], CONTEXT) : NULL;
}

void context_forget_stack(void) {
  depth = 0;
}

static Context *context_new(int device) {
  Context *context = object_new(CONTEXT, sizeof *context, NULL, NULL);
  context->device = device;
  context->multiprocessors = MULTIPROCESSORS;
  return context;
}

static Object *newest_in(const Context *context) {
  Object *object = fake.newest;
  while (object && object->context != context)
    object = object->older;
  return object;
}

// What is left in a lost context could not have been released, so it is no leak.
static void context_clear(Context *context, bool left_is_leaked) {
  context_drain(context);
  for (Object *object; (object = newest_in(context));) {
    fake.orphans += left_is_leaked && !context->lost && object->kind != FUNCTION;
    object_free(object);
  }
  context->lost = CU_OK;
}

CuResult cu_primary_retain(void **handle, int device) {
  ENTER(primary_retain, NEEDS_INIT);
  TRY(device_check(device));
  if (fake.primary[device].retained++ == 0)
    fake.primary[device].context = context_new(device);
  *handle = fake.primary[device].context->object.handle;
  return CU_OK;
}

CuResult cu_primary_release(int device) {
  BEGIN(primary_release, NEEDS_INIT);
  if (device_check(device) || !fake.primary[device].retained)
    return FAULT(FAKE_INVALID_CONTEXT, "device %d's context is not retained", device);
  if (--fake.primary[device].retained == 0) {
    context_clear(fake.primary[device].context, true);
    object_free(fake.primary[device].context);
  }
  return call.result;
}

CuResult cu_primary_reset(int device) {
  ENTER(primary_reset, NEEDS_INIT);
  TRY(device_check(device));
  if (fake.primary[device].retained)
    context_clear(fake.primary[device].context, false);
  return CU_OK;
}

static CuResult push(void *handle) {
  if (!object_find(handle, CONTEXT))
    return FAKE_INVALID_CONTEXT;
  if (depth == MAX_CONTEXT_DEPTH)
    return FAULT(FAKE_INVALID_VALUE, "contexts are pushed and never popped");
  stack[depth++] = handle;
  return CU_OK;
}

CuResult cu_context_create(void **handle, unsigned flags, int device) {
  ENTER(context_create, NEEDS_INIT);
  (void)flags;
  TRY(device_check(device));
  *handle = context_new(device)->object.handle;
  return push(*handle);
}

CuResult cu_context_destroy(void *handle) {
  BEGIN(context_destroy, NEEDS_INIT);
  Context *context = object_find(handle, CONTEXT);
  if (!context)
    return FAKE_INVALID_CONTEXT;
  depth -= context == call.context;
  context_clear(context, true);
  return call_release(&call, handle, CONTEXT);
}

CuResult cu_context_current(void **handle) {
  ENTER(context_current, NEEDS_INIT);
  *handle = depth ? stack[depth - 1] : NULL;
  return CU_OK;
}

CuResult cu_context_set(void *handle) {
  ENTER(context_set, NEEDS_INIT);
  depth -= depth > 0;
  return handle ? push(handle) : CU_OK;
}

CuResult cu_context_push(void *handle) {
  ENTER(context_push, NEEDS_INIT);
  Context *context = object_peek(handle, CONTEXT);
  if (context && context->green && context->pushed)
    return FAULT(FAKE_INVALID_CONTEXT, "the green context is current already");
  if (context)
    context->pushed = true;
  return push(handle);
}

CuResult cu_context_pop(void **handle) {
  BEGIN(context_pop, NEEDS_INIT);
  if (!depth)
    return FAULT(FAKE_INVALID_CONTEXT, "no context was pushed");
  Context *context = object_peek(stack[--depth], CONTEXT);
  if (context)
    context->pushed = false;
  if (handle)
    *handle = stack[depth];
  return call.result;
}

CuResult cu_context_device(int *device) {
  ENTER(context_device, NEEDS_CONTEXT);
  *device = call.context->device;
  return CU_OK;
}

// ---- Green contexts. One is a context, and a description is its number of multiprocessors. ----

static CuResult resource_of(unsigned multiprocessors, CuResource *resource, int type) {
  *resource = (CuResource){.type = type, .multiprocessors = multiprocessors};
  return type == CU_RESOURCE_MULTIPROCESSORS ? CU_OK
                                             : FAULT(FAKE_INVALID_VALUE, "no such resource");
}

CuResult cu_device_resource(int device, CuResource *resource, int type) {
  ENTER(device_resource, NEEDS_INIT);
  TRY(device_check(device));
  return resource_of(MULTIPROCESSORS, resource, type);
}

CuResult cu_context_resource(void *handle, CuResource *resource, int type) {
  ENTER(context_resource, NEEDS_INIT);
  const Context *context = object_find(handle, CONTEXT);
  return context ? resource_of(context->multiprocessors, resource, type) : FAKE_INVALID_CONTEXT;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature.
CuResult cu_resource_split(CuResource *parts, unsigned *count, const CuResource *whole,
                           CuResource *rest, unsigned flags, unsigned least) {
  ENTER(resource_split, NEEDS_INIT);
  if (*count != 1 || rest || flags || least > whole->multiprocessors)
    return FAULT(FAKE_INVALID_VALUE, "this split is not modelled");
  least += -least % MULTIPROCESSOR_GROUP;
  return resource_of(least < whole->multiprocessors ? least : whole->multiprocessors, parts,
                     whole->type);
}

CuResult cu_resource_describe(void **description, CuResource *resources, unsigned count) {
  ENTER(resource_describe, NEEDS_INIT);
  *description = (void *)(uintptr_t)resources->multiprocessors;
  return count == 1 ? CU_OK : FAULT(FAKE_INVALID_VALUE, "several resources are not modelled");
}

CuResult cu_green_create(void **handle, void *description, int device, unsigned flags) {
  ENTER(green_create, NEEDS_INIT);
  TRY(device_check(device));
  if (flags != CU_GREEN_DEFAULT_STREAM)
    return FAULT(FAKE_INVALID_VALUE, "a green context needs its default stream");
  Context *context = context_new(device);
  context->multiprocessors = (unsigned)(uintptr_t)description;
  context->green = true;
  *handle = context->object.handle;
  return CU_OK;
}

CuResult cu_green_context(void **handle, void *green) {
  ENTER(green_context, NEEDS_INIT);
  *handle = green;
  return object_find(green, CONTEXT) ? CU_OK : FAKE_INVALID_CONTEXT;
}

CuResult cu_green_destroy(void *handle) {
  BEGIN(green_destroy, NEEDS_INIT);
  Context *context = object_find(handle, CONTEXT);
  if (context)
    context_clear(context, true);
  return call_release(&call, handle, CONTEXT);
}
