// One call of a model, from inputs as the caller has them to finished results. Free of Python.
#ifndef AOTP_PYTHON_CALL_H
#define AOTP_PYTHON_CALL_H

#include "dlpack.h"
#include "library.h"
#include "pool.h"

// A loaded model with its one instance.
typedef struct {
  const aotp_library *library;
  const aotp_signature *signature;
  aotp_model *model;
  aotp_instance *instance;
  Pool *pool;
  pthread_mutex_t running; // Guards the instance. Never taken with the GIL.
  size_t reserved_bytes;   // Of its workspace.
} Engine;

typedef struct {
  aotp_tensor given; // `strided` is set once it has been read.
  bool on_host, read_only;
  DlManaged *managed; // At most one of these keeps it alive.
  DlLegacyManaged *legacy_managed;
  Block *packed; // On the host, in the model's layout.
} Input;

typedef struct {
  Engine *engine;
  void *stream; // After which the inputs are ready; NULL if they already are.
  Input *inputs;
  aotp_tensor *tensors; // The inputs and then the outputs, as the model lays them out,
  Block **blocks;       // and their memory; NULL for an input that is used where it is.
  size_t workspace_bytes;
} Call;

// These take a new session, and leave their error in it. Close an engine even after a failure.
bool aotp_engine_open(Engine *engine, const aotp_library *library,
                      const aotp_model_options *options, aotp_session *session);
void aotp_engine_close(Engine *engine);
bool aotp_engine_reset(Engine *engine, aotp_session *session);
bool aotp_engine_seed(Engine *engine, uint64_t seed, aotp_session *session);

// Checks the inputs' shapes and layouts, and sets `tensors` but for their data.
bool aotp_call_plan(Call *call, aotp_session *session);
// Returns when the GPU has finished with the call, whether or not it failed.
bool aotp_call_run(Call *call, aotp_session *session);

#endif
