#include "runtime/ops/image.h"

aotp_image aotp_image_of(const aotp_view *view) {
  if (!view)
    return (aotp_image){0};
  aotp_image image = {.sizes = {1, 1, 1, 1, 1}, .dtype = view->dtype};
  for (int d = 0; d < view->rank; d++) {
    int at = d <= AOTP_CHANNELS ? d : d + AOTP_IMAGE_DIMS - view->rank;
    image.sizes[at] = view->shape[d];
    image.stride_bytes[at] = aotp_stride_bytes(view, d);
  }
  return image;
}

aotp_launch_shape aotp_image_launch(const aotp_image *image) {
  int64_t count = 1;
  for (int d = 0; d < AOTP_IMAGE_DIMS; d++)
    count *= image->sizes[d];
  return aotp_iterator_launch(count);
}
