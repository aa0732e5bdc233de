// The life of an Engine, and what changes it between calls.
#include "call.h"

#include <stdlib.h>

bool aotp_engine_open(Engine *engine, const aotp_library *library,
                      const aotp_model_options *options, aotp_session *session) {
  *engine = (Engine){.library = library, .running = PTHREAD_MUTEX_INITIALIZER};
  aotp_status status = library->load(options, &engine->model);
  if (status != AOTP_OK)
    return aotp_refuse(session, status, "%s", library->model_error(engine->model));
  status = library->create(engine->model, NULL, &engine->instance);
  if (status != AOTP_OK)
    return aotp_refuse(session, status, "%s", library->error(engine->instance));
  engine->pool = aotp_pool_open(options->device, session);
  return engine->pool != NULL;
}

void aotp_engine_close(Engine *engine) {
  while (engine->mappings)
    aotp_engine_unmap(engine, engine->mappings->host, &(aotp_session){0});
  if (engine->pool)
    aotp_pool_close(engine->pool);
  engine->library->destroy(engine->instance);
  engine->library->unload(engine->model);
}

// Takes the instance, and gives its stream.
static void *engine_begin(Engine *engine) {
  pthread_mutex_lock(&engine->running);
  return engine->library->stream(engine->instance);
}

// Waits for what a call with this status queued, and releases the instance.
static bool engine_finish(Engine *engine, aotp_status status, aotp_session *session) {
  const aotp_library *library = engine->library;
  if (status == AOTP_OK)
    status = library->wait(engine->instance, library->stream(engine->instance));
  if (status != AOTP_OK)
    aotp_refuse(session, status, "%s", library->error(engine->instance));
  pthread_mutex_unlock(&engine->running);
  return status == AOTP_OK;
}

// After a call on the model, which keeps a message of its own.
static bool model_finish(Engine *engine, aotp_status status, aotp_session *session) {
  if (status != AOTP_OK)
    aotp_refuse(session, status, "%s", engine->library->model_error(engine->model));
  pthread_mutex_unlock(&engine->running);
  return status == AOTP_OK;
}

bool aotp_engine_reset(Engine *engine, aotp_session *session) {
  void *stream = engine_begin(engine);
  return engine_finish(engine, engine->library->reset(engine->instance, stream), session);
}

bool aotp_engine_seed(Engine *engine, uint64_t seed, aotp_session *session) {
  if (!engine->library->seed)
    return true;
  void *stream = engine_begin(engine);
  return engine_finish(engine, engine->library->seed(engine->instance, seed, stream), session);
}

bool aotp_engine_method(Engine *engine, Method *method, aotp_session *session) {
  engine_begin(engine);
  method->instance = engine->library->method(engine->instance, method->name);
  return engine_finish(engine, method->instance ? AOTP_OK : AOTP_ERROR_ARGUMENT, session);
}

bool aotp_engine_save(Engine *engine, void *state, size_t bytes, aotp_session *session) {
  void *stream = engine_begin(engine);
  return engine_finish(engine, engine->library->save(engine->instance, state, bytes, stream),
                       session);
}

bool aotp_engine_restore(Engine *engine, const void *state, size_t bytes, aotp_session *session) {
  void *stream = engine_begin(engine);
  return engine_finish(engine, engine->library->restore(engine->instance, state, bytes, stream),
                       session);
}

bool aotp_engine_update(Engine *engine, const char *weights_path, aotp_session *session) {
  const aotp_model_options options = {.size = sizeof options, .weights_path = weights_path};
  engine_begin(engine);
  return model_finish(engine, engine->library->update(engine->model, &options), session);
}

bool aotp_engine_memory(Engine *engine, aotp_memory *memory, aotp_session *session) {
  engine_begin(engine);
  return model_finish(engine, engine->library->memory(engine->model, memory), session);
}

bool aotp_engine_map(Engine *engine, Mapping wanted, aotp_session *session) {
  Mapping *added = aotp_host_alloc(session, 1, sizeof *added);
  if (!added)
    return false;
  void *device = NULL;
  engine_begin(engine);
  const aotp_status status =
      engine->library->map(engine->instance, wanted.host, wanted.bytes, &device);
  if (status == AOTP_OK) {
    *added = (Mapping){wanted.host, device, wanted.bytes, wanted.is_direct, engine->mappings};
    engine->mappings = added;
    pthread_mutex_unlock(&engine->running);
    return true;
  }
  free(added);
  return engine_finish(engine, status, session);
}

bool aotp_engine_unmap(Engine *engine, void *host, aotp_session *session) {
  engine_begin(engine);
  Mapping **link = &engine->mappings;
  while (*link && (*link)->host != host)
    link = &(*link)->next;
  Mapping *removed = *link;
  *link = removed ? removed->next : NULL;
  free(removed);
  return engine_finish(engine, engine->library->unmap(engine->instance, host), session);
}
