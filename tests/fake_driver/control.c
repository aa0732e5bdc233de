// The fake driver's core: configuration, handles, the bookkeeping of each call, and failures.
#include "tests/fake_driver/fake.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_HANDLE = 0x1000, STRICT_EXIT_STATUS = 70 };

#define AS_SYMBOL(field, symbol, parameters) symbol,
static const char *const symbols[] = {ALL_ENTRIES(AS_SYMBOL)};
static const char *const kind_names[] = {
    "context", "module", "function", "allocation", "pinned allocation",
    "stream",  "event",  "graph",    "node",       "instantiated graph"};

Fake fake;

// NOLINTNEXTLINE(cert-fio38-c,misc-non-copyable-objects): glibc's initialiser.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Object **objects; // By handle.
static size_t object_count;

static struct {
  Entry current;
  size_t calls[ENTRY_COUNT + 1]; // The last is the total.
  size_t faults;
  char last_fault[256];
  Entry fail_entry;
  size_t fail_in;
  CuResult fail_result;
  const char *failed;
} book;

static void *must(void *memory) {
  if (!memory)
    abort();
  return memory;
}

void *must_alloc(size_t bytes) {
  return must(calloc(1, bytes + !bytes));
}

void *must_grow(void *array, size_t count, size_t element_bytes) {
  if (count & (count - 1))
    return array;
  return must(realloc(array, (count ? 2 * count : 1) * element_bytes));
}

void report_fault(const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(book.last_fault, sizeof book.last_fault, format, args);
  va_end(args);
  book.faults++;
  fprintf(stderr, "fake driver: %s: %s\n", symbols[book.current], book.last_fault);
}

// ---- Objects ----

void *object_new(Kind kind, size_t bytes, Context *context, void (*release)(Object *)) {
  Object *object = must_alloc(bytes);
  *object =
      (Object){kind, (void *)(FIRST_HANDLE + object_count), context, release, fake.newest, NULL};
  if (fake.newest)
    fake.newest->newer = object;
  fake.newest = object;
  objects = must_grow(objects, object_count, sizeof(Object *));
  objects[object_count++] = object;
  return object;
}

void *object_peek(const void *handle, Kind kind) {
  const size_t index = (uintptr_t)handle - FIRST_HANDLE;
  Object *object = index < object_count ? objects[index] : NULL;
  return object && object->kind == kind ? object : NULL;
}

void *object_find(const void *handle, Kind kind) {
  void *object = object_peek(handle, kind);
  if (!object)
    report_fault("%p is no live %s", handle, kind_names[kind]);
  return object;
}

void object_free(void *pointer) {
  Object *object = pointer;
  if (object->release)
    object->release(object);
  if (object->older)
    object->older->newer = object->newer;
  *(object->newer ? &object->newer->older : &fake.newest) = object->older;
  objects[(uintptr_t)object->handle - FIRST_HANDLE] = NULL;
  free(object);
}

// ---- Calls ----

static CuResult planned_failure(Entry entry) {
  if (!book.fail_in || (book.fail_entry != ENTRY_COUNT && book.fail_entry != entry) ||
      --book.fail_in)
    return CU_OK;
  book.failed = symbols[entry];
  Context *context = context_current();
  if (context && (book.fail_result == FAKE_ILLEGAL_ADDRESS || book.fail_result == FAKE_ASSERT))
    context->lost = book.fail_result;
  return book.fail_result;
}

Call call_begin(Entry entry, Needs needs) {
  pthread_mutex_lock(&lock);
  if (entry == ENTRY_COUNT)
    return (Call){0};
  book.current = entry;
  book.calls[entry]++;
  book.calls[ENTRY_COUNT]++;
  Call call = {planned_failure(entry), context_current()};
  if (fake.log)
    fprintf(fake.log, "%s%s\n", symbols[entry], call.result ? " made to fail" : "");
  if (call.result || needs == NEEDS_NOTHING)
    return call;
  if (!fake.initialized)
    call.result = FAULT(FAKE_NOT_INITIALIZED, "called before cuInit");
  else if (needs == NEEDS_CONTEXT)
    call.result =
        call.context ? call.context->lost : FAULT(FAKE_INVALID_CONTEXT, "no context is current");
  return call;
}

void call_end(const Call *call) {
  (void)call;
  pthread_mutex_unlock(&lock);
}

CuResult call_release(const Call *call, const void *handle, Kind kind) {
  Object *object = object_find(handle, kind);
  if (!object)
    return FAKE_INVALID_HANDLE;
  object_free(object);
  return call->result;
}

// ---- Control ----

static Entry entry_named(const char *symbol) {
  if (!symbol)
    return ENTRY_COUNT;
  for (Entry entry = 0; entry < ENTRY_COUNT; entry++)
    if (strcmp(symbols[entry], symbol) == 0)
      return entry;
  fprintf(stderr, "fake driver: there is no entry point '%s'\n", symbol);
  abort();
}

static void configure(FakeConfig config) {
  config.architecture = config.architecture ? config.architecture : 90;
  config.driver_version = config.driver_version ? config.driver_version : 13000;
  config.device_count = config.device_count ? config.device_count : 1;
  config.device_count = config.device_count < MAX_DEVICES ? config.device_count : MAX_DEVICES;
  config.memory_bytes = config.memory_bytes ? config.memory_bytes : (size_t)16 << 30;
  fake.config = config;
}

// Newest first, as a context is older than all that is in it. Being lost, it runs no queued work.
static void free_objects(void) {
  for (Object *object = fake.newest; object; object = object->older)
    if (object->kind == CONTEXT)
      ((Context *)object)->lost = FAKE_UNKNOWN;
  for (size_t i = object_count; i-- > 0;)
    if (objects[i])
      object_free(objects[i]);
}

void fake_reset(const FakeConfig *config) {
  LOCK();
  fake_clear_steps();
  free_objects();
  context_forget_stack();
  fake = (Fake){.log = fake.log, .recording = true};
  memset(&book, 0, sizeof book);
  configure(config ? *config : (FakeConfig){0});
}

size_t fake_calls(const char *entry) {
  LOCK();
  return book.calls[entry_named(entry)];
}

size_t fake_faults(void) {
  LOCK();
  return book.faults;
}

const char *fake_last_fault(void) {
  return book.last_fault;
}

static size_t count_live(Kind kind) {
  size_t count = 0;
  for (const Object *object = fake.newest; object; object = object->older)
    count += object->kind == kind;
  return count;
}

size_t fake_leaks(void) {
  LOCK();
  size_t count = fake.orphans;
  for (Kind kind = CONTEXT; kind <= EXEC; kind++)
    count += kind == FUNCTION || kind == NODE ? 0 : count_live(kind);
  return count;
}

size_t fake_live_graphs(void) {
  LOCK();
  return count_live(EXEC);
}

size_t fake_device_bytes(void) {
  LOCK();
  return fake.device_bytes;
}

void fake_fail(const char *entry, size_t nth, int result) {
  LOCK();
  book.fail_entry = entry_named(entry);
  book.fail_in = nth;
  book.fail_result = result;
  book.failed = NULL;
}

const char *fake_failed_entry(void) {
  LOCK();
  return book.failed;
}

void fake_lose_context(void) {
  LOCK();
  for (Object *object = fake.newest; object; object = object->older)
    if (object->kind == CONTEXT)
      ((Context *)object)->lost = FAKE_ASSERT;
}

void fake_hook(FakeHook *hook, void *user) {
  LOCK();
  fake.hook = hook;
  fake.hook_user = user;
}

// ---- Whole programs ----

static long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : otherwise;
}

__attribute__((constructor)) static void read_environment(void) {
  const int devices = (int)setting("FAKE_CUDA_DEVICES", 1);
  configure((FakeConfig){.architecture = (int)setting("FAKE_CUDA_ARCH", 0),
                         .driver_version = (int)setting("FAKE_CUDA_VERSION", 0),
                         .device_count = devices ? devices : -1,
                         .memory_bytes = (size_t)setting("FAKE_CUDA_MEMORY", 0)});
  const char *entry = getenv("FAKE_CUDA_FAIL");
  fake_fail(entry, (size_t)setting("FAKE_CUDA_FAIL_AT", entry != NULL),
            (int)setting("FAKE_CUDA_FAIL_WITH", FAKE_UNKNOWN));
  const char *log = getenv("FAKE_CUDA_LOG");
  fake.log = log ? must(fopen(log, "we")) : NULL;
}

__attribute__((destructor)) static void report(void) {
  LOCK();
  if (fake.log)
    fflush(fake.log);
  if (fake.recording) // The test has its own verdict.
    return;
  if (fake.orphans)
    fprintf(stderr, "fake driver: leaked: %zu objects outlived their context\n", fake.orphans);
  for (Kind kind = CONTEXT; kind <= EXEC; kind++)
    if (count_live(kind))
      fprintf(stderr, "fake driver: leaked: %s (%zu)\n", kind_names[kind], count_live(kind));
  if (setting("FAKE_CUDA_STRICT", 0) && (book.faults || fake_leaks())) {
    fflush(NULL);
    _exit(STRICT_EXIT_STATUS);
  }
}
