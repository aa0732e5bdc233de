#include "runtime/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *symbol;
  uint32_t offset;
  bool required;
} Slot;

#define REQUIRED_SLOT(field, symbol, parameters) {symbol, offsetof(aotp_driver, field), true},
#define OPTIONAL_SLOT(field, symbol, parameters) {symbol, offsetof(aotp_driver, field), false},

static const Slot slots[] = {AOTP_DRIVER_ENTRIES(REQUIRED_SLOT)
                                 AOTP_DRIVER_OPTIONAL_ENTRIES(OPTIONAL_SLOT){0}};

bool aotp_driver_open(aotp_driver *driver, aotp_message *why) {
  driver->library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!driver->library) {
    snprintf(why->text, sizeof why->text, "the NVIDIA driver cannot be loaded (%s)", dlerror());
    return false;
  }
  for (const Slot *slot = slots; slot->symbol; slot++) {
    void *entry = dlsym(driver->library, slot->symbol);
    if (!entry && slot->required) {
      snprintf(why->text, sizeof why->text,
               "the NVIDIA driver has no %s; one for CUDA 12.0 or later is needed", slot->symbol);
      return false;
    }
    memcpy((char *)driver + slot->offset, &entry, sizeof entry);
  }
  return true;
}

const char *aotp_driver_symbol(size_t offset) {
  const Slot *slot = slots;
  while (slot->symbol && slot->offset != offset)
    slot++;
  return slot->symbol;
}

const char *aotp_driver_error_name(const aotp_driver *driver, CuResult result) {
  const char *name = NULL;
  return driver->error_name(result, &name) == CU_OK && name ? name : "an unknown error";
}

aotp_status aotp_driver_status(CuResult result) {
  switch (result) {
  case CU_OK:
    return AOTP_OK;
  case CU_OUT_OF_MEMORY:
    return AOTP_ERROR_OUT_OF_MEMORY;
  case CU_STUB_LIBRARY:
    return AOTP_ERROR_NO_DRIVER;
  case CU_NO_DEVICE:
  case CU_INVALID_DEVICE:
    return AOTP_ERROR_NO_DEVICE;
  case CU_INVALID_IMAGE:
  case CU_NO_BINARY_FOR_GPU:
  case CU_INVALID_PTX:
  case CU_JIT_COMPILER_NOT_FOUND:
  case CU_UNSUPPORTED_PTX_VERSION:
  case CU_JIT_DISABLED:
    return AOTP_ERROR_ARCHITECTURE;
  case 214: // An uncorrectable memory error.
  case 226: // A fault that the GPU contained.
  case 700: // An illegal address.
  case 702: // A kernel timed out.
  case 709: // The context was destroyed.
  case 710: // A kernel's assertion.
  case 714: // To 719: a bad stack, instruction, alignment, address space, jump or launch.
  case 715:
  case 716:
  case 717:
  case 718:
  case 719:
  case 721: // Leaked tensor memory.
    return AOTP_ERROR_CONTEXT_LOST;
  default:
    return AOTP_ERROR_DRIVER;
  }
}
