// Opens the first GPU's primary context and does nothing with it: the least start-up time and
// memory that any CUDA program can have. Prints first_output_ms=, like a project's runner.
#define _POSIX_C_SOURCE 200809L

#include "clock.h"

#include <dlfcn.h>
#include <stdbool.h>

typedef struct {
  int (*init)(unsigned flags);
  int (*device_get)(int *device, int ordinal);
  int (*context_retain)(void **context, int device);
  int (*context_set)(void *context);
} Driver;

static bool entry_find(void *library, const char *name, void *slot) {
  void *address = dlsym(library, name);
  memcpy(slot, &address, sizeof address);
  return address != NULL;
}

static bool driver_open(Driver *driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  return library && entry_find(library, "cuInit", &driver->init) &&
         entry_find(library, "cuDeviceGet", &driver->device_get) &&
         entry_find(library, "cuDevicePrimaryCtxRetain", &driver->context_retain) &&
         entry_find(library, "cuCtxSetCurrent", &driver->context_set);
}

static int context_open(const Driver *driver) {
  int device = 0;
  void *context = NULL;
  int error = driver->init(0);
  if (!error)
    error = driver->device_get(&device, 0);
  if (!error)
    error = driver->context_retain(&context, device);
  return error ? error : driver->context_set(context);
}

int main(void) {
  Driver driver;
  if (!driver_open(&driver)) {
    fprintf(stderr, "context_only: %s\n", dlerror());
    return 1;
  }
  int error = context_open(&driver);
  if (error) {
    fprintf(stderr, "context_only: cannot open a context: CUDA error %d\n", error);
    return 1;
  }
  printf("first_output_ms=%.1f\n", process_age_ms());
  return 0;
}
