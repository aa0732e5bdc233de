// Pools regions of images into bins, as torchvision's four RoI operators do.
#ifndef AOTP_OPS_REGIONS_H
#define AOTP_OPS_REGIONS_H

#include "runtime/ops/image.h"

typedef struct {
  aotp_image out, input, regions;
  double scale;
  int64_t interpolates, by_position, samples, aligned;
} aotp_regions_plan;

// A row of `regions` is an image's index and two corners, which `scale` turns into pixels.
// - If it `interpolates`, a bin is the mean of `samples` points along each axis, or of one for each
//   pixel where that is not positive; `aligned` puts the pixels' centres at halves.
// - Otherwise a bin is the maximum of whole pixels, or their mean if `by_position`.
// - With `by_position`, each bin reads a channel of its own.
// `sources`, a row-major int32 view or NULL, gets that channel or else the maximum's pixel.
void aotp_pool_regions(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *sources,
                       const aotp_view *input, const aotp_view *regions, double scale,
                       int64_t interpolates, int64_t by_position, int64_t samples, int64_t aligned);

#endif
