#include "call.h"

#include "runtime/dtype.h"
#include "runtime/layout.h"

#define REFUSE(session, ...) aotp_refuse(session, AOTP_ERROR_ARGUMENT, __VA_ARGS__)

// ---- Planning ----

static bool written_check(const Call *call, size_t index, aotp_session *session) {
  const aotp_signature *signature = call->engine->signature;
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
  const aotp_signature *signature = call->engine->signature;
  const size_t count = signature->input_count;
  for (size_t i = 0; i < count; i++)
    call->tensors[i] = call->inputs[i].given;
  aotp_message why;
  aotp_status status =
      call->engine->library->shapes(call->tensors, count, call->tensors + count,
                                    signature->output_count, &call->workspace_bytes, &why);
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

static bool is_usable_in_place(const Input *input, const aotp_tensor *wanted) {
  return aotp_layout_count(wanted) == 0 ||
         (!input->on_host && (uintptr_t)input->given.data % AOTP_ALIGNMENT == 0 &&
          aotp_layout_same(&input->given, wanted));
}

static bool blocks_take(Call *call, aotp_session *session, bool *in_use) {
  const aotp_signature *signature = call->engine->signature;
  const size_t inputs = signature->input_count;
  size_t total_bytes = 0;
  for (size_t i = 0; i < inputs + signature->output_count; i++) {
    aotp_tensor *tensor = &call->tensors[i];
    if (i < inputs && is_usable_in_place(&call->inputs[i], tensor)) {
      tensor->data = aotp_layout_count(tensor) ? call->inputs[i].given.data : NULL;
      continue;
    }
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
  for (size_t i = 0; i < call->engine->signature->input_count; i++)
    if (aotp_pool_has_exported(call->engine->pool, call->inputs[i].given.data))
      return true;
  return false;
}

static bool memory_prepare(Call *call, aotp_session *session) {
  const aotp_signature *signature = call->engine->signature;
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

// A run would do this itself, but could not safely be tried again.
static bool workspace_reserve(const Call *call, aotp_session *session) {
  Engine *engine = call->engine;
  if (call->workspace_bytes <= engine->reserved_bytes)
    return true;
  const size_t count = engine->signature->input_count;
  aotp_status status = engine->library->reserve(engine->instance, call->tensors, count);
  if (status == AOTP_ERROR_OUT_OF_MEMORY) {
    aotp_pool_empty(engine->pool);
    status = engine->library->reserve(engine->instance, call->tensors, count);
  }
  engine->reserved_bytes = status == AOTP_OK ? call->workspace_bytes : 0;
  return succeeded(engine, status, session);
}

// ---- Inputs that are copied ----

// A host input in the model's layout: itself, or the block that it is packed into.
static aotp_tensor host_side(const Input *input, const aotp_tensor *staged) {
  aotp_tensor side = *staged;
  side.data = input->packed ? input->packed->data : input->given.data;
  return side;
}

static bool input_stage(Call *call, size_t index, aotp_session *session) {
  Input *input = &call->inputs[index];
  const aotp_tensor *staged = &call->tensors[index];
  if (!input->on_host)
    return aotp_device_relayout(aotp_pool_device(call->engine->pool), session, staged,
                                &input->given, call->stream);
  const size_t bytes = aotp_layout_bytes(staged);
  const bool has_gaps = bytes > aotp_layout_count(staged) * aotp_dtype_bytes(staged->dtype);
  if (has_gaps || !aotp_layout_same(&input->given, staged)) {
    input->packed = aotp_block_on_host(bytes, session);
    if (!input->packed)
      return false;
  }
  const aotp_tensor side = host_side(input, staged);
  if (input->packed)
    aotp_layout_copy(&side, &input->given);
  return AOTP_CU(session, upload, (uintptr_t)staged->data, side.data, bytes, call->stream);
}

static bool input_write_back(Call *call, size_t index, aotp_session *session) {
  const Input *input = &call->inputs[index];
  const aotp_tensor *staged = &call->tensors[index];
  if (!input->on_host)
    return aotp_device_relayout(aotp_pool_device(call->engine->pool), session, &input->given,
                                staged, call->stream);
  const aotp_tensor side = host_side(input, staged);
  if (!AOTP_CU(session, download, side.data, (uintptr_t)staged->data, aotp_layout_bytes(staged),
               call->stream) ||
      !AOTP_CU(session, stream_wait, call->stream))
    return false;
  if (input->packed)
    aotp_layout_copy(&input->given, &side);
  return true;
}

// ---- Running ----

static void work_queue(Call *call, aotp_session *session) {
  Engine *engine = call->engine;
  const aotp_signature *signature = engine->signature;
  const size_t count = signature->input_count;
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++)
    ok = !call->blocks[i] || input_stage(call, i, session);
  ok = ok &&
       succeeded(engine,
                 engine->library->run(engine->instance, call->tensors, count, call->tensors + count,
                                      signature->output_count, call->stream),
                 session);
  if (ok && signature->reads_scalars && engine->library->results)
    ok = succeeded(engine,
                   engine->library->results(engine->instance, call->tensors + count,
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
  if (aotp_enter(session) && stream_choose(call, session) && workspace_reserve(call, session) &&
      memory_prepare(call, session)) {
    work_queue(call, session);
    // DLPack has no way to tell an input's library that we are still using it.
    AOTP_CU(session, stream_wait, call->stream);
  }
  pthread_mutex_unlock(&engine->running);
  return aotp_leave(session) == AOTP_OK;
}
