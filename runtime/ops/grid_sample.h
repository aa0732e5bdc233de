// Reads images or volumes at the places that a grid gives, from -1 to 1 along each axis.
#ifndef AOTP_OPS_GRID_SAMPLE_H
#define AOTP_OPS_GRID_SAMPLE_H

#include "runtime/ops/image.h"

// As ATen numbers them.
enum { AOTP_GRID_LINEAR, AOTP_GRID_NEAREST, AOTP_GRID_CUBIC };
enum { AOTP_GRID_ZEROS, AOTP_GRID_BORDER, AOTP_GRID_REFLECTION };

typedef struct {
  aotp_image out, input, grid;
  int64_t mode, padding, align_corners;
} aotp_grid_plan;

// `grid` has the shape of `out`, but its channels are the coordinates, the innermost axis first.
void aotp_grid_sample(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                      const aotp_view *grid, int64_t mode, int64_t padding, int64_t align_corners);

#endif
