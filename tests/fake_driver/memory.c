// The fake driver's memory and copies. Device memory is cut from one reserved range and not reused
// while any of it is in use, so a stale or stray device address is known for what it is.
#include "tests/fake_driver/fake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RANGE_BYTES ((size_t)64 << 30)
enum { DEVICE_ALIGNMENT = 256 };

typedef struct Memory {
  Object object;
  char *data, *pages;
  size_t bytes, page_bytes;
  bool managed, registered;
  struct Memory *older;
} Memory;

static Memory *newest; // Apart from the other objects, of which a graph has thousands.
static char *range;
static size_t range_used;

static size_t round_up(size_t value, size_t unit) {
  return (value + unit - 1) / unit * unit;
}

static void *reserve(void *at, size_t bytes) {
  void *pages = mmap(at, bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
  if (pages == MAP_FAILED)
    abort();
  return pages;
}

// The end counts as inside for no bytes: an empty tensor may lie there.
static Memory *memory_holding(Kind kind, uintptr_t address, size_t bytes) {
  for (Memory *memory = newest; memory; memory = memory->older) {
    if (memory->object.kind == kind && bytes <= memory->bytes &&
        address - (uintptr_t)memory->data <= memory->bytes - bytes)
      return memory;
  }
  return NULL;
}

bool memory_was_ever_device(uint64_t value) {
  return range && value - (uintptr_t)range < RANGE_BYTES;
}

CuResult memory_check(CuAddress address, size_t bytes) {
  if (memory_holding(MEMORY, address, bytes) || memory_holding(PINNED, address, bytes) ||
      (fake.config.reads_pageable && !memory_was_ever_device(address)))
    return CU_OK;
  return FAULT(FAKE_INVALID_VALUE, "%zu bytes at %#llx lie in no live allocation", bytes, address);
}

static Memory *memory_new(Kind kind, Context *context, void (*release)(Object *)) {
  Memory *memory = object_new(kind, sizeof *memory, context, release);
  memory->older = newest;
  return newest = memory;
}

static const Memory *memory_end(const Object *object) {
  context_drain(object->context);
  Memory **link = &newest;
  while (&(*link)->object != object)
    link = &(*link)->older;
  *link = (*link)->older;
  return (const Memory *)object;
}

static void release_device(Object *object) {
  const Memory *memory = memory_end(object);
  reserve(memory->pages, memory->page_bytes);
  fake.device_bytes -= memory->bytes;
}

static void release_pinned(Object *object) {
  const Memory *memory = memory_end(object);
  if (!memory->registered)
    free(memory->data);
}

static CuResult device_alloc(CuAddress *address, size_t bytes, bool managed) {
  TRY(capture_check_unsafe());
  if (!bytes)
    return FAULT(FAKE_INVALID_VALUE, "no bytes were asked for");
  if (bytes > fake.config.memory_bytes - fake.device_bytes)
    return CU_OUT_OF_MEMORY;
  range = range ? range : reserve(NULL, RANGE_BYTES);
  if (!fake.device_bytes && range_used > RANGE_BYTES / 2)
    range_used = 0;
  const size_t guard = (size_t)sysconf(_SC_PAGESIZE), page_bytes = round_up(bytes, guard);
  char *pages = range + range_used + guard;
  if (page_bytes + 2 * guard > RANGE_BYTES - range_used ||
      mprotect(pages, page_bytes, PROT_READ | PROT_WRITE) != 0)
    return CU_OUT_OF_MEMORY;
  range_used += guard + page_bytes;
  fake.device_bytes += bytes;
  Memory *memory = memory_new(MEMORY, context_current(), release_device);
  memory->managed = managed;
  memory->data = pages + page_bytes - round_up(bytes, DEVICE_ALIGNMENT);
  memory->pages = pages;
  memory->bytes = bytes;
  memory->page_bytes = page_bytes;
  *address = (uintptr_t)memory->data;
  return CU_OK;
}

CuResult cu_mem_alloc(CuAddress *address, size_t bytes) {
  ENTER(mem_alloc, NEEDS_CONTEXT);
  return device_alloc(address, bytes, false);
}

CuResult cu_managed_alloc(CuAddress *address, size_t bytes, unsigned flags) {
  ENTER(managed_alloc, NEEDS_CONTEXT);
  (void)flags;
  return device_alloc(address, bytes, true);
}

CuResult cu_host_register(void *host, size_t bytes, unsigned flags) {
  ENTER(host_register, NEEDS_CONTEXT);
  (void)flags;
  Memory *memory = memory_new(PINNED, call.context, release_pinned);
  memory->data = host;
  memory->bytes = bytes;
  memory->registered = true;
  return CU_OK;
}

CuResult cu_pinned_alloc(void **host, size_t bytes, unsigned flags) {
  ENTER(pinned_alloc, NEEDS_CONTEXT);
  (void)flags;
  TRY(capture_check_unsafe());
  Memory *memory = memory_new(PINNED, call.context, release_pinned);
  *host = memory->data = must_alloc(bytes);
  memory->bytes = bytes;
  return CU_OK;
}

static CuResult free_memory(const Call *call, Kind kind, uintptr_t address) {
  TRY(capture_check_unsafe());
  const Memory *memory = memory_holding(kind, address, 0);
  if (!memory || (uintptr_t)memory->data != address)
    return FAULT(FAKE_INVALID_VALUE, "%#zx starts no live allocation", (size_t)address);
  return call_release(call, memory->object.handle, kind);
}

CuResult cu_mem_free(CuAddress address) {
  BEGIN(mem_free, NEEDS_CONTEXT);
  return address ? free_memory(&call, MEMORY, address) : call.result;
}

CuResult cu_pinned_free(void *host) {
  BEGIN(pinned_free, NEEDS_CONTEXT);
  return host ? free_memory(&call, PINNED, (uintptr_t)host) : call.result;
}

CuResult cu_host_unregister(void *host) {
  BEGIN(host_unregister, NEEDS_CONTEXT);
  return free_memory(&call, PINNED, (uintptr_t)host);
}

CuResult cu_host_on_device(CuAddress *address, void *host, unsigned flags) {
  ENTER(host_on_device, NEEDS_CONTEXT);
  (void)flags;
  *address = (uintptr_t)host;
  return memory_holding(PINNED, *address, 1) ? CU_OK : FAKE_INVALID_VALUE;
}

// Memory that it does not know gives zeros. No GPU has access to another's.
// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature.
CuResult cu_pointer_attributes(unsigned count, int *attributes, void **values, CuAddress address) {
  ENTER(pointer_attributes, NEEDS_CONTEXT);
  const Memory *memory = memory_holding(MEMORY, address, 1);
  const bool pinned = memory_holding(PINNED, address, 1), managed = memory && memory->managed;
  const bool here = memory && memory->object.context->device == call.context->device;
  for (unsigned i = 0; i < count; i++) {
    if (attributes[i] == CU_POINTER_TYPE)
      *(unsigned *)values[i] = memory ? CU_MEMORY_DEVICE : pinned ? CU_MEMORY_HOST : 0;
    else if (attributes[i] == CU_POINTER_ON_DEVICE)
      *(CuAddress *)values[i] = here || pinned || managed ? address : 0;
    else if (attributes[i] == CU_POINTER_IS_MANAGED)
      *(unsigned *)values[i] = managed;
    else
      return FAULT(FAKE_INVALID_VALUE, "attribute %d is not modelled", attributes[i]);
  }
  return CU_OK;
}

CuResult cu_mem_info(size_t *available, size_t *total) {
  ENTER(mem_info, NEEDS_CONTEXT);
  *total = fake.config.memory_bytes;
  *available = *total - fake.device_bytes;
  return CU_OK;
}

// ---- Copies ----

static CuResult submit_copy(void *to, const void *from, size_t bytes, void *stream) {
  Op *op = op_new();
  op->step = (FakeStep){.to = to, .from = from, .bytes = bytes};
  return stream_submit(stream, op);
}

// As with the driver, a copy is over on return unless its host memory is pinned.
static CuResult host_copy(void *to, const void *from, size_t bytes, const void *host,
                          void *stream) {
  if (!bytes)
    return CU_OK;
  const Memory *on_device = memory_holding(MEMORY, (uintptr_t)host, bytes);
  if (!host || (memory_was_ever_device((uintptr_t)host) && !(on_device && on_device->managed)))
    return FAULT(FAKE_INVALID_VALUE, "%p is no host memory", host);
  TRY(memory_check((uintptr_t)(host == to ? from : to), bytes));
  const bool pinned = memory_holding(PINNED, (uintptr_t)host, 1);
  if (pinned)
    TRY(memory_check((uintptr_t)host, bytes));
  TRY(submit_copy(to, from, bytes, stream));
  return pinned || stream_is_captured(stream) ? CU_OK : stream_drain(stream);
}

CuResult cu_upload(CuAddress to, const void *from, size_t bytes, void *stream) {
  ENTER(upload, NEEDS_CONTEXT);
  return host_copy((void *)(uintptr_t)to, from, bytes, from, stream);
}

CuResult cu_download(void *to, CuAddress from, size_t bytes, void *stream) {
  ENTER(download, NEEDS_CONTEXT);
  return host_copy(to, (void *)(uintptr_t)from, bytes, to, stream);
}

CuResult cu_upload_now(CuAddress to, const void *from, size_t bytes) {
  ENTER(upload_now, NEEDS_CONTEXT);
  TRY(host_copy((void *)(uintptr_t)to, from, bytes, from, NULL));
  return stream_drain(NULL);
}

CuResult cu_download_now(void *to, CuAddress from, size_t bytes) {
  ENTER(download_now, NEEDS_CONTEXT);
  TRY(host_copy(to, (void *)(uintptr_t)from, bytes, to, NULL));
  return stream_drain(NULL);
}

static CuResult device_copy(CuAddress to, CuAddress from, size_t bytes, void *stream) {
  if (!bytes)
    return CU_OK;
  TRY(memory_check(to, bytes));
  TRY(memory_check(from, bytes));
  if (to < from + bytes && from < to + bytes)
    return FAULT(FAKE_INVALID_VALUE, "the two sides of a copy overlap");
  return submit_copy((void *)(uintptr_t)to, (void *)(uintptr_t)from, bytes, stream);
}

CuResult cu_copy(CuAddress to, CuAddress from, size_t bytes, void *stream) {
  ENTER(copy, NEEDS_CONTEXT);
  return device_copy(to, from, bytes, stream);
}

// Each row is a step of its own.
CuResult cu_copy_rows(const CuRows *rows, void *stream) {
  ENTER(copy_rows, NEEDS_CONTEXT);
  const bool up = rows->from.type == CU_MEMORY_HOST, down = rows->to.type == CU_MEMORY_HOST;
  const size_t bytes = rows->row_bytes;
  if (rows->from.pitch < bytes || rows->to.pitch < bytes || rows->from.pitch > INT32_MAX ||
      rows->to.pitch > INT32_MAX)
    return FAULT(FAKE_INVALID_VALUE, "a pitch is less than a row, or too large");
  for (size_t row = 0; row < rows->rows; row++) {
    char *to = (char *)(down ? rows->to.host : (uintptr_t)rows->to.device) + row * rows->to.pitch;
    const char *from =
        (char *)(up ? rows->from.host : (uintptr_t)rows->from.device) + row * rows->from.pitch;
    TRY(up || down ? host_copy(to, from, bytes, up ? from : to, stream)
                   : device_copy((uintptr_t)to, (uintptr_t)from, bytes, stream));
  }
  return CU_OK;
}
