// Controls the fake libcuda.so.1 from a test that is linked to it.
//
// The fake checks each call as the driver would, and also reports what a GPU would punish later or
// by chance: a stale handle, a pointer outside any allocation. Those are "faults". Device memory is
// zeroed host memory between guard pages. Kernels do not run, though a hook may play them. Work
// on a stream happens only when something waits for it, and a graph runs its latest ready node
// first, so a missing wait or dependency shows as wrong data. All of it is thread-safe.
//
// A whole program is configured by its environment:
//   FAKE_CUDA_ARCH=87           the GPU's architecture (90)
//   FAKE_CUDA_DEVICES=0         how many GPUs there are (1)
//   FAKE_CUDA_VERSION=12020     the driver's version (13000)
//   FAKE_CUDA_MEMORY=1048576    the GPU's memory in bytes (16 GiB)
//   FAKE_CUDA_FAIL=cuInit       an entry point to fail; FAKE_CUDA_FAIL_AT=N picks its Nth call, or,
//                               alone, the Nth of all calls; FAKE_CUDA_FAIL_WITH is the result
//                               (999)
//   FAKE_CUDA_LOG=FILE          gets a line for each call, and "launch NAME ..." for each kernel
//   FAKE_CUDA_STRICT=1          exit with status 70 after a fault or a leak; both go to stderr
//   anyway
#ifndef FAKE_DRIVER_H
#define FAKE_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

enum {
  FAKE_INVALID_VALUE = 1,
  FAKE_NOT_INITIALIZED = 3,
  FAKE_INVALID_CONTEXT = 201,
  FAKE_INVALID_HANDLE = 400,
  FAKE_ILLEGAL_STATE = 401,
  FAKE_NOT_FOUND = 500,
  FAKE_NOT_READY = 600,
  FAKE_ILLEGAL_ADDRESS = 700,
  FAKE_ASSERT = 710,
  FAKE_NOT_SUPPORTED = 801,
  FAKE_CAPTURE_UNSUPPORTED = 900,
  FAKE_CAPTURE_INVALIDATED = 901,
  FAKE_CAPTURE_IMPLICIT = 906,
  FAKE_CAPTURED_EVENT = 907,
  FAKE_UNKNOWN = 999,
};

// Members left zero take the defaults above.
typedef struct {
  int architecture;
  int driver_version;
  int device_count; // Negative: none.
  size_t memory_bytes;
  bool reads_pageable; // Kernels may use any host memory, as with HMM or ATS.
} FakeConfig;

// Forgets every object, count, hook and planned failure, and starts recording steps. `config` may
// be NULL.
void fake_reset(const FakeConfig *config);

// Wraps PTX text as a fatbin for the architecture of its `.target`, in `buffer`, which must be
// aligned to 8 bytes and 96 bytes longer than the text.
void fake_fatbin(void *buffer, const char *ptx);

// What the fake puts in a CUtensorMap: the call's arguments, innermost dimension first.
typedef struct {
  uint64_t magic;
  uint64_t flags; // All bits set.
  uint64_t address, span_bytes, shape[5], strides[4];
  uint32_t box[5];
  uint8_t rank, type, swizzle, l2_promotion;
} FakeTensorMap;

// ---- Counts. An `entry` is a symbol such as "cuMemAlloc_v2", or NULL for any. ----

size_t fake_calls(const char *entry);
size_t fake_faults(void);
const char *fake_last_fault(void);
// Objects not yet released, and those that were still there when their context went.
size_t fake_leaks(void);
size_t fake_device_bytes(void);
size_t fake_live_graphs(void); // Instantiated ones.

// ---- Failures ----

// The `nth` call of `entry` from now, counted from 1, gives `result`. A call that releases
// something still does. FAKE_ILLEGAL_ADDRESS and FAKE_ASSERT also lose the current context.
void fake_fail(const char *entry, size_t nth, int result);
// The entry point that was made to fail, or NULL if that call has not come.
const char *fake_failed_entry(void);
// As a kernel's failed assertion would, for every context; a hook may call it.
void fake_lose_context(void);

// ---- Steps: what was put on a stream, directly or by a graph, in the order of its nodes ----

#define FAKE_MAX_ARGS 256

typedef struct {
  const char *kernel; // The entry's name; NULL for a copy.
  unsigned grid[3], block[3], shared_bytes;
  size_t arg_count;
  const void *const *args;
  const uint16_t *arg_bytes;
  void *to; // A copy's.
  const void *from;
  size_t bytes;
} FakeStep;

typedef enum { FAKE_NO_EDGE, FAKE_FULL_EDGE, FAKE_PROGRAMMATIC_EDGE } FakeEdge;

void fake_clear_steps(void);
size_t fake_step_count(void);
// Valid until the steps are cleared.
const FakeStep *fake_step(size_t index);
// An argument of up to 8 bytes, zero-extended; or as an address, which the host can use.
uint64_t fake_arg(const FakeStep *step, size_t index);
void *fake_pointer(const FakeStep *step, size_t index);
// The graph's own edge between two steps of one graph launch.
FakeEdge fake_edge(size_t from, size_t to);
// Whether `to` comes after `from`, by any path of edges or by the order of their stream.
bool fake_ordered(size_t from, size_t to);

// Called in place of each kernel, when its turn comes.
typedef void FakeHook(void *user, const FakeStep *step);
void fake_hook(FakeHook *hook, void *user);

#pragma GCC visibility pop

#endif
