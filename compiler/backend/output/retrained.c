#include "compiler/backend/output/retrained.h"

#include "compiler/support/convert.h"
#include "runtime/dtype.h"
#include "runtime/layout.h"

#include <string.h>

#define BLOCK_ELEMENTS ((size_t)8192)
#define MAX_ELEMENT_BYTES 16

static aotp_tensor row_major(aotp_tensor tensor, void *data) {
  tensor.strided = 0;
  tensor.data = data;
  return tensor;
}

bool weight_is_plain(const Weight *weight) {
  const aotp_tensor view = weight_view(weight), dense = row_major(view, NULL);
  return aotp_layout_same(&view, &dense) && aotp_layout_bytes(&dense) == weight->from.size_bytes;
}

// Up to BLOCK_ELEMENTS.
static bool elements_read(MemberReader *reader, const SavedTensor *source, size_t first,
                          size_t count, aotp_dtype dtype, void *into) {
  char saved[BLOCK_ELEMENTS * MAX_ELEMENT_BYTES];
  const MemberRange *from = &source->from;
  const size_t bytes = aotp_dtype_bytes(source->layout.dtype);
  return member_read(reader, from->member, from->offset_bytes + first * bytes, saved,
                     count * bytes) &&
         (convert_elements(into, dtype, saved, source->layout.dtype, count) ||
          diag_file_error(reader->diag, from->member->path,
                          "'%s' has a value that is too large for the model's %s; export the model "
                          "in a wider type",
                          source->name, aotp_dtype_name(dtype)));
}

static size_t block_count(size_t first, size_t total) {
  return total - first < BLOCK_ELEMENTS ? total - first : BLOCK_ELEMENTS;
}

static bool plain_write(OutputFile *file, uint64_t start_bytes, const Weight *weight,
                        const SavedTensor *source, MemberReader *reader) {
  char block[BLOCK_ELEMENTS * MAX_ELEMENT_BYTES];
  const size_t total = aotp_layout_count(&source->layout), bytes = aotp_dtype_bytes(weight->dtype);
  bool ok = true;
  for (size_t first = 0; ok && first < total; first += BLOCK_ELEMENTS)
    ok = elements_read(reader, source, first, block_count(first, total), weight->dtype, block) &&
         output_file_write(file, start_bytes + first * bytes, block,
                           block_count(first, total) * bytes);
  return ok;
}

// A weight that was expanded has one place for several elements, which must then agree.
static bool repeats_agree(Arena *scratch, const aotp_tensor *view, const aotp_tensor *dense) {
  if (!aotp_layout_may_repeat(view))
    return true;
  const aotp_tensor back = row_major(*view, arena_alloc(scratch, aotp_layout_bytes(dense), 1));
  aotp_layout_copy(&back, view);
  return memcmp(back.data, dense->data, aotp_layout_bytes(dense)) == 0;
}

static bool strided_write(Arena *scratch, OutputFile *file, uint64_t start_bytes,
                          const Weight *weight, const SavedTensor *source, MemberReader *reader) {
  const size_t total = aotp_layout_count(&source->layout), bytes = aotp_dtype_bytes(weight->dtype);
  aotp_tensor view = weight_view(weight);
  const size_t span_bytes = aotp_layout_bytes(&view);
  view.data = arena_alloc(scratch, span_bytes, 1);
  const aotp_tensor dense = row_major(view, arena_alloc(scratch, total, bytes));
  start_bytes += (uint64_t)weight->first_element * bytes;
  for (size_t first = 0; first < total; first += BLOCK_ELEMENTS)
    if (!elements_read(reader, source, first, block_count(first, total), weight->dtype,
                       (char *)dense.data + first * bytes))
      return false;
  if (!output_file_read(file, start_bytes, view.data, span_bytes))
    return false;
  aotp_layout_copy(&view, &dense);
  if (!repeats_agree(scratch, &view, &dense))
    return diag_file_error(reader->diag, source->from.member->path,
                           "'%s' repeated its elements at the export, and no longer does; export "
                           "the retrained model again",
                           source->name);
  return output_file_write(file, start_bytes, view.data, span_bytes);
}

bool retrained_write(OutputFile *file, uint64_t start_bytes, const Weight *weight,
                     const SavedTensor *source, MemberReader *reader) {
  if (weight_is_plain(weight) || source->from.size_bytes == 0)
    return plain_write(file, start_bytes, weight, source, reader);
  Arena scratch = {0};
  bool ok = strided_write(&scratch, file, start_bytes, weight, source, reader);
  arena_release(&scratch);
  return ok;
}
