#include "runtime/ops/random.h"

static void draw_count(aotp_run *run, size_t advance, const aotp_view *generator, int64_t blocks) {
  aotp_arg arg = AOTP_UPDATES(generator->data);
  if (blocks > 1)
    aotp_launch(run, advance, (aotp_launch_shape){{1, 1, 1}, {1, 1, 1}, 0}, &arg, 1);
}

void aotp_random(aotp_run *run, size_t kernel, size_t advance, const char *distribution,
                 const aotp_view *out, const aotp_view *generator, const aotp_view *a,
                 const aotp_view *b) {
  (void)distribution;
  aotp_elementwise_plan plan = aotp_elementwise_planned(out, a, b, NULL);
  aotp_launch_shape shape = aotp_iterator_launch(plan.first.count);
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_UPDATES(generator->data),
                     AOTP_READS(a ? a->data : 0), AOTP_READS(b ? b->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
  draw_count(run, advance, generator, shape.grid[0]);
}

void aotp_categorical(aotp_run *run, size_t kernel, size_t advance, const aotp_view *out,
                      const aotp_view *generator, const aotp_view *weights) {
  uint32_t threads = 32;
  while (threads < AOTP_CATEGORICAL_THREADS &&
         (threads < weights->shape[1] / 8 || threads < out->shape[1]))
    threads *= 2;
  aotp_iterator_dim rows = {out->shape[0],
                            {aotp_stride_bytes(out, 0), aotp_stride_bytes(weights, 0)}};
  aotp_iterator_dim row = {weights->shape[1],
                           {aotp_stride_bytes(out, 1), aotp_stride_bytes(weights, 1)}};
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_UPDATES(generator->data),
                     AOTP_READS(weights->data),
                     AOTP_STRUCT(rows),
                     AOTP_STRUCT(row),
                     AOTP_VALUE(int64_t, out->shape[1]),
                     AOTP_VALUE(int32_t, weights->dtype)};
  aotp_launch(run, kernel, (aotp_launch_shape){{rows.size, 1, 1}, {threads, 1, 1}, 0}, args,
              AOTP_COUNT(args));
  draw_count(run, advance, generator, rows.size);
}
