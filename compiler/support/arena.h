// One arena owns everything a compilation makes; nothing is freed singly. Start from `(Arena){0}`.
// Running out of memory ends the process with a message and status 1.
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef struct ArenaBlock ArenaBlock;
typedef struct {
  ArenaBlock *blocks;
  char *next;
  size_t left_bytes;
} Arena;

// Borrowed bytes. Text is also followed by a NUL that `size` does not count.
typedef struct {
  const char *data;
  size_t size;
} Bytes;

// Zeroed, aligned for any type, never NULL.
void *arena_alloc(Arena *arena, size_t count, size_t item_bytes);
void *arena_copy(Arena *arena, const void *data, size_t bytes); // Followed by a NUL.
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vformat(Arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
void arena_release(Arena *arena);

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

// A growing array. Pushing may move the items, and `item` must not push to the same list.
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define LIST(type)                                                                                 \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }
#define PUSH(arena, list, ...)                                                                     \
  ((list)->items =                                                                                 \
       arena_grow(arena, (list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items),  \
   (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)
void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_bytes);

typedef LIST(const char *) Strings;

#endif
