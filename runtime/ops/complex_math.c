#include "runtime/ops/complex_math.h"

#include "runtime/ops/elementwise.h"

// Threads share a result where its terms are neighbours in memory, or where results are few.
static int32_t lanes_for(const aotp_iterator *results, const aotp_iterator *terms) {
  bool results_lie_closer = results->rank > 0 && terms->rank > 0 &&
                            results->dims[0].stride_bytes[1] < terms->dims[0].stride_bytes[0];
  int32_t most = results_lie_closer && results->count >= 4096 ? 1 : AOTP_ITERATOR_THREADS;
  int32_t lanes = 1;
  while (lanes < most && lanes < terms->count / 4)
    lanes *= 2;
  return lanes;
}

void aotp_complex_reduce(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                         int64_t reduction) {
  aotp_view reduced = *input;
  for (int d = 0; d < input->rank; d++)
    reduced.shape[d] = out->shape[d] == 1 ? input->shape[d] : 1;
  aotp_iterator results = aotp_iterator_views(out, input, NULL, -1);
  aotp_iterator terms = aotp_iterator_views(&reduced, NULL, NULL, -1);
  int32_t lanes = lanes_for(&results, &terms);
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_READS(input->data),
                     AOTP_STRUCT(results),
                     AOTP_STRUCT(terms),
                     AOTP_VALUE(int32_t, out->dtype),
                     AOTP_VALUE(int32_t, input->dtype),
                     AOTP_VALUE(int32_t, reduction),
                     AOTP_VALUE(int32_t, lanes)};
  aotp_launch(run, kernel, aotp_iterator_launch(results.count * lanes), args, AOTP_COUNT(args));
}

void aotp_complex_scan(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t dim, int64_t reduction) {
  int d = (int)dim;
  aotp_iterator rows = aotp_iterator_views(out, input, NULL, d);
  aotp_iterator_dim row = {out->shape[d], {aotp_stride_bytes(out, d), aotp_stride_bytes(input, d)}};
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_READS(input->data),
                     AOTP_STRUCT(rows),
                     AOTP_STRUCT(row),
                     AOTP_VALUE(int32_t, out->dtype),
                     AOTP_VALUE(int32_t, input->dtype),
                     AOTP_VALUE(int32_t, reduction)};
  aotp_launch(run, kernel, aotp_iterator_launch(rows.count), args, AOTP_COUNT(args));
}

void aotp_complex_flip(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t dims) {
  aotp_view reversed = *input;
  for (int d = 0; d < input->rank; d++) {
    if (dims >> d & 1 && input->shape[d] > 0) {
      reversed.data += (aotp_ptr)((input->shape[d] - 1) * aotp_stride_bytes(input, d));
      reversed.strides[d] = -input->strides[d];
    }
  }
  aotp_elementwise(run, kernel, "copy", out, &reversed, NULL, NULL);
}
