#include "call.h"

#include "runtime/layout.h"
#include "runtime/rows.h"

#define REFUSE(session, ...) aotp_refuse(session, AOTP_ERROR_ARGUMENT, __VA_ARGS__)

// ---- Planning ----

static bool written_check(const Call *call, size_t index, aotp_session *session) {
  const aotp_signature *signature = call->method->signature;
  const char *name = signature->inputs[index].name;
  const Input *input = &call->inputs[index];
  if (input->read_only)
    return REFUSE(session, "the model writes %s, which is read-only; pass a writable copy", name);
  if (aotp_layout_may_repeat(&input->given))
    return REFUSE(session, "the model writes %s, whose elements share memory; pass a copy", name);
  for (size_t other = 0; other < signature->input_count; other++)
    if (other != index && aotp_layout_meets(&input->given, &call->inputs[other].given))
      return REFUSE(session, "the model writes %s, which overlaps %s; pass a copy", name,
                    signature->inputs[other].name);
  return true;
}

bool aotp_call_plan(Call *call, aotp_session *session) {
  const aotp_signature *signature = call->method->signature;
  const size_t count = signature->input_count;
  for (size_t i = 0; i < count; i++)
    call->tensors[i] = call->inputs[i].given;
  aotp_message why;
  const aotp_library *library = call->engine->library;
  aotp_tensor *outputs = call->tensors + count;
  aotp_status status =
      call->method->name
          ? library->method_shapes(call->method->name, call->tensors, count, outputs,
                                   signature->output_count, &call->workspace_bytes, &why)
          : library->shapes(call->tensors, count, outputs, signature->output_count,
                            &call->workspace_bytes, &why);
  if (status != AOTP_OK)
    return aotp_refuse(session, status, "%s", why.text);
  for (size_t i = 0; i < count; i++) {
    if (!aotp_layout_holds(&call->tensors[i], &call->inputs[i].given))
      return REFUSE(session,
                    "%s was exported as a view whose elements share memory, such as a broadcast, "
                    "and must be given so",
                    signature->inputs[i].name);
    if (signature->inputs[i].written && !written_check(call, i, session))
      return false;
  }
  return true;
}

// ---- Memory ----

// Where the GPU finds a host input that needs no copy, or NULL.
static void *mapped_address(const Engine *engine, const aotp_tensor *given) {
  const uintptr_t lowest = aotp_layout_lowest(given);
  const size_t bytes = aotp_layout_bytes(given);
  for (const Mapping *mapping = engine->mappings; mapping; mapping = mapping->next)
    if (mapping->is_direct && bytes <= mapping->bytes &&
        lowest - (uintptr_t)mapping->host <= mapping->bytes - bytes)
      return mapping->device + ((char *)given->data - mapping->host);
  return NULL;
}

// The run itself copies what the GPU can reach into the model's layout, if it must.
static bool use_in_place(Call *call, size_t index) {
  const Input *input = &call->inputs[index];
  aotp_tensor *tensor = &call->tensors[index];
  if (aotp_layout_count(tensor) == 0) {
    tensor->data = NULL;
    return true;
  }
  void *data = input->on_host ? mapped_address(call->engine, &input->given) : input->given.data;
  if (data) {
    *tensor = input->given;
    tensor->data = data;
  }
  return data != NULL;
}

static bool blocks_take(Call *call, aotp_session *session, bool *in_use) {
  const aotp_signature *signature = call->method->signature;
  const size_t inputs = signature->input_count;
  size_t total_bytes = 0;
  for (size_t i = 0; i < inputs + signature->output_count; i++) {
    aotp_tensor *tensor = &call->tensors[i];
    if (i < inputs && use_in_place(call, i))
      continue;
    Block *block =
        aotp_block_on_gpu(call->engine->pool, aotp_layout_bytes(tensor), session, in_use);
    if (!block) {
      aotp_message_add(session, " of %s",
                       i < inputs ? signature->inputs[i].name
                                  : signature->outputs[i - inputs].name);
      return false;
    }
    call->blocks[i] = block;
    tensor->data = block->data;
    total_bytes += block->bytes;
  }
  aotp_pool_expect(call->engine->pool, total_bytes);
  return true;
}

// An input's library orders only its own stream, and a third may have a view of the same result.
static bool has_exported_input(const Call *call) {
  for (size_t i = 0; i < call->method->signature->input_count; i++)
    if (aotp_pool_has_exported(call->engine->pool, call->inputs[i].given.data))
      return true;
  return false;
}

static bool memory_prepare(Call *call, aotp_session *session) {
  const aotp_signature *signature = call->method->signature;
  bool in_use = false;
  if (!blocks_take(call, session, &in_use))
    return false;
  if ((in_use || has_exported_input(call)) &&
      !aotp_device_wait_for_all(aotp_pool_device(call->engine->pool), session))
    return false;
  for (size_t i = 0; i < signature->input_count + signature->output_count; i++)
    if (call->blocks[i])
      aotp_block_reclaim(call->blocks[i]);
  return true;
}

static bool succeeded(const Engine *engine, aotp_status status, aotp_session *session) {
  return status == AOTP_OK ||
         aotp_refuse(session, status, "%s", engine->library->error(engine->instance));
}

// A run that finds no memory cannot safely be tried again, so the pool makes room beforehand. The
// workspace at least doubles when it grows.
static void workspace_foresee(const Call *call) {
  Engine *engine = call->engine;
  if (call->workspace_bytes <= engine->workspace_bytes)
    return;
  aotp_pool_empty(engine->pool);
  engine->workspace_bytes *= 2;
  if (engine->workspace_bytes < call->workspace_bytes)
    engine->workspace_bytes = call->workspace_bytes;
}

// ---- Inputs from the host ----

static aotp_tensor packed_view(const Input *input, const aotp_tensor *staged) {
  aotp_tensor view = *staged;
  view.data = input->packed->data;
  return view;
}

static bool input_stage(Call *call, size_t index, aotp_session *session) {
  Input *input = &call->inputs[index];
  const aotp_tensor *staged = &call->tensors[index];
  if (aotp_rows_fit(staged, &input->given))
    return aotp_rows_copy(session, AOTP_FROM_HOST, staged, &input->given, call->stream);
  const size_t bytes = aotp_layout_bytes(staged);
  input->packed = aotp_block_on_host(bytes, session);
  if (!input->packed)
    return false;
  const aotp_tensor packed = packed_view(input, staged);
  aotp_layout_copy(&packed, &input->given);
  return AOTP_CU(session, upload, (uintptr_t)staged->data, packed.data, bytes, call->stream);
}

static bool input_write_back(Call *call, size_t index, aotp_session *session) {
  const Input *input = &call->inputs[index];
  const aotp_tensor *staged = &call->tensors[index];
  if (!input->packed)
    return aotp_rows_copy(session, AOTP_TO_HOST, &input->given, staged, call->stream);
  const aotp_tensor packed = packed_view(input, staged);
  if (!AOTP_CU(session, download, packed.data, (uintptr_t)staged->data, aotp_layout_bytes(staged),
               call->stream) ||
      !AOTP_CU(session, stream_wait, call->stream))
    return false;
  aotp_layout_copy(&input->given, &packed);
  return true;
}

// ---- Running ----

static void work_queue(Call *call, aotp_session *session) {
  Engine *engine = call->engine;
  const aotp_signature *signature = call->method->signature;
  const size_t count = signature->input_count;
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++)
    ok = !call->blocks[i] || input_stage(call, i, session);
  ok = ok &&
       succeeded(engine,
                 engine->library->run(call->method->instance, call->tensors, count,
                                      call->tensors + count, signature->output_count, call->stream),
                 session);
  if (ok && signature->reads_scalars && engine->library->results)
    ok = succeeded(engine,
                   engine->library->results(call->method->instance, call->tensors + count,
                                            signature->output_count, call->tensors + count),
                   session);
  for (size_t i = 0; ok && i < count; i++)
    ok = !call->blocks[i] || !signature->inputs[i].written || input_write_back(call, i, session);
}

static bool stream_choose(Call *call, aotp_session *session) {
  if (!call->stream) {
    call->stream = call->engine->library->stream(call->engine->instance);
    return true;
  }
  int capturing = 0;
  return AOTP_CU(session, stream_capturing, call->stream, &capturing) &&
         (!capturing || aotp_refuse(session, AOTP_ERROR_CAPTURE,
                                    "a call waits for its results, so it cannot be captured in a "
                                    "CUDA graph; call the model outside the capture"));
}

bool aotp_call_run(Call *call, aotp_session *session) {
  Engine *engine = call->engine;
  session->gpu = &aotp_pool_device(engine->pool)->gpu;
  pthread_mutex_lock(&engine->running);
  if (aotp_enter(session) && stream_choose(call, session) && memory_prepare(call, session)) {
    workspace_foresee(call);
    work_queue(call, session);
    // DLPack has no way to tell an input's library that we are still using it.
    AOTP_CU(session, stream_wait, call->stream);
  }
  pthread_mutex_unlock(&engine->running);
  return aotp_leave(session) == AOTP_OK;
}
