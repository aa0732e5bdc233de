// Places a model's weights on the GPU. The file passes through a few small buffers, so the host
// holds little of it at any time, and one piece is read and checked while the last one uploads.
#include "runtime/hash.h"
#include "runtime/model.h"
#include "runtime/weights_file.h"
#include "runtime/weights_source.h"

#include <stdlib.h>

#define PIECE_BYTES ((size_t)1 << 20) // Stays in the CPU's cache between reading and hashing.
#define PIECES 2
#define PIN_ABOVE_BYTES (8 * PIECE_BYTES) // Below this, pinning costs more than it saves.

typedef struct {
  aotp_model *model;
  aotp_session *session;
  aotp_weights_source source;
  void *stream;
  void *uploaded[PIECES]; // Events.
  void *buffer;
  bool pinned;
  size_t next_weight;
} Upload;

static uint64_t padded(uint64_t bytes) {
  return (bytes + 255) / 256 * 256;
}

static CuAddress *memory_of(aotp_model *model, aotp_weight_kind kind) {
  return kind == AOTP_WEIGHT_STATE       ? &model->first_state
         : kind == AOTP_WEIGHT_LOAD_ONLY ? &model->load_only
                                         : &model->shared;
}

static bool weights_allocate(aotp_model *model) {
  const aotp_program *program = model->program;
  model->weight_offsets = aotp_host_alloc(&model->session, program->weight_count, sizeof(uint64_t));
  if (!model->weight_offsets)
    return false;
  uint64_t bytes_of[AOTP_WEIGHT_DERIVED] = {0};
  for (size_t i = 0; i < program->weight_count; i++) {
    aotp_weight_kind kind = program->weights[i].kind;
    uint64_t *end = &bytes_of[kind == AOTP_WEIGHT_DERIVED ? AOTP_WEIGHT_SHARED : kind];
    model->weight_offsets[i] = *end;
    *end += padded(program->weights[i].bytes);
  }
  model->state_bytes = bytes_of[AOTP_WEIGHT_STATE];
  for (aotp_weight_kind kind = 0; kind < AOTP_WEIGHT_DERIVED; kind++)
    if (bytes_of[kind] &&
        !AOTP_CU(&model->session, mem_alloc, memory_of(model, kind), bytes_of[kind]))
      return false;
  return true;
}

// The end of the weights from `first` on that lie together both in the file and on the GPU.
static size_t neighbours_end(const aotp_program *program, size_t first, uint64_t limit) {
  const aotp_weight_info *weights = program->weights;
  size_t end = first + 1;
  while (end < program->weight_count && weights[end].kind == weights[first].kind &&
         weights[end].offset < limit &&
         weights[end].offset == weights[end - 1].offset + padded(weights[end - 1].bytes))
    end++;
  return end;
}

// `piece` holds the payload from `begin` to `end`.
static bool piece_upload(Upload *upload, const char *piece, uint64_t begin, uint64_t end) {
  aotp_model *model = upload->model;
  const aotp_program *program = model->program;
  for (size_t i = upload->next_weight; i < program->weight_count; i = ++upload->next_weight) {
    const aotp_weight_info *first = &program->weights[i];
    if (first->kind == AOTP_WEIGHT_DERIVED)
      continue;
    upload->next_weight = neighbours_end(program, i, end) - 1;
    const aotp_weight_info *last = &program->weights[upload->next_weight];
    uint64_t from = first->offset > begin ? first->offset : begin;
    uint64_t last_end = last->offset + last->bytes, to = last_end < end ? last_end : end;
    CuAddress address = *memory_of(model, first->kind) + model->weight_offsets[i];
    if (from < to && !AOTP_CU(upload->session, upload, address + (from - first->offset),
                              piece + (from - begin), to - from, upload->stream))
      return false;
    if (last_end > end)
      break;
  }
  return true;
}

static bool payload_upload(Upload *upload, const aotp_weights_header *header) {
  aotp_session *session = upload->session;
  aotp_hash hash = {0};
  for (uint64_t at = 0, turn = 0; at < header->payload_bytes; at += PIECE_BYTES, turn++) {
    uint64_t left = header->payload_bytes - at;
    size_t bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
    char *piece = (char *)upload->buffer + turn % PIECES * PIECE_BYTES;
    void *uploaded = upload->uploaded[turn % PIECES];
    // An upload from memory that is not pinned has read it all by the time it returns.
    if ((upload->pinned && turn >= PIECES && !AOTP_CU(session, event_wait, uploaded)) ||
        !aotp_weights_read(&upload->source, session, sizeof *header + at, piece, bytes) ||
        !piece_upload(upload, piece, at, at + bytes) ||
        (upload->pinned && !AOTP_CU(session, event_record, uploaded, upload->stream)))
      return false;
    aotp_hash_add(&hash, piece, bytes);
  }
  return aotp_hash_value(&hash) == header->checksum ||
         aotp_refuse(session, AOTP_ERROR_WEIGHTS,
                     "cannot use %s: it is damaged (its checksum is wrong)", upload->source.name);
}

static bool header_read(Upload *upload, aotp_weights_header *header) {
  const aotp_program *program = upload->model->program;
  const aotp_weights_source *source = &upload->source;
  if (source->bytes >= sizeof *header &&
      !aotp_weights_read(source, upload->session, 0, header, sizeof *header))
    return false;
  const char *fault =
      aotp_weights_header_fault(header, source->bytes, program->identity, program->payload_bytes);
  return !fault ||
         aotp_refuse(upload->session, AOTP_ERROR_WEIGHTS, "cannot use %s: %s", source->name, fault);
}

static bool upload_begin(Upload *upload) {
  aotp_session *session = upload->session;
  if (!AOTP_CU(session, stream_create, &upload->stream, CU_NON_BLOCKING_STREAM))
    return false;
  upload->pinned = upload->source.bytes > PIN_ABOVE_BYTES;
  if (!upload->pinned) {
    upload->buffer = aotp_host_alloc(session, PIECES, PIECE_BYTES);
    return upload->buffer != NULL;
  }
  for (int i = 0; i < PIECES; i++)
    if (!AOTP_CU(session, event_create, &upload->uploaded[i], CU_EVENT_NO_TIMING))
      return false;
  return AOTP_CU(session, pinned_alloc, &upload->buffer, PIECES * PIECE_BYTES, 0);
}

static void upload_end(Upload *upload) {
  aotp_session *session = upload->session;
  if (upload->stream) {
    AOTP_CU(session, stream_wait, upload->stream);
    AOTP_CU(session, stream_destroy, upload->stream);
  }
  for (int i = 0; i < PIECES; i++)
    if (upload->uploaded[i])
      AOTP_CU(session, event_destroy, upload->uploaded[i]);
  if (!upload->pinned)
    free(upload->buffer);
  else if (upload->buffer)
    AOTP_CU(session, pinned_free, upload->buffer);
  aotp_weights_close(&upload->source);
}

bool aotp_weights_load(aotp_model *model, const aotp_model_options *options) {
  if (model->program->payload_bytes == 0 && !options->weights && !options->weights_path)
    return weights_allocate(model);
  Upload upload = {.model = model, .session = &model->session};
  aotp_weights_header header = {0};
  bool ok = aotp_weights_open(&upload.source, upload.session, model->program, options) &&
            header_read(&upload, &header) && weights_allocate(model) && upload_begin(&upload) &&
            payload_upload(&upload, &header);
  upload_end(&upload);
  return ok && model->session.status == AOTP_OK;
}
