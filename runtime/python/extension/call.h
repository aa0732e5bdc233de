// One call of a model, from inputs as the caller has them to finished results. Free of Python.
#ifndef AOTP_PYTHON_CALL_H
#define AOTP_PYTHON_CALL_H

#include "dlpack.h"
#include "library.h"
#include "pool.h"

// Host memory that the GPU can address.
typedef struct Mapping {
  char *host, *device;
  size_t bytes;
  bool is_direct; // Kernels use it where it is. Otherwise it is only quicker to copy.
  struct Mapping *next;
} Mapping;

// A loaded model with its one instance.
typedef struct {
  const aotp_library *library;
  aotp_model *model;
  aotp_instance *instance;
  Pool *pool;
  pthread_mutex_t running; // Guards the instance and what follows. Never taken with the GIL.
  size_t workspace_bytes;  // What the instance is taken to have.
  Mapping *mappings;
} Engine;

// One of a model's methods, with its handle to the engine's instance.
typedef struct {
  const char *name; // NULL for the first.
  const aotp_signature *signature;
  aotp_instance *instance;
} Method;

typedef struct {
  aotp_tensor given; // `strided` is set once it has been read.
  bool on_host, read_only;
  DlManaged *managed; // At most one of these keeps it alive.
  DlLegacyManaged *legacy_managed;
  Block *packed; // On the host, in the model's layout.
} Input;

typedef struct {
  Engine *engine;
  const Method *method;
  void *stream; // After which the inputs are ready; NULL if they already are.
  Input *inputs;
  aotp_tensor *tensors; // The inputs and then the outputs, as the run is given them,
  Block **blocks;       // and their memory; NULL for an input that is used where it is.
  size_t workspace_bytes;
} Call;

// These take a new session, and leave their error in it. Close an engine even after a failure.
bool aotp_engine_open(Engine *engine, const aotp_library *library,
                      const aotp_model_options *options, aotp_session *session);
void aotp_engine_close(Engine *engine);
bool aotp_engine_reset(Engine *engine, aotp_session *session);
bool aotp_engine_seed(Engine *engine, uint64_t seed, aotp_session *session);
bool aotp_engine_method(Engine *engine, Method *method, aotp_session *session); // Sets `instance`.
bool aotp_engine_save(Engine *engine, void *state, size_t bytes, aotp_session *session);
bool aotp_engine_restore(Engine *engine, const void *state, size_t bytes, aotp_session *session);
bool aotp_engine_update(Engine *engine, const char *weights_path, aotp_session *session);
bool aotp_engine_memory(Engine *engine, aotp_memory *memory, aotp_session *session);
bool aotp_engine_map(Engine *engine, Mapping wanted, aotp_session *session);
bool aotp_engine_unmap(Engine *engine, void *host, aotp_session *session);

// Checks the inputs' shapes and layouts, and sets `tensors` but for their data.
bool aotp_call_plan(Call *call, aotp_session *session);
// Returns when the GPU has finished with the call, whether or not it failed.
bool aotp_call_run(Call *call, aotp_session *session);

#endif
