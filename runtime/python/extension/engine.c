// The life of an Engine.
#include "call.h"

bool aotp_engine_open(Engine *engine, const aotp_library *library,
                      const aotp_model_options *options, aotp_session *session) {
  *engine = (Engine){
      .library = library, .signature = library->describe(), .running = PTHREAD_MUTEX_INITIALIZER};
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
  if (engine->pool)
    aotp_pool_close(engine->pool);
  engine->library->destroy(engine->instance);
  engine->library->unload(engine->model);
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

bool aotp_engine_reset(Engine *engine, aotp_session *session) {
  pthread_mutex_lock(&engine->running);
  void *stream = engine->library->stream(engine->instance);
  return engine_finish(engine, engine->library->reset(engine->instance, stream), session);
}

bool aotp_engine_seed(Engine *engine, uint64_t seed, aotp_session *session) {
  if (!engine->library->seed)
    return true;
  pthread_mutex_lock(&engine->running);
  void *stream = engine->library->stream(engine->instance);
  return engine_finish(engine, engine->library->seed(engine->instance, seed, stream), session);
}
