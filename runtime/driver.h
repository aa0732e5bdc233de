// The CUDA driver, opened at run time so that a build needs none of NVIDIA's headers or stubs.
// The few types and constants used are declared here with the driver's layouts and values.
#ifndef AOTP_DRIVER_H
#define AOTP_DRIVER_H

#include "runtime/aotp.h"

#include <stdbool.h>

typedef int CuResult;
typedef unsigned long long CuAddress;

enum {
  CU_OK = 0,
  CU_OUT_OF_MEMORY = 2,
  CU_STUB_LIBRARY = 34,
  CU_NO_DEVICE = 100,
  CU_INVALID_DEVICE = 101,
  CU_INVALID_IMAGE = 200,
  CU_NO_BINARY_FOR_GPU = 209,
  CU_INVALID_PTX = 218,
  CU_JIT_COMPILER_NOT_FOUND = 221,
  CU_UNSUPPORTED_PTX_VERSION = 222,
  CU_JIT_DISABLED = 223,
  CU_CAPTURE_INVALIDATED = 901,

  CU_DEVICE_CLOCK = 13,
  CU_DEVICE_MULTIPROCESSORS = 16,
  CU_DEVICE_INTEGRATED = 18,
  CU_DEVICE_MEMORY_CLOCK = 36,
  CU_DEVICE_MEMORY_BUS = 37,
  CU_DEVICE_CACHE = 38,
  CU_DEVICE_MAJOR = 75,
  CU_DEVICE_MINOR = 76,
  CU_DEVICE_READS_PAGEABLE = 88,
  CU_DEVICE_READS_REGISTERED = 91,
  CU_DEVICE_SHARED_OPT_IN = 97,
  CU_POINTER_TYPE = 2,
  CU_POINTER_ON_DEVICE = 3,
  CU_POINTER_IS_MANAGED = 8,
  CU_MEMORY_HOST = 1,
  CU_MEMORY_DEVICE = 2,
  CU_MEMORY_UNIFIED = 4,
  CU_REGISTER_MAPPED = 2,
  CU_RESOURCE_MULTIPROCESSORS = 1,
  CU_GREEN_DEFAULT_STREAM = 1,
  CU_FUNCTION_STATIC_SHARED = 1,
  CU_FUNCTION_PTX_ARCHITECTURE = 5,
  CU_FUNCTION_MAX_DYNAMIC_SHARED = 8,
  CU_FUNCTION_SHARED_PERCENT = 9,
  CU_FUNCTION_CLUSTER_WIDTH = 11,
  CU_JIT_ERROR_LOG = 5,
  CU_JIT_ERROR_LOG_BYTES = 6,
  CU_NON_BLOCKING_STREAM = 1,
  CU_EVENT_NO_TIMING = 2,
  CU_CAPTURE_RELAXED = 2,
  CU_EDGE_PROGRAMMATIC = 1,
  CU_PORT_PROGRAMMATIC = 1,
};

typedef struct { // CUDA_KERNEL_NODE_PARAMS_v2
  void *function;
  unsigned grid[3], block[3], shared_bytes;
  void **args, **extra;
  void *kernel, *context;
} CuKernelNode;

typedef struct { // CUgraphEdgeData
  unsigned char from_port, to_port, type, reserved[5];
} CuEdge;

typedef struct { // CUDA_MEMCPY2D
  struct {
    size_t x, y;
    int type;
    uintptr_t host;
    CuAddress device;
    void *array;
    size_t pitch;
  } from, to;
  size_t row_bytes, rows;
} CuRows;

typedef struct { // CUdevResource
  _Alignas(8) int type;
  unsigned char internal[92];
  unsigned multiprocessors;
  unsigned char rest[44];
} CuResource;

typedef struct { // CUtensorMap
  _Alignas(128) uint64_t words[16];
} CuTensorMap;

// X(field, symbol, parameters). The symbols are the versioned ones, all present from CUDA 12.0 on.
// clang-format off
#define AOTP_DRIVER_ENTRIES(X)                                                                     \
  X(init, "cuInit", (unsigned))                                                                    \
  X(version, "cuDriverGetVersion", (int *))                                                        \
  X(error_name, "cuGetErrorName", (CuResult, const char **))                                       \
  X(device_get, "cuDeviceGet", (int *, int))                                                       \
  X(device_name, "cuDeviceGetName", (char *, int, int))                                            \
  X(device_attribute, "cuDeviceGetAttribute", (int *, int, int))                                   \
  X(primary_retain, "cuDevicePrimaryCtxRetain", (void **, int))                                    \
  X(primary_release, "cuDevicePrimaryCtxRelease_v2", (int))                                        \
  X(context_current, "cuCtxGetCurrent", (void **))                                                 \
  X(context_push, "cuCtxPushCurrent_v2", (void *))                                                 \
  X(context_pop, "cuCtxPopCurrent_v2", (void **))                                                  \
  X(context_device, "cuCtxGetDevice", (int *))                                                     \
  X(context_wait, "cuCtxSynchronize", (void))                                                      \
  X(module_load, "cuModuleLoadFatBinary", (void **, const void *))                                 \
  X(module_load_logged, "cuModuleLoadDataEx", (void **, const void *, unsigned, int *, void **))   \
  X(module_unload, "cuModuleUnload", (void *))                                                     \
  X(module_function, "cuModuleGetFunction", (void **, void *, const char *))                       \
  X(function_attribute, "cuFuncGetAttribute", (int *, int, void *))                                \
  X(function_set, "cuFuncSetAttribute", (void *, int, int))                                        \
  X(mem_alloc, "cuMemAlloc_v2", (CuAddress *, size_t))                                             \
  X(mem_free, "cuMemFree_v2", (CuAddress))                                                         \
  X(mem_info, "cuMemGetInfo_v2", (size_t *, size_t *))                                             \
  X(pointer_attributes, "cuPointerGetAttributes", (unsigned, int *, void **, CuAddress))           \
  X(pinned_alloc, "cuMemHostAlloc", (void **, size_t, unsigned))                                   \
  X(pinned_free, "cuMemFreeHost", (void *))                                                        \
  X(host_register, "cuMemHostRegister_v2", (void *, size_t, unsigned))                             \
  X(host_unregister, "cuMemHostUnregister", (void *))                                              \
  X(host_on_device, "cuMemHostGetDevicePointer_v2", (CuAddress *, void *, unsigned))               \
  X(upload, "cuMemcpyHtoDAsync_v2", (CuAddress, const void *, size_t, void *))                     \
  X(download, "cuMemcpyDtoHAsync_v2", (void *, CuAddress, size_t, void *))                         \
  X(copy, "cuMemcpyDtoDAsync_v2", (CuAddress, CuAddress, size_t, void *))                          \
  X(copy_rows, "cuMemcpy2DAsync_v2", (const CuRows *, void *))                                     \
  X(stream_create, "cuStreamCreate", (void **, unsigned))                                          \
  X(stream_destroy, "cuStreamDestroy_v2", (void *))                                                \
  X(stream_wait, "cuStreamSynchronize", (void *))                                                  \
  X(stream_capturing, "cuStreamIsCapturing", (void *, int *))                                      \
  X(capture_begin, "cuStreamBeginCapture_v2", (void *, int))                                       \
  X(capture_end, "cuStreamEndCapture", (void *, void **))                                          \
  X(event_create, "cuEventCreate", (void **, unsigned))                                            \
  X(event_destroy, "cuEventDestroy_v2", (void *))                                                  \
  X(event_record, "cuEventRecord", (void *, void *))                                               \
  X(event_wait, "cuEventSynchronize", (void *))                                                    \
  X(event_elapsed, "cuEventElapsedTime", (float *, void *, void *))                                \
  X(launch, "cuLaunchKernel", (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                               unsigned, void *, void **, void **))                                \
  X(graph_create, "cuGraphCreate", (void **, unsigned))                                            \
  X(graph_destroy, "cuGraphDestroy", (void *))                                                     \
  X(graph_add_kernel, "cuGraphAddKernelNode_v2",                                                   \
    (void **, void *, void *const *, size_t, const CuKernelNode *))                                \
  X(graph_add_child, "cuGraphAddChildGraphNode", (void **, void *, void *const *, size_t, void *)) \
  X(graph_instantiate, "cuGraphInstantiateWithFlags", (void **, void *, unsigned long long))       \
  X(exec_set_kernel, "cuGraphExecKernelNodeSetParams_v2", (void *, void *, const CuKernelNode *))  \
  X(exec_set_child, "cuGraphExecChildGraphNodeSetParams", (void *, void *, void *))                \
  X(exec_launch, "cuGraphLaunch", (void *, void *))                                                \
  X(exec_destroy, "cuGraphExecDestroy", (void *))

// NULL where the driver lacks one. Edges with a type came with CUDA 12.3, green contexts with 12.4.
#define AOTP_DRIVER_OPTIONAL_ENTRIES(X)                                                            \
  X(graph_add_edges, "cuGraphAddDependencies_v2",                                                  \
    (void *, void *const *, void *const *, const CuEdge *, size_t))                                 \
  X(exec_upload, "cuGraphUpload", (void *, void *))                                                \
  X(device_resource, "cuDeviceGetDevResource", (int, CuResource *, int))                           \
  X(context_resource, "cuCtxGetDevResource", (void *, CuResource *, int))                          \
  X(resource_split, "cuDevSmResourceSplitByCount",                                                 \
    (CuResource *, unsigned *, const CuResource *, CuResource *, unsigned, unsigned))              \
  X(resource_describe, "cuDevResourceGenerateDesc", (void **, CuResource *, unsigned))             \
  X(green_create, "cuGreenCtxCreate", (void **, void *, int, unsigned))                            \
  X(green_destroy, "cuGreenCtxDestroy", (void *))                                                  \
  X(green_context, "cuCtxFromGreenCtx", (void **, void *))                                         \
  X(tensor_map_encode, "cuTensorMapEncodeTiled",                                                   \
    (CuTensorMap *, int, uint32_t, CuAddress, const uint64_t *, const uint64_t *, const uint32_t *, \
     const uint32_t *, int, int, int, int))                                                        \
  X(pixel_map_encode, "cuTensorMapEncodeIm2col",                                                   \
    (CuTensorMap *, int, uint32_t, CuAddress, const uint64_t *, const uint64_t *, const int *,     \
     const int *, uint32_t, uint32_t, const uint32_t *, int, int, int, int))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator.
#define AOTP_DRIVER_FIELD(field, symbol, parameters) CuResult(*field) parameters;

typedef struct {
  void *library;
  AOTP_DRIVER_ENTRIES(AOTP_DRIVER_FIELD)
  AOTP_DRIVER_OPTIONAL_ENTRIES(AOTP_DRIVER_FIELD)
} aotp_driver;

// Opens libcuda.so.1, which stays loaded: it has threads of its own. Says why on failure.
bool aotp_driver_open(aotp_driver *driver, aotp_message *why);
// The symbol of the entry at this offset in the struct.
const char *aotp_driver_symbol(size_t offset);
// Such as "CUDA_ERROR_OUT_OF_MEMORY".
const char *aotp_driver_error_name(const aotp_driver *driver, CuResult result);
aotp_status aotp_driver_status(CuResult result);

#endif
