// The two small linear layers between an image's mean and a gate on its channels. A `weight` is
// [outputs, depth] and a `bias` [outputs] or NULL.
#ifndef AOTP_SQUEEZE_EXCITE_H
#define AOTP_SQUEEZE_EXCITE_H

#include "runtime/ops/epilogue.h"

// `out`, [images, outputs], is the layer of the float32 `sums`, [images, parts, depth], added over
// the parts and divided by `count`. Their lines are dense and whole chunks. An epilogue takes
// single elements, with images as rows.
void aotp_squeeze(aotp_run *run, const aotp_view *out, const aotp_view *sums,
                  const aotp_view *weight, const aotp_view *bias, int64_t count,
                  const aotp_epilogue *epilogue, size_t kernel);

// Gives the layer of `input`, [images, depth], to the epilogue, for `rows` rows of each image.
void aotp_excite(aotp_run *run, const aotp_view *input, const aotp_view *weight,
                 const aotp_view *bias, int64_t rows, const aotp_epilogue *epilogue, size_t kernel);

#endif
