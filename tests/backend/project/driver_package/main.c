// Calls the driver itself, has a header and a function with the names of ours, and is not clean
// under -Wall.
#include "own.h"

#include <stdio.h>

extern const unsigned char __scale_start[];

CUresult own_load(CUmodule *module) {
  int unused;
  return cuModuleLoadFatBinary(module, __scale_start);
}

int main(void) {
  CUcontext context;
  CUmodule module;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context) ||
      own_load(&module) || cuModuleUnload(module) || cuCtxPopCurrent(&context) ||
      cuDevicePrimaryCtxRelease(0))
    return 1;
  puts("loaded");
}
