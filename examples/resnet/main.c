// Names what is in a picture, with the ResNet-18 that export.py exports.
#include "resnet.h"

#include <stb_image.h>
#include <stdio.h>

enum { SIDE = 224, CHANNELS = 3, CLASSES = 1000, SHOWN = 3 };

static const char *const labels[CLASSES] = {
#include "labels.inc"
};

// Scales the picture's middle square to SIDE. Each pixel is the mean of those that it covers.
static void shrink(const stbi_uc *picture, long width, long height, stbi_uc *pixels) {
  const long side = width < height ? width : height;
  const stbi_uc *corner = picture + ((height - side) / 2 * width + (width - side) / 2) * CHANNELS;
  for (long i = 0; i < (long)SIDE * SIDE * CHANNELS; i++) {
    const long row = i / CHANNELS / SIDE, column = i / CHANNELS % SIDE;
    long sum = 0, count = 0;
    for (long y = row * side / SIDE; y * SIDE < (row + 1) * side; y++)
      for (long x = column * side / SIDE; x * SIDE < (column + 1) * side; x++, count++)
        sum += corner[(y * width + x) * CHANNELS + i % CHANNELS];
    pixels[i] = count ? (stbi_uc)(sum / count) : 0;
  }
}

static void print_likeliest(float *probabilities) {
  for (int place = 0; place < SHOWN; place++) {
    int best = 0;
    for (int i = 1; i < CLASSES; i++)
      best = probabilities[i] > probabilities[best] ? i : best;
    printf("%5.1f%%  %s\n", 100 * probabilities[best], labels[best]);
    probabilities[best] = -1;
  }
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: %s PICTURE\n", argv[0]);
    return 2;
  }
  int width, height;
  stbi_uc *picture = stbi_load(argv[1], &width, &height, NULL, CHANNELS);
  if (!picture) {
    fprintf(stderr, "%s: %s\n", argv[1], stbi_failure_reason());
    return 1;
  }
  static stbi_uc pixels[SIDE * SIDE * CHANNELS];
  shrink(picture, width, height, pixels);
  stbi_image_free(picture);

  static float probabilities[CLASSES];
  const aotp_tensor input = {
      .data = pixels, .dtype = AOTP_UINT8, .rank = 3, .shape = {SIDE, SIDE, CHANNELS}};
  const aotp_tensor output = {
      .data = probabilities, .dtype = AOTP_FLOAT32, .rank = 1, .shape = {CLASSES}};
  resnet_model *model = NULL;
  resnet_instance *instance = NULL;
  aotp_status status = resnet_load(NULL, &model);
  if (status == AOTP_OK)
    status = resnet_create(model, NULL, &instance);
  if (status == AOTP_OK)
    status = resnet_run_host(instance, &input, 1, &output, 1);
  if (status == AOTP_OK)
    print_likeliest(probabilities);
  else
    fprintf(stderr, "%s\n", instance ? resnet_error(instance) : resnet_model_error(model));
  resnet_destroy(instance);
  resnet_unload(model);
  return status != AOTP_OK;
}
