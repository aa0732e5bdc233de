// What an instance keeps between runs: the model's state, and its random numbers.
#include "runtime/hash.h"
#include "runtime/instance.h"
#include "runtime/rows.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define SAVED_MAGIC "AOTPSTA1"

// A saved state is this, then each weight that is state, without padding.
typedef struct {
  char magic[8];
  uint64_t identity; // Of the computation, and of the names and sizes of its state.
  uint64_t checksum; // Of all that follows it.
  uint64_t generator[2];
} SavedHeader;

// `prepare` runs while the weights are not yet, or no longer, open to others.
static bool state_reset(aotp_instance *instance, void *stream) {
  aotp_model *model = instance->model;
  aotp_common *common = instance->common;
  common->on_default_stream |= !stream;
  if (!common->state.bytes)
    return true;
  if (!instance->prepares && !aotp_weights_hold(model, &instance->session))
    return false;
  const bool ok = AOTP_CU(&instance->session, copy, common->state.address,
                          model->first_state.address, common->state.bytes, stream);
  if (!instance->prepares)
    aotp_weights_release(model);
  return ok;
}

bool aotp_state_create(aotp_instance *instance) {
  const size_t bytes = instance->model->first_state.bytes;
  return !bytes ||
         (aotp_area_ensure(instance, &instance->common->state, bytes, 0, AOTP_FOR_STATE) &&
          state_reset(instance, instance->stream) &&
          AOTP_CU(&instance->session, stream_wait, instance->stream));
}

aotp_status aotp_instance_reset(aotp_instance *instance, void *stream) {
  if (aotp_instance_enter(instance))
    state_reset(instance, stream);
  return aotp_instance_leave(instance);
}

// ---- Random numbers ----

static bool generator_set(aotp_instance *instance, uint64_t seed, void *stream) {
  aotp_common *common = instance->common;
  common->on_default_stream |= !stream;
  common->seeded[0] = seed;
  return AOTP_CU(&instance->session, upload, common->generator.address, common->seeded,
                 sizeof common->seeded, stream);
}

// The system's entropy is not asked for the seed, as a device that has just booted may wait for it.
bool aotp_generator_create(aotp_instance *instance) {
  aotp_common *common = instance->common;
  struct timespec now = {0};
  timespec_get(&now, TIME_UTC);
  const int64_t facts[] = {now.tv_sec, now.tv_nsec, getpid(), (intptr_t)instance};
  aotp_hash hash = {0};
  aotp_hash_add(&hash, facts, sizeof facts);
  return aotp_area_ensure(instance, &common->generator, sizeof common->seeded, 0, AOTP_FOR_STATE) &&
         generator_set(instance, aotp_hash_value(&hash), instance->stream) &&
         AOTP_CU(&instance->session, stream_wait, instance->stream);
}

aotp_status aotp_instance_seed(aotp_instance *instance, uint64_t seed, void *stream) {
  if (aotp_instance_enter(instance) && instance->program->draws_random)
    generator_set(instance, seed, stream);
  return aotp_instance_leave(instance);
}

// ---- Saving and restoring ----

size_t aotp_program_saved_bytes(const aotp_program *program) {
  size_t bytes = sizeof(SavedHeader);
  for (size_t i = 0; i < program->weight_count; i++)
    if (program->weights[i].kind == AOTP_WEIGHT_STATE)
      bytes += program->weights[i].bytes;
  return bytes;
}

static uint64_t saved_identity(const aotp_program *program) {
  aotp_hash hash = {0};
  const uint64_t identity = aotp_program_identity(program);
  aotp_hash_add(&hash, &identity, sizeof identity);
  for (const aotp_weight_info *weight = program->weights;
       weight && weight < program->weights + program->weight_count; weight++) {
    if (weight->kind != AOTP_WEIGHT_STATE)
      continue;
    aotp_hash_add(&hash, weight->name, strlen(weight->name) + 1);
    aotp_hash_add(&hash, &weight->bytes, sizeof weight->bytes);
  }
  return aotp_hash_value(&hash);
}

static uint64_t saved_checksum(const aotp_program *program, const char *saved) {
  const size_t skipped = offsetof(SavedHeader, generator);
  aotp_hash hash = {0};
  aotp_hash_add(&hash, saved + skipped, aotp_program_saved_bytes(program) - skipped);
  return aotp_hash_value(&hash);
}

static bool bytes_move(aotp_instance *instance, bool saving, char *host, CuAddress device,
                       size_t bytes, void *stream) {
  void *on_gpu = (void *)(uintptr_t)device; // NOLINT(performance-no-int-to-ptr)
  return saving ? aotp_bytes_copy(&instance->session, AOTP_TO_HOST, host, on_gpu, bytes, stream)
                : aotp_bytes_copy(&instance->session, AOTP_FROM_HOST, on_gpu, host, bytes, stream);
}

static bool state_move(aotp_instance *instance, bool saving, char *saved, void *stream) {
  const aotp_program *program = instance->program;
  const aotp_common *common = instance->common;
  bool ok = bytes_move(instance, saving, saved + offsetof(SavedHeader, generator),
                       common->generator.address, common->generator.bytes, stream);
  saved += sizeof(SavedHeader);
  for (size_t i = 0; ok && i < program->weight_count; i++) {
    const aotp_weight_info *weight = &program->weights[i];
    if (weight->kind != AOTP_WEIGHT_STATE)
      continue;
    ok = bytes_move(instance, saving, saved,
                    common->state.address + instance->model->weight_offsets[i], weight->bytes,
                    stream);
    saved += weight->bytes;
  }
  return AOTP_CU(&instance->session, stream_wait, stream) && ok;
}

static void state_save(aotp_instance *instance, char *saved, size_t bytes, void *stream) {
  const size_t needed = aotp_program_saved_bytes(instance->program);
  if (!saved || bytes < needed) {
    aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "the state needs %zu bytes, not %zu",
                needed, saved ? bytes : 0);
    return;
  }
  memset(saved, 0, sizeof(SavedHeader));
  if (!state_move(instance, true, saved, stream))
    return;
  SavedHeader header = {.identity = saved_identity(instance->program),
                        .checksum = saved_checksum(instance->program, saved)};
  memcpy(header.magic, SAVED_MAGIC, sizeof header.magic);
  memcpy(saved, &header, offsetof(SavedHeader, generator));
}

aotp_status aotp_instance_save(aotp_instance *instance, void *host, size_t bytes, void *stream) {
  if (aotp_instance_enter(instance))
    state_save(instance, host, bytes, stream);
  return aotp_instance_leave(instance);
}

static const char *saved_fault(const aotp_program *program, const char *saved, size_t bytes) {
  SavedHeader header = {0};
  if (saved && bytes >= sizeof header)
    memcpy(&header, saved, sizeof header);
  if (memcmp(header.magic, SAVED_MAGIC, sizeof header.magic) != 0)
    return "it is no saved state";
  if (header.identity != saved_identity(program))
    return "it is another model's";
  if (bytes < aotp_program_saved_bytes(program))
    return "it is cut short";
  return header.checksum == saved_checksum(program, saved) ? NULL : "it is damaged";
}

aotp_status aotp_instance_restore(aotp_instance *instance, const void *host, size_t bytes,
                                  void *stream) {
  if (aotp_instance_enter(instance)) {
    const char *fault = saved_fault(instance->program, host, bytes);
    if (fault)
      aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "cannot restore the state: %s", fault);
    else
      state_move(instance, false, (char *)host, stream);
  }
  return aotp_instance_leave(instance);
}
