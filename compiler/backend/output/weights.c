#include "compiler/backend/output/weights.h"

#include "compiler/backend/output/retrained.h"
#include "runtime/weights_file.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES ((size_t)256 * 1024) // Small enough to be hashed and written from the cache.
#define BAR_WIDTH 30
#define BAR_FROM_BYTES (16 * MIB)

typedef struct {
  OutputFolder *folder;
  OutputFile file;
  const Model *model;
  const SavedTensor *const *sources; // Or NULL.
  MemberReader reader;
  char *block;
  aotp_checksum hash; // Of the payload's first `hash.total_bytes`.
  FILE *terminal;     // Or NULL.
  uint64_t copied_bytes;
  int percent;
} Writing;

static uint64_t file_offset(uint64_t payload_offset) {
  return sizeof(aotp_weights_header) + payload_offset;
}

static size_t block_size(uint64_t left_bytes) {
  return left_bytes < BLOCK_BYTES ? (size_t)left_bytes : BLOCK_BYTES;
}

static void draw_progress(Writing *w) {
  uint64_t total = w->model->payload_bytes;
  if (!w->terminal)
    return;
  int percent = (int)(100 * w->copied_bytes / total), filled = percent * BAR_WIDTH / 100;
  if (percent == w->percent)
    return;
  w->percent = percent;
  fprintf(w->terminal, "\rWeights [%-*.*s] %3d%% of %.0f MiB", BAR_WIDTH, filled,
          "==============================", percent, (double)total / (double)MIB);
  fflush(w->terminal);
}

// Reads back what could not be hashed as it went by: the gaps, and weights that came out of order.
static bool hash_up_to(Writing *w, uint64_t end_bytes) {
  while (w->hash.total_bytes < end_bytes) {
    size_t size = block_size(end_bytes - w->hash.total_bytes);
    if (!output_file_read(&w->file, file_offset(w->hash.total_bytes), w->block, size))
      return false;
    aotp_checksum_add(&w->hash, w->block, size);
  }
  return true;
}

static bool copy_weight(Writing *w, const Weight *weight, bool hashed) {
  const MemberRange *from = &weight->from;
  if (hashed && !hash_up_to(w, weight->offset_bytes))
    return false;
  for (uint64_t done = 0; done < from->size_bytes; done += BLOCK_BYTES) {
    size_t size = block_size(from->size_bytes - done);
    if (!member_read(&w->reader, from->member, from->offset_bytes + done, w->block, size) ||
        !output_file_write(&w->file, file_offset(weight->offset_bytes + done), w->block, size))
      return false;
    if (hashed)
      aotp_checksum_add(&w->hash, w->block, size);
    w->copied_bytes += size;
    draw_progress(w);
  }
  return true;
}

static int compare_sources(const void *a, const void *b) {
  return member_range_compare(&((const Weight *)a)->from, &((const Weight *)b)->from);
}

// In the order of the package, since going back in an archive means unpacking it again.
static bool copy_weights(Writing *w) {
  Weight *stored = NEW_ARRAY(w->folder->arena, Weight, w->model->weights.count);
  size_t count = 0;
  for (size_t i = 0; i < w->model->weights.count; i++) {
    const Weight *weight = &w->model->weights.items[i];
    bool is_replaced = w->sources && w->sources[i] && weight_is_plain(weight);
    if (weight->kind != AOTP_WEIGHT_DERIVED && weight->from.size_bytes > 0 && !is_replaced)
      stored[count++] = *weight;
  }
  qsort(stored, count, sizeof *stored, compare_sources);
  bool in_order = !w->sources;
  for (size_t i = 1; i < count; i++)
    in_order = in_order && stored[i - 1].offset_bytes < stored[i].offset_bytes;
  for (size_t i = 0; i < count; i++)
    if (!copy_weight(w, &stored[i], in_order))
      return false;
  return true;
}

static bool replace_weights(Writing *w) {
  MemberReader reader = {.diag = w->folder->diag};
  bool ok = true;
  for (size_t i = 0; ok && w->sources && i < w->model->weights.count; i++) {
    const Weight *weight = &w->model->weights.items[i];
    if (!w->sources[i])
      continue;
    ok = retrained_write(&w->file, file_offset(weight->offset_bytes), weight, w->sources[i],
                         &reader);
    w->copied_bytes += weight_is_plain(weight) ? weight->from.size_bytes : 0;
    draw_progress(w);
  }
  return member_reader_close(&reader) && ok;
}

static bool write_header(Writing *w) {
  aotp_weights_header header = {.version = w->model->identity_2 ? 2 : 1,
                                .header_bytes = sizeof header,
                                .identity = model_file_identity(w->model),
                                .payload_bytes = w->model->payload_bytes,
                                .checksum = aotp_checksum_value(&w->hash)};
  memcpy(header.magic, AOTP_WEIGHTS_MAGIC, sizeof header.magic);
  return output_file_write(&w->file, 0, &header, sizeof header);
}

static bool fill_file(Writing *w, FILE *progress) {
  bool shown = w->model->payload_bytes >= BAR_FROM_BYTES && isatty(fileno(progress));
  w->reader = (MemberReader){.diag = w->folder->diag, .verify = true};
  w->block = arena_alloc(w->folder->arena, BLOCK_BYTES, 1);
  w->terminal = shown ? progress : NULL;
  w->percent = -1;
  bool ok = copy_weights(w) && replace_weights(w) && hash_up_to(w, w->model->payload_bytes) &&
            write_header(w);
  if (shown)
    fputs("\r\033[K", progress);
  return member_reader_close(&w->reader) && ok;
}

bool weights_write(OutputFolder *folder, const char *path, const Model *model, FILE *progress) {
  Writing w = {.folder = folder, .model = model};
  bool ok = output_file_create(folder, path, file_offset(model->payload_bytes), &w.file) &&
            fill_file(&w, progress);
  return output_file_close(&w.file) && ok;
}

bool weights_write_alone(Arena *arena, const char *path, const Model *model,
                         const SavedTensor *const *sources, FILE *progress, Diag *diag) {
  OutputFolder folder;
  Writing w = {.folder = &folder, .model = model, .sources = sources};
  bool ok =
      output_alone_create(arena, path, file_offset(model->payload_bytes), &folder, &w.file, diag) &&
      fill_file(&w, progress);
  return output_alone_finish(&w.file, ok);
}
