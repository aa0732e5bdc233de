#include <cuda.h>

CUresult own_load(CUmodule *module);
