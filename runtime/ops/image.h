// A batch of images or volumes, as kernels that read at computed places take it by value.
#ifndef AOTP_OPS_IMAGE_H
#define AOTP_OPS_IMAGE_H

#include "runtime/ops/iterator.h"

enum { AOTP_BATCH, AOTP_CHANNELS, AOTP_DEPTH, AOTP_HEIGHT, AOTP_WIDTH, AOTP_IMAGE_DIMS };

typedef struct {
  int64_t sizes[AOTP_IMAGE_DIMS], stride_bytes[AOTP_IMAGE_DIMS];
  int64_t dtype;
} aotp_image;

// `view` is [batch, channels] and up to three axes; those that it lacks are the outer ones, and get
// a size of 1. NULL gives zeros.
aotp_image aotp_image_of(const aotp_view *view);
// A thread for each element.
aotp_launch_shape aotp_image_launch(const aotp_image *image);

#endif
