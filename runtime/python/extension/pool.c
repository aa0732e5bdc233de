#include "pool.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define BASE_IDLE_BYTES ((size_t)64 << 20)
enum { MAX_IDLE_BLOCKS = 1024, ALIGNMENT = 256, SIZES_PER_DOUBLING = 8 };

struct Pool {
  Device device;
  Pool *next;
  size_t models;
  size_t holders; // Models and blocks, idle ones too.
  void *exported; // A tsearch tree of the exported blocks that are held.
  Block *newest, *oldest;
  _Atomic size_t bytes;
  size_t idle_count, idle_bytes, largest_call_bytes;
};

// Guards every pool and block. Nothing waits for the GPU or the GIL while holding it.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Pool *pools;

// ---- Under the lock ----

// Blocks that overlap are equal, so a block of one byte finds the one around it.
static int by_address(const void *left, const void *right) {
  const Block *a = left, *b = right;
  uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
  return (a_start >= b_start + b->bytes) - (b_start >= a_start + a->bytes);
}

static void idle_add(Pool *pool, Block *block) {
  block->newer = NULL;
  block->older = pool->newest;
  *(pool->newest ? &pool->newest->newer : &pool->oldest) = block;
  pool->newest = block;
  pool->idle_count++;
  pool->idle_bytes += block->bytes;
}

static void idle_remove(Pool *pool, Block *block) {
  *(block == pool->newest ? &pool->newest : &block->newer->older) = block->older;
  *(block == pool->oldest ? &pool->oldest : &block->older->newer) = block->newer;
  pool->idle_count--;
  pool->idle_bytes -= block->bytes;
}

// Takes out the oldest idle blocks until the rest fit, and returns them as a list by `older`.
static Block *idle_trim(Pool *pool, size_t max_bytes) {
  Block *surplus = NULL;
  while (pool->oldest && (pool->idle_bytes > max_bytes || pool->idle_count > MAX_IDLE_BLOCKS)) {
    Block *block = pool->oldest;
    idle_remove(pool, block);
    block->older = surplus;
    surplus = block;
  }
  return surplus;
}

// One call's results are usually still held while the next call's are made.
static Block *idle_surplus(Pool *pool) {
  return idle_trim(pool, pool->models ? BASE_IDLE_BYTES + 2 * pool->largest_call_bytes : 0);
}

static Pool *pool_new(int ordinal, aotp_session *session) {
  Pool *pool = aotp_host_alloc(session, 1, sizeof *pool);
  if (!pool)
    return NULL;
  if (!aotp_device_open(&pool->device, ordinal, session)) {
    aotp_device_close(&pool->device);
    free(pool);
    return NULL;
  }
  pool->next = pools;
  return pools = pool;
}

// ---- Pools ----

static void pool_let_go(Pool *pool, size_t holders) {
  pthread_mutex_lock(&lock);
  bool last = (pool->holders -= holders) == 0;
  if (last) {
    Pool **link = &pools;
    while (*link != pool)
      link = &(*link)->next;
    *link = pool->next;
  }
  pthread_mutex_unlock(&lock);
  if (last) {
    aotp_device_close(&pool->device);
    free(pool);
  }
}

// Returns their number. Nobody is left to tell of a failure.
static size_t blocks_free(Pool *pool, Block *list) {
  if (!list)
    return 0;
  aotp_session session = {.gpu = &pool->device.gpu};
  aotp_enter_to_release(&session);
  size_t count = 0;
  for (bool waited = false; list; count++) {
    Block *block = list;
    list = block->older;
    if (block->exported && !waited)
      waited = aotp_device_wait_for_all(&pool->device, &session);
    pool->device.gpu.driver.mem_free((uintptr_t)block->data);
    pool->bytes -= block->bytes;
    free(block);
  }
  aotp_leave(&session);
  return count;
}

Pool *aotp_pool_open(int ordinal, aotp_session *session) {
  pthread_mutex_lock(&lock);
  Pool *pool = pools;
  while (pool && pool->device.ordinal != ordinal)
    pool = pool->next;
  pool = pool ? pool : pool_new(ordinal, session);
  if (pool) {
    pool->models++;
    pool->holders++;
  }
  pthread_mutex_unlock(&lock);
  return pool;
}

void aotp_pool_close(Pool *pool) {
  pthread_mutex_lock(&lock);
  pool->models--;
  Block *surplus = idle_surplus(pool);
  pthread_mutex_unlock(&lock);
  pool_let_go(pool, blocks_free(pool, surplus) + 1);
}

Device *aotp_pool_device(Pool *pool) {
  return &pool->device;
}

void aotp_pool_expect(Pool *pool, size_t call_bytes) {
  pthread_mutex_lock(&lock);
  if (pool->largest_call_bytes < call_bytes)
    pool->largest_call_bytes = call_bytes;
  pthread_mutex_unlock(&lock);
}

size_t aotp_pool_bytes(Pool *pool) {
  return pool->bytes;
}

void aotp_pool_empty(Pool *pool) {
  pthread_mutex_lock(&lock);
  Block *idle = idle_trim(pool, 0);
  pthread_mutex_unlock(&lock);
  size_t count = blocks_free(pool, idle);
  pthread_mutex_lock(&lock);
  pool->holders -= count; // The caller is one more.
  pthread_mutex_unlock(&lock);
}

bool aotp_pool_has_exported(Pool *pool, const void *address) {
  const Block byte = {.data = (void *)address, .bytes = 1};
  pthread_mutex_lock(&lock);
  bool found = tfind(&byte, &pool->exported, by_address) != NULL;
  pthread_mutex_unlock(&lock);
  return found;
}

// ---- Blocks ----

// Few sizes, so that results of nearby shapes share blocks. Stays as it is near SIZE_MAX.
static size_t rounded(size_t bytes) {
  size_t unit = ALIGNMENT;
  while (unit <= bytes / SIZES_PER_DOUBLING / 2)
    unit *= 2;
  size_t up = (bytes + !bytes + unit - 1) / unit * unit;
  return up < bytes ? bytes : up;
}

static Block *block_reuse(Pool *pool, size_t bytes, bool *in_use) {
  pthread_mutex_lock(&lock);
  Block *block = pool->newest;
  while (block && block->bytes != bytes)
    block = block->older;
  if (block) {
    idle_remove(pool, block);
    *in_use |= block->exported;
    block->holders = 1;
  }
  pthread_mutex_unlock(&lock);
  return block;
}

static Block *block_allocate(Pool *pool, size_t bytes, aotp_session *session) {
  Block *block = aotp_host_alloc(session, 1, sizeof *block);
  if (!block)
    return NULL;
  CuAddress address = 0;
  CuResult result = pool->device.gpu.driver.mem_alloc(&address, bytes);
  if (result == CU_OUT_OF_MEMORY) {
    aotp_pool_empty(pool);
    result = pool->device.gpu.driver.mem_alloc(&address, bytes);
  }
  if (!aotp_check(session, result, offsetof(aotp_driver, mem_alloc))) {
    aotp_message_add(session, " for %zu bytes", bytes);
    free(block);
    return NULL;
  }
  *block = (Block){.pool = pool, .data = (void *)(uintptr_t)address, .bytes = bytes, .holders = 1};
  pool->bytes += bytes;
  pthread_mutex_lock(&lock);
  pool->holders++;
  pthread_mutex_unlock(&lock);
  return block;
}

Block *aotp_block_on_gpu(Pool *pool, size_t bytes, aotp_session *session, bool *in_use) {
  Block *block = block_reuse(pool, rounded(bytes), in_use);
  return block ? block : block_allocate(pool, rounded(bytes), session);
}

void aotp_block_reclaim(Block *block) {
  block->exported = false;
}

Block *aotp_block_on_host(size_t bytes, aotp_session *session) {
  Block *block = malloc(sizeof *block);
  void *data = aligned_alloc(ALIGNMENT, rounded(bytes));
  if (block && data) {
    *block = (Block){.data = data, .bytes = bytes, .holders = 1};
    return block;
  }
  free(block);
  free(data);
  aotp_refuse(session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory for %zu bytes", bytes);
  return NULL;
}

static bool gpu_copy(Block *to, const Block *from, size_t bytes, aotp_session *session) {
  void *stream = from->pool->device.stream;
  CuAddress source = (uintptr_t)from->data;
  return !bytes || ((to->pool ? AOTP_CU(session, copy, (uintptr_t)to->data, source, bytes, stream)
                              : AOTP_CU(session, download, to->data, source, bytes, stream)) &&
                    AOTP_CU(session, stream_wait, stream));
}

Block *aotp_block_copy(Block *block, size_t bytes, bool to_host, aotp_session *session) {
  Pool *pool = block->pool;
  if (!pool) {
    Block *copy = aotp_block_on_host(bytes, session);
    if (copy)
      memcpy(copy->data, block->data, bytes);
    return copy;
  }
  bool in_use = aotp_pool_has_exported(pool, block->data);
  Block *copy = NULL;
  session->gpu = &pool->device.gpu;
  if (aotp_enter(session))
    copy = to_host ? aotp_block_on_host(bytes, session)
                   : aotp_block_on_gpu(pool, bytes, session, &in_use);
  if (copy && (!in_use || aotp_device_wait_for_all(&pool->device, session))) {
    aotp_block_reclaim(copy);
    gpu_copy(copy, block, bytes, session);
  }
  if (aotp_leave(session) == AOTP_OK)
    return copy;
  aotp_block_drop(copy);
  return NULL;
}

bool aotp_block_export(Block *block, bool ordered, aotp_session *session) {
  Pool *pool = block->pool;
  if (pool && ordered && aotp_pool_has_exported(pool, block->data)) {
    session->gpu = &pool->device.gpu;
    if (aotp_enter(session))
      aotp_device_wait_for_all(&pool->device, session);
    if (aotp_leave(session) != AOTP_OK)
      return false;
  }
  pthread_mutex_lock(&lock);
  bool ok = !pool || tsearch(block, &pool->exported, by_address);
  block->exported |= ok;
  block->holders += ok;
  pthread_mutex_unlock(&lock);
  return ok || aotp_refuse(session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory");
}

void aotp_block_drop(Block *block) {
  if (!block)
    return;
  Pool *pool = block->pool;
  Block *surplus = NULL;
  pthread_mutex_lock(&lock);
  bool last = --block->holders == 0;
  if (last && pool) {
    if (block->exported)
      tdelete(block, &pool->exported, by_address);
    idle_add(pool, block);
    surplus = idle_surplus(pool);
  }
  pthread_mutex_unlock(&lock);
  if (surplus) {
    pool_let_go(pool, blocks_free(pool, surplus));
  } else if (last && !pool) {
    free(block->data);
    free(block);
  }
}
