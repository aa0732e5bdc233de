// What the fake driver's files share. One recursive lock, held by each entry point, guards it all.
#ifndef FAKE_H
#define FAKE_H

#include "runtime/driver.h"
#include "tests/fake_driver/fake_driver.h"

#include <stdio.h>

// Beyond the runtime's: what tests and other tools' generated C call.
// clang-format off
#define EXTRA_ENTRIES(X)                                                                           \
  X(error_string, "cuGetErrorString", (CuResult, const char **))                                   \
  X(device_count, "cuDeviceGetCount", (int *))                                                     \
  X(primary_reset, "cuDevicePrimaryCtxReset_v2", (int))                                            \
  X(context_create, "cuCtxCreate_v2", (void **, unsigned, int))                                    \
  X(context_destroy, "cuCtxDestroy_v2", (void *))                                                  \
  X(context_set, "cuCtxSetCurrent", (void *))                                                      \
  X(module_load_data, "cuModuleLoadData", (void **, const void *))                                 \
  X(function_cache, "cuFuncSetCacheConfig", (void *, int))                                         \
  X(managed_alloc, "cuMemAllocManaged", (CuAddress *, size_t, unsigned))                           \
  X(upload_now, "cuMemcpyHtoD_v2", (CuAddress, const void *, size_t))                              \
  X(download_now, "cuMemcpyDtoH_v2", (void *, CuAddress, size_t))
// clang-format on

#define ALL_ENTRIES(X) AOTP_DRIVER_ENTRIES(X) AOTP_DRIVER_OPTIONAL_ENTRIES(X) EXTRA_ENTRIES(X)

// `cu_init` is exported as "cuInit", with the very type that the runtime calls.
#define AS_PROTOTYPE(field, symbol, parameters)                                                    \
  __attribute__((visibility("default"))) CuResult cu_##field parameters __asm__(symbol);
#define AS_ENUM(field, symbol, parameters) ENTRY_##field,
ALL_ENTRIES(AS_PROTOTYPE)
typedef enum { ALL_ENTRIES(AS_ENUM) ENTRY_COUNT } Entry;

enum { MAX_DEVICES = 8, DEFAULT_SHARED_BYTES = 48 * 1024 };

// ---- Objects. A handle is a number that is never given out twice. ----

typedef enum { CONTEXT, MODULE, FUNCTION, MEMORY, PINNED, STREAM, EVENT, GRAPH, NODE, EXEC } Kind;

typedef struct Context Context;
typedef struct Object Object;

struct Object {
  Kind kind;
  void *handle;
  Context *context;          // NULL: it outlives contexts.
  void (*release)(Object *); // Frees what it holds; or NULL.
  Object *older, *newer;     // All live objects.
};

struct Context {
  Object object;
  int device;
  unsigned multiprocessors;
  bool green, pushed; // A green context may be pushed once at a time.
  CuResult lost;      // The error that every call now gives.
};

void *must_alloc(size_t bytes); // Zeroed.
// Makes room for element `count` of an array that grows one element at a time.
void *must_grow(void *array, size_t count, size_t element_bytes);
void *object_new(Kind kind, size_t bytes, Context *context, void (*release)(Object *));
// NULL, and a fault, unless `handle` is a live object of that kind.
void *object_find(const void *handle, Kind kind);
void *object_peek(const void *handle, Kind kind); // With no fault.
void object_free(void *object);

// ---- Calls ----

typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } Needs;

typedef struct {
  CuResult result; // Not CU_OK: the call is to fail with this.
  Context *context;
} Call;

Call call_begin(Entry entry, Needs needs);
void call_end(const Call *call);
void report_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Reports a misuse and gives `result`.
#define FAULT(result, ...) (report_fault(__VA_ARGS__), (result))
// Frees an object of the caller's, even if the call is to fail.
CuResult call_release(const Call *call, const void *handle, Kind kind);

// Each holds the lock to the end of the block. ENTER also returns if the call is to fail.
#define BEGIN(field, needs)                                                                        \
  const Call call __attribute__((cleanup(call_end), unused)) = call_begin(ENTRY_##field, needs)
#define LOCK() BEGIN(COUNT, NEEDS_NOTHING)
#define ENTER(field, needs)                                                                        \
  BEGIN(field, needs);                                                                             \
  TRY(call.result)
#define TRY(expression)                                                                            \
  do {                                                                                             \
    const CuResult tried = (expression);                                                           \
    if (tried != CU_OK)                                                                            \
      return tried;                                                                                \
  } while (0)

typedef struct {
  FakeConfig config;
  bool initialized, recording;
  FILE *log;
  Object *newest;
  size_t orphans; // Objects that were alive when their context was destroyed.
  size_t device_bytes;
  struct {
    Context *context;
    size_t retained;
  } primary[MAX_DEVICES];
  FakeHook *hook;
  void *hook_user;
} Fake;

extern Fake fake;

// ---- device.c ----

Context *context_current(void);
void context_forget_stack(void);
int device_shared_opt_in(void);
bool architecture_is_tegra(int architecture);

// ---- image.c ----

typedef struct {
  char *name;
  size_t param_count;
  uint16_t param_bytes[FAKE_MAX_ARGS];
  bool param_is_pointer[FAKE_MAX_ARGS]; // Declared so; others may be pointers too.
  unsigned required_threads, max_threads, cluster_blocks, static_shared_bytes; // 0: not stated.
} Kernel;

typedef struct {
  Kernel *kernels;
  size_t kernel_count;
  int architecture;
  char log[160]; // Why it was refused.
} Image;

// Picks what this GPU can run out of a fatbin, a cubin or PTX text.
CuResult image_read(const void *data, bool fatbin_only, Image *image);
void image_free(Image *image);

// ---- memory.c ----

// A fault unless the bytes lie within one live allocation.
CuResult memory_check(CuAddress address, size_t bytes);
bool memory_was_ever_device(uint64_t value);

// ---- tensor_map.c ----

// Of an argument of a tensor map's size: a fault if it is one, and lies outside live memory.
CuResult tensor_map_check(const void *argument);

// ---- stream.c ----

// One piece of work: a kernel, a copy, an event's record or nothing. Immutable and shared.
typedef struct {
  size_t references;
  FakeStep step;
  void *function, *event;
  unsigned cluster_blocks;
  void *storage; // What `step` points into.
} Op;

typedef struct {
  size_t from;
  FakeEdge kind;
} Edge;

Op *op_new(void);
Op *op_share(Op *op);
void op_drop(Op *op);
// Queues or captures `op`, and takes it over.
CuResult stream_submit(void *stream, Op *op);
// Fails if the stream is not the current context's, or is being captured.
CuResult stream_check_direct(void *stream, const char *what);
bool stream_is_captured(void *stream);
void stream_enqueue(void *stream, Op *op);
CuResult stream_drain(void *stream);
void context_drain(const Context *context);
// Fails, and spoils the capture, if one forbids this thread to allocate or to free.
CuResult capture_check_unsafe(void);

// ---- module.c ----

CuResult kernel_op(const CuKernelNode *launch, Op **op);
// Checks what may have gone since `op` was made: its module and the memory that it points to.
CuResult op_check(const Op *op);

// ---- graph.c ----

// A chain of `ops`, which it shares.
void *graph_from_capture(Op **ops, size_t count);

// ---- steps.c ----

// Steps with the same non-zero `launch` are one graph's, and are ordered by their edges alone.
void steps_record(Op *op, const void *stream, size_t launch, const Edge *edges, size_t edge_count);

#endif
