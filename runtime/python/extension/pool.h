// The memory of tensors. A block lives while anything holds it; one on a GPU then waits in that
// GPU's pool to be used again. Thread-safe, and free of Python: other libraries call our
// deleters from any thread, even after the interpreter has gone.
//
// Our own work on a block is always over when a call returns. Other libraries' is not: once a block
// is exported they may use it on any stream, not just the one that they named, and may destroy that
// stream with work still on it. So whoever next uses that block first waits for the whole GPU.
#ifndef AOTP_PYTHON_POOL_H
#define AOTP_PYTHON_POOL_H

#include "device.h"

typedef struct Pool Pool;

typedef struct Block {
  Pool *pool; // NULL for host memory.
  void *data;
  size_t bytes;
  // The rest is the pool's.
  size_t holders;
  bool exported;
  struct Block *newer, *older;
} Block;

// The pool of a GPU, which all models on it share; NULL on failure. Its blocks may outlive the
// last close, and are then freed as they are dropped.
Pool *aotp_pool_open(int ordinal, aotp_session *session);
void aotp_pool_close(Pool *pool);
Device *aotp_pool_device(Pool *pool);
// Lets the pool keep enough for calls that take this much.
void aotp_pool_expect(Pool *pool, size_t call_bytes);
// What its blocks take, the idle ones too.
size_t aotp_pool_bytes(Pool *pool);
// Frees the blocks that nothing holds.
void aotp_pool_empty(Pool *pool);
// Whether the address lies in a block that has been exported.
bool aotp_pool_has_exported(Pool *pool, const void *address);

// Each gives a block with one holder, or NULL with the reason in the session. For the GPU, the
// session must have entered the context. `*in_use` is set, and never cleared, if another library
// may still be using the block: wait for the GPU, then reclaim it.
Block *aotp_block_on_gpu(Pool *pool, size_t bytes, aotp_session *session, bool *in_use);
Block *aotp_block_on_host(size_t bytes, aotp_session *session);
// For a block's only holder, once no other library can be using it.
void aotp_block_reclaim(Block *block);
// The first `bytes` as they are once other libraries' work has ended. Takes a new session.
Block *aotp_block_copy(Block *block, size_t bytes, bool to_host, aotp_session *session);
// Adds a holder for another library. With `ordered`, first waits for what earlier consumers have
// queued. Takes a new session.
bool aotp_block_export(Block *block, bool ordered, aotp_session *session);
// Takes NULL.
void aotp_block_drop(Block *block);

#endif
