// Random numbers. Each call is one draw of the instance's generator (see aotp_generator): what an
// element gets depends on the seed, the number of the draw and the element's place alone.
#ifndef AOTP_OPS_RANDOM_H
#define AOTP_OPS_RANDOM_H

#include "runtime/ops/elementwise.h"

#define AOTP_CATEGORICAL_THREADS 1024

// `a` and `b` are the parameters of the distribution, with the shape of `out`, or NULL. A kernel of
// one block counts the draw itself; after any other, `advance` does.
void aotp_random(aotp_run *run, size_t kernel, size_t advance, const char *distribution,
                 const aotp_view *out, const aotp_view *generator, const aotp_view *a,
                 const aotp_view *b);
// Fills each row of the matrix `out` with indices into that row of `weights`, with replacement.
void aotp_categorical(aotp_run *run, size_t kernel, size_t advance, const aotp_view *out,
                      const aotp_view *generator, const aotp_view *weights);

#endif
