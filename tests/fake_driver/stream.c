// The fake driver's streams, capture and events. Work waits in a queue until someone waits for it.
#include "tests/fake_driver/fake.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_BUILT_IN_STREAM = 2, QUEUE_LIMIT = 4096, CAPTURE_GLOBAL = 0 };
typedef enum { NOT_CAPTURING, CAPTURING, CAPTURE_SPOILED } CaptureStatus;

typedef struct {
  Op **ops;
  size_t count;
} Ops;

typedef struct {
  Object object;
  bool blocking;
  CaptureStatus capture;
  int capture_mode;
  pthread_t capture_thread;
  Ops captured;
} Stream;

typedef struct {
  Object object;
  bool timed, recorded, captured;
  size_t pending; // Records still in the queue.
  void *stream;
  uint64_t tick;
} Event;

typedef struct {
  Op *op;
  const Context *context;
  const void *lane; // The stream; NULL for the default stream and those that block on it.
} Work;

static Work queue[QUEUE_LIMIT];
static size_t queued;
static uint64_t ticks; // Each kernel or copy takes one, a microsecond long.

Op *op_new(void) {
  return op_share(must_alloc(sizeof(Op)));
}

Op *op_share(Op *op) {
  op->references++;
  return op;
}

void op_drop(Op *op) {
  if (--op->references == 0) {
    free(op->storage);
    free(op);
  }
}

// ---- The queue ----

static bool is_built_in(const void *stream) {
  return (uintptr_t)stream <= LAST_BUILT_IN_STREAM;
}

static const void *lane_of(const void *handle) {
  const Stream *stream = object_peek(handle, STREAM);
  return is_built_in(handle) || (stream && stream->blocking) ? NULL : handle;
}

static void perform(const Work *work) {
  const Op *op = work->op;
  Event *event = object_peek(op->event, EVENT);
  if (event) {
    event->pending--;
    event->tick = ticks;
  }
  if (op->event || work->context->lost)
    return;
  ticks++;
  if (op->step.bytes)
    memcpy(op->step.to, op->step.from, op->step.bytes);
  else if (op->step.kernel && fake.hook)
    fake.hook(fake.hook_user, &op->step);
}

// Performs the context's work, in one lane or all, up to the last record of `until` if given.
static void drain(const Context *context, bool all_lanes, const void *lane, const Event *until) {
  size_t kept = 0;
  for (size_t i = 0; i < queued; i++) {
    const Work work = queue[i];
    if (work.context != context || !(all_lanes || work.lane == lane) ||
        (until && !until->pending)) {
      queue[kept++] = work;
      continue;
    }
    perform(&work);
    op_drop(work.op);
  }
  queued = kept;
}

void context_drain(const Context *context) {
  drain(context, true, NULL, NULL);
}

void stream_enqueue(void *stream, Op *op) {
  if (queued == QUEUE_LIMIT)
    drain(queue[0].context, false, queue[0].lane, NULL);
  queue[queued++] = (Work){op, context_current(), lane_of(stream)};
}

CuResult stream_drain(void *stream) {
  const Context *context = context_current();
  drain(context, false, lane_of(stream), NULL);
  return context->lost;
}

// ---- Capture ----

static CuResult spoil(Stream *stream, CuResult result, const char *what) {
  stream->capture = CAPTURE_SPOILED;
  return FAULT(result, "%s during stream capture", what);
}

static Stream *find_capture(bool (*matches)(const Stream *)) {
  for (Object *object = fake.newest; object; object = object->older)
    if (object->kind == STREAM && ((Stream *)object)->capture && matches((Stream *)object))
      return (Stream *)object;
  return NULL;
}

static bool is_in_this_context(const Stream *stream) {
  return stream->object.context == context_current();
}

static bool blocks_default_stream(const Stream *stream) {
  return stream->blocking && is_in_this_context(stream);
}

static bool binds_this_thread(const Stream *stream) {
  return stream->capture_mode == CAPTURE_GLOBAL ||
         (stream->capture_mode != CU_CAPTURE_RELAXED &&
          pthread_equal(stream->capture_thread, pthread_self()));
}

CuResult capture_check_unsafe(void) {
  Stream *stream = find_capture(binds_this_thread);
  return stream ? spoil(stream, FAKE_CAPTURE_UNSUPPORTED, "an allocation, release or wait") : CU_OK;
}

// Gives NULL for the default stream.
static CuResult stream_find(void *handle, Stream **stream) {
  if (is_built_in(handle)) {
    *stream = NULL;
    Stream *blocked = find_capture(blocks_default_stream);
    return blocked ? spoil(blocked, FAKE_CAPTURE_IMPLICIT, "use of the default stream") : CU_OK;
  }
  *stream = object_find(handle, STREAM);
  if (!*stream)
    return FAKE_INVALID_HANDLE;
  if (!is_in_this_context(*stream))
    return FAULT(FAKE_INVALID_HANDLE, "the stream is another context's");
  return CU_OK;
}

bool stream_is_captured(void *handle) {
  const Stream *stream = object_peek(handle, STREAM);
  return stream && stream->capture;
}

CuResult stream_check_direct(void *handle, const char *what) {
  Stream *stream;
  TRY(stream_find(handle, &stream));
  return stream && stream->capture ? spoil(stream, FAKE_CAPTURE_UNSUPPORTED, what) : CU_OK;
}

CuResult stream_submit(void *handle, Op *op) {
  Stream *stream;
  CuResult result = stream_find(handle, &stream);
  if (!result && stream && stream->capture == CAPTURE_SPOILED)
    result = FAKE_CAPTURE_INVALIDATED;
  if (result) {
    op_drop(op);
  } else if (stream && stream->capture) {
    Ops *captured = &stream->captured;
    captured->ops = must_grow(captured->ops, captured->count, sizeof(Op *));
    captured->ops[captured->count++] = op;
  } else {
    steps_record(op, handle, 0, NULL, 0);
    stream_enqueue(handle, op);
  }
  return result;
}

static void forget_capture(Stream *stream) {
  for (size_t i = 0; i < stream->captured.count; i++)
    op_drop(stream->captured.ops[i]);
  free(stream->captured.ops);
  stream->captured = (Ops){0};
  stream->capture = NOT_CAPTURING;
}

CuResult cu_capture_begin(void *handle, int mode) {
  ENTER(capture_begin, NEEDS_CONTEXT);
  Stream *stream;
  TRY(stream_find(handle, &stream));
  if (!stream)
    return FAULT(FAKE_CAPTURE_UNSUPPORTED, "the default stream cannot be captured");
  if (stream->capture)
    return FAULT(FAKE_ILLEGAL_STATE, "the stream is being captured already");
  stream->capture = CAPTURING;
  stream->capture_mode = mode;
  stream->capture_thread = pthread_self();
  return CU_OK;
}

CuResult cu_capture_end(void *handle, void **graph) {
  BEGIN(capture_end, NEEDS_CONTEXT);
  Stream *stream;
  *graph = NULL;
  TRY(stream_find(handle, &stream));
  if (!stream || !stream->capture)
    return FAULT(FAKE_ILLEGAL_STATE, "the stream is not being captured");
  const CuResult result = stream->capture == CAPTURING ? call.result : FAKE_CAPTURE_INVALIDATED;
  if (!result)
    *graph = graph_from_capture(stream->captured.ops, stream->captured.count);
  forget_capture(stream);
  return result;
}

CuResult cu_stream_capturing(void *handle, int *status) {
  ENTER(stream_capturing, NEEDS_CONTEXT);
  Stream *stream = NULL;
  if (!is_built_in(handle))
    TRY(stream_find(handle, &stream));
  else if (find_capture(blocks_default_stream))
    return FAKE_CAPTURE_IMPLICIT;
  *status = (int)(stream ? stream->capture : NOT_CAPTURING);
  return CU_OK;
}

// ---- Streams ----

static void release_stream(Object *object) {
  drain(object->context, false, lane_of(object->handle), NULL);
  forget_capture((Stream *)object);
}

CuResult cu_stream_create(void **handle, unsigned flags) {
  ENTER(stream_create, NEEDS_CONTEXT);
  Stream *stream = object_new(STREAM, sizeof *stream, call.context, release_stream);
  stream->blocking = !(flags & CU_NON_BLOCKING_STREAM);
  *handle = stream->object.handle;
  return CU_OK;
}

CuResult cu_stream_destroy(void *handle) {
  BEGIN(stream_destroy, NEEDS_INIT);
  return call_release(&call, handle, STREAM);
}

CuResult cu_stream_wait(void *handle) {
  ENTER(stream_wait, NEEDS_CONTEXT);
  TRY(stream_check_direct(handle, "a wait for the stream"));
  TRY(capture_check_unsafe());
  return stream_drain(handle);
}

CuResult cu_context_wait(void) {
  ENTER(context_wait, NEEDS_CONTEXT);
  Stream *stream = find_capture(is_in_this_context);
  if (stream)
    return spoil(stream, FAKE_CAPTURE_UNSUPPORTED, "a wait for the context");
  context_drain(call.context);
  return call.context->lost;
}

// ---- Events ----

CuResult cu_event_create(void **handle, unsigned flags) {
  ENTER(event_create, NEEDS_CONTEXT);
  Event *event = object_new(EVENT, sizeof *event, call.context, NULL);
  event->timed = !(flags & CU_EVENT_NO_TIMING);
  *handle = event->object.handle;
  return CU_OK;
}

CuResult cu_event_destroy(void *handle) {
  BEGIN(event_destroy, NEEDS_INIT);
  return call_release(&call, handle, EVENT);
}

CuResult cu_event_record(void *handle, void *stream_handle) {
  ENTER(event_record, NEEDS_CONTEXT);
  Event *event = object_find(handle, EVENT);
  if (!event)
    return FAKE_INVALID_HANDLE;
  Stream *stream;
  TRY(stream_find(stream_handle, &stream));
  event->captured = stream && stream->capture;
  if (event->captured)
    return CU_OK;
  event->recorded = true;
  event->stream = stream_handle;
  event->pending++;
  Op *op = op_new();
  op->event = handle;
  stream_enqueue(stream_handle, op);
  return CU_OK;
}

CuResult cu_event_wait(void *handle) {
  ENTER(event_wait, NEEDS_INIT);
  const Event *event = object_find(handle, EVENT);
  if (!event)
    return FAKE_INVALID_HANDLE;
  if (event->captured)
    return FAULT(FAKE_CAPTURED_EVENT, "the event was recorded during stream capture");
  TRY(capture_check_unsafe());
  drain(event->object.context, false, lane_of(event->stream), event);
  return event->object.context->lost;
}

CuResult cu_event_elapsed(float *milliseconds, void *start_handle, void *end_handle) {
  ENTER(event_elapsed, NEEDS_INIT);
  const Event *start = object_find(start_handle, EVENT), *end = object_find(end_handle, EVENT);
  if (!start || !end)
    return FAKE_INVALID_HANDLE;
  if (!start->timed || !end->timed || !start->recorded || !end->recorded)
    return FAULT(FAKE_INVALID_HANDLE, "an event has no timing or was never recorded");
  if (start->pending || end->pending)
    return FAULT(FAKE_NOT_READY, "an event was not waited for");
  *milliseconds = (float)(end->tick - start->tick) / 1000;
  return CU_OK;
}
