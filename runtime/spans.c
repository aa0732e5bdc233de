#include "runtime/spans.h"

static void sift_down(aotp_span *heap, size_t count, size_t at) {
  const aotp_span moved = heap[at];
  for (size_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1].begin > heap[child].begin;
    if (heap[child].begin <= moved.begin)
      break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
}

// A heapsort, as glibc's qsort allocates.
static void spans_sort(aotp_span *spans, size_t count) {
  for (size_t at = count / 2; at-- > 0;)
    sift_down(spans, count, at);
  while (count-- > 1) {
    const aotp_span last = spans[0];
    spans[0] = spans[count];
    spans[count] = last;
    sift_down(spans, count, 0);
  }
}

// Up to the first collision, the only span that can reach into the next is the one that ends last.
bool aotp_spans_collide(aotp_span *spans, size_t count, size_t *written, size_t *other) {
  spans_sort(spans, count);
  const aotp_span *furthest = NULL;
  for (const aotp_span *span = spans; span < spans + count; span++) {
    if (span->begin == span->end)
      continue;
    if (furthest && span->begin < furthest->end && (span->written || furthest->written)) {
      *written = span->written ? span->index : furthest->index;
      *other = span->written ? furthest->index : span->index;
      return true;
    }
    if (!furthest || span->end > furthest->end)
      furthest = span;
  }
  return false;
}
