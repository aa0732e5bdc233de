// Places a model's weights on the GPU. The file passes through a few small buffers, so the host
// holds little of it at any time. A large one is read and checked by several threads, which work
// while the caller loads the kernels, and have ended when the load returns.
#include "runtime/budget.h"
#include "runtime/model.h"
#include "runtime/weights_file.h"
#include "runtime/weights_source.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define PIECE_BYTES AOTP_WEIGHTS_PIECE_BYTES
#define MAX_WORKERS 6
#define PIECES_PER_WORKER 8 // With fewer, a thread and pinned memory cost more than they save.

typedef struct {
  aotp_upload *upload;
  aotp_session session;
  pthread_t thread;
  bool started;
  void *stream;
  char *piece;
  size_t next_weight;
  uint64_t checksum;
} Worker;

struct aotp_upload {
  aotp_model *model;
  aotp_weights_source source;
  aotp_weights_header header;
  size_t piece_count;
  atomic_size_t next_piece;
  void *buffer;
  bool pinned, dry;
  size_t worker_count;
  Worker workers[MAX_WORKERS]; // The first is the caller.
};

static CuAddress memory_of(const aotp_model *model, aotp_weight_kind kind) {
  return kind == AOTP_WEIGHT_STATE       ? model->first_state.address
         : kind == AOTP_WEIGHT_LOAD_ONLY ? model->load_only.address
                                         : model->shared.address;
}

bool aotp_load_only_allocate(aotp_model *model) {
  return aotp_area_allocate(&model->ledger, &model->session, &model->load_only,
                            aotp_weights_bytes(model->program, AOTP_WEIGHT_LOAD_ONLY),
                            AOTP_FOR_LOADING);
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
    *end += aotp_padded(program->weights[i].bytes);
  }
  return aotp_area_allocate(&model->ledger, &model->session, &model->shared,
                            bytes_of[AOTP_WEIGHT_SHARED], AOTP_FOR_WEIGHTS) &&
         aotp_area_allocate(&model->ledger, &model->session, &model->first_state,
                            bytes_of[AOTP_WEIGHT_STATE], AOTP_FOR_WEIGHTS) &&
         aotp_load_only_allocate(model);
}

// The end of the weights from `first` on that lie together both in the file and on the GPU.
static size_t neighbours_end(const aotp_program *program, size_t first, uint64_t limit) {
  const aotp_weight_info *weights = program->weights;
  size_t end = first + 1;
  while (end < program->weight_count && weights[end].kind == weights[first].kind &&
         weights[end].offset < limit &&
         weights[end].offset == weights[end - 1].offset + aotp_padded(weights[end - 1].bytes))
    end++;
  return end;
}

// The worker's piece holds the payload from `begin` to `end`, which is past its last one.
static bool piece_upload(Worker *worker, uint64_t begin, uint64_t end) {
  aotp_model *model = worker->upload->model;
  const aotp_program *program = model->program;
  for (size_t i = worker->next_weight; i < program->weight_count; i = ++worker->next_weight) {
    const aotp_weight_info *first = &program->weights[i];
    if (first->kind == AOTP_WEIGHT_DERIVED)
      continue;
    worker->next_weight = neighbours_end(program, i, end) - 1;
    const aotp_weight_info *last = &program->weights[worker->next_weight];
    uint64_t from = first->offset > begin ? first->offset : begin;
    uint64_t last_end = last->offset + last->bytes, to = last_end < end ? last_end : end;
    CuAddress address = memory_of(model, first->kind) + model->weight_offsets[i];
    if (from < to && !AOTP_CU(&worker->session, upload, address + (from - first->offset),
                              worker->piece + (from - begin), to - from, worker->stream))
      return false;
    if (last_end > end)
      break;
  }
  return true;
}

// The piece is hashed while it uploads.
static bool piece_take(Worker *worker, size_t index) {
  const aotp_upload *upload = worker->upload;
  uint64_t at = (uint64_t)index * PIECE_BYTES, left = upload->header.payload_bytes - at;
  size_t bytes = left < PIECE_BYTES ? left : PIECE_BYTES;
  bool ok = aotp_weights_read(&upload->source, &worker->session, sizeof upload->header + at,
                              worker->piece, bytes) &&
            (upload->dry || piece_upload(worker, at, at + bytes));
  if (ok)
    worker->checksum += aotp_checksum_piece(index, worker->piece, bytes);
  return AOTP_CU(&worker->session, stream_wait, worker->stream) && ok;
}

static void *worker_run(void *argument) {
  Worker *worker = argument;
  aotp_upload *upload = worker->upload;
  aotp_session *session = &worker->session;
  bool ok = aotp_enter(session) &&
            AOTP_CU(session, stream_create, &worker->stream, CU_NON_BLOCKING_STREAM);
  for (size_t index; ok && (index = upload->next_piece++) < upload->piece_count;)
    ok = piece_take(worker, index);
  if (!ok)
    upload->next_piece = upload->piece_count;
  if (worker->stream)
    AOTP_CU(session, stream_destroy, worker->stream);
  aotp_leave(session);
  return NULL;
}

// A green context may be current on one thread only.
static bool buffer_allocate(aotp_upload *upload) {
  aotp_model *model = upload->model;
  size_t count = upload->piece_count / PIECES_PER_WORKER,
         cores = model->gpu.green ? 1 : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
  count = count < cores ? count : cores;
  count = upload->worker_count = count > MAX_WORKERS ? MAX_WORKERS : count + !count;
  upload->pinned = upload->piece_count >= PIECES_PER_WORKER;
  if (!upload->pinned)
    upload->buffer = aotp_host_alloc(&model->session, 1, PIECE_BYTES);
  else
    AOTP_CU(&model->session, pinned_alloc, &upload->buffer, count * PIECE_BYTES, 0);
  return upload->buffer != NULL;
}

static bool workers_start(aotp_upload *upload) {
  upload->next_piece = 0;
  for (size_t i = 0; i < upload->worker_count; i++) {
    Worker *worker = &upload->workers[i];
    *worker = (Worker){.upload = upload,
                       .session.gpu = &upload->model->gpu,
                       .piece = (char *)upload->buffer + i * PIECE_BYTES};
    // Where no thread can be had, the others take its share.
    worker->started = i > 0 && pthread_create(&worker->thread, NULL, worker_run, worker) == 0;
  }
  return true;
}

static bool header_read(aotp_upload *upload) {
  const aotp_program *program = upload->model->program;
  aotp_session *session = &upload->model->session;
  const aotp_weights_source *source = &upload->source;
  aotp_weights_header *header = &upload->header;
  if (source->bytes >= sizeof *header &&
      !aotp_weights_read(source, session, 0, header, sizeof *header))
    return false;
  const uint64_t identities[] = {program->identity, program->identity_2};
  const char *fault =
      aotp_weights_header_fault(header, source->bytes, identities, program->payload_bytes);
  upload->piece_count = (size_t)((program->payload_bytes + PIECE_BYTES - 1) / PIECE_BYTES);
  return !fault ||
         aotp_refuse(session, AOTP_ERROR_WEIGHTS,
                     "cannot use %s: %s; give a whole %s.weights as aoti-package wrote it",
                     source->name, fault, program->signature.name);
}

bool aotp_weights_begin(aotp_model *model, const aotp_model_options *options, aotp_upload_mode mode,
                        aotp_upload **upload) {
  const bool dry = mode == AOTP_UPLOAD_DRY;
  if (model->program->payload_bytes == 0 && !options->weights && !options->weights_path)
    return dry || weights_allocate(model);
  aotp_upload *self = *upload = aotp_host_alloc(&model->session, 1, sizeof *self);
  if (!self)
    return false;
  self->model = model;
  self->dry = dry;
  return aotp_weights_open(&self->source, &model->session, model->program, options) &&
         header_read(self) && (dry || weights_allocate(model)) && buffer_allocate(self) &&
         workers_start(self);
}

static void workers_finish(aotp_upload *upload) {
  aotp_session *session = &upload->model->session;
  if (session->status == AOTP_OK)
    worker_run(&upload->workers[0]);
  upload->next_piece = upload->piece_count;
  uint64_t checksum = 0;
  for (Worker *worker = upload->workers; worker < upload->workers + upload->worker_count;
       worker++) {
    if (worker->started)
      pthread_join(worker->thread, NULL);
    if (worker->session.status != AOTP_OK)
      aotp_refuse(session, worker->session.status, "%s", worker->session.message);
    checksum += worker->checksum;
  }
  if (checksum != upload->header.checksum)
    aotp_refuse(session, AOTP_ERROR_WEIGHTS, "cannot use %s: it is damaged (its checksum is wrong)",
                upload->source.name);
}

bool aotp_weights_finish(aotp_model *model, aotp_upload *upload) {
  if (upload)
    workers_finish(upload);
  return model->session.status == AOTP_OK;
}

bool aotp_weights_replace(aotp_model *model, aotp_upload *upload) {
  if (upload) {
    upload->dry = false;
    workers_start(upload);
  }
  return aotp_weights_finish(model, upload);
}

bool aotp_weights_end(aotp_model *model, aotp_upload *upload) {
  if (upload) {
    if (!upload->pinned)
      free(upload->buffer);
    else if (upload->buffer)
      AOTP_CU(&model->session, pinned_free, upload->buffer);
    aotp_weights_close(&upload->source);
    free(upload);
  }
  return model->session.status == AOTP_OK;
}
