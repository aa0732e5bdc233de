#include "compiler/support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES ((size_t)256 * 1024)

struct ArenaBlock {
  ArenaBlock *previous;
  max_align_t data[];
};

static _Noreturn void out_of_memory(void) {
  fputs("aoti-package: out of memory\n", stderr);
  exit(1);
}

static char *block_add(Arena *arena, size_t bytes) {
  ArenaBlock *block = calloc(1, sizeof *block + bytes);
  if (!block)
    out_of_memory();
  block->previous = arena->blocks;
  arena->blocks = block;
  return (char *)block->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_bytes) {
  size_t bytes;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2)
    out_of_memory();
  bytes = (bytes + !bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (bytes > BLOCK_BYTES / 8)
    return block_add(arena, bytes);
  if (bytes > arena->left_bytes) {
    arena->next = block_add(arena, BLOCK_BYTES);
    arena->left_bytes = BLOCK_BYTES;
  }
  arena->next += bytes;
  arena->left_bytes -= bytes;
  return arena->next - bytes;
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
  void *copy = arena_alloc(arena, bytes + 1, 1);
  return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list args) {
  va_list again;
  va_copy(again, args);
  size_t bytes = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_alloc(arena, bytes, 1);
  vsnprintf(text, bytes, format, args);
  return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *text = arena_vformat(arena, format, args);
  va_end(args);
  return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_bytes) {
  if (count < *capacity)
    return items;
  *capacity = count < 2 ? 4 : count * 2;
  void *grown = arena_alloc(arena, *capacity, item_bytes);
  return count ? memcpy(grown, items, count * item_bytes) : grown;
}

void arena_release(Arena *arena) {
  while (arena->blocks) {
    ArenaBlock *block = arena->blocks;
    arena->blocks = block->previous;
    free(block);
  }
  *arena = (Arena){0};
}
