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

bool aotp_engine_reset(Engine *engine, aotp_session *session) {
  const aotp_library *library = engine->library;
  pthread_mutex_lock(&engine->running);
  void *stream = library->stream(engine->instance);
  aotp_status status = library->reset(engine->instance, stream);
  if (status == AOTP_OK)
    status = library->wait(engine->instance, stream);
  if (status != AOTP_OK)
    aotp_refuse(session, status, "%s", library->error(engine->instance));
  pthread_mutex_unlock(&engine->running);
  return status == AOTP_OK;
}
