// Finds memory that is written through one span and also lies in another.
#ifndef AOTP_SPANS_H
#define AOTP_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t begin, end;
  uint32_t index; // The caller's.
  bool written;
} aotp_span;

// Sorts `spans`, and allocates nothing. If a written one shares a byte with another, gives true and
// the indices of the two.
bool aotp_spans_collide(aotp_span *spans, size_t count, size_t *written, size_t *other);

#endif
