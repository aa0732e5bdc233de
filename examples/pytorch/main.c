// Classifies three made-up images with the model that export.py exports.
#include "classifier.h"

#include <math.h>
#include <stdio.h>

enum { BATCH = 3, CHANNELS = 3, SIDE = 32, CLASSES = 10 };

// The model takes and gives float16, which C11 lacks. Values below 2^-14 are taken as zero here.
static uint16_t to_half(float value) {
  int exponent;
  const float fraction = frexpf(fabsf(value), &exponent);
  const long bits =
      value == 0 || exponent < -13 ? 0 : (exponent + 13) * 1024 + lrintf(fraction * 2048);
  return (uint16_t)(bits | (value < 0 ? 0x8000 : 0));
}

static float from_half(uint16_t half) {
  const int exponent = half >> 10 & 31;
  const float size = exponent ? ldexpf(1024 + (half & 1023), exponent - 25) : 0;
  return half & 0x8000 ? -size : size;
}

static aotp_status classify(classifier_instance *instance) {
  static uint16_t images[BATCH][CHANNELS][SIDE * SIDE], scores[BATCH][CLASSES];
  for (int image = 0; image < BATCH; image++) // A red, a green and a blue gradient.
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
      images[image][image % CHANNELS][pixel] = to_half((float)pixel / (SIDE * SIDE));

  const aotp_tensor input = {
      .data = images, .dtype = AOTP_FLOAT16, .rank = 4, .shape = {BATCH, CHANNELS, SIDE, SIDE}};
  const aotp_tensor output = {
      .data = scores, .dtype = AOTP_FLOAT16, .rank = 2, .shape = {BATCH, CLASSES}};
  const aotp_status status = classifier_run_host(instance, &input, 1, &output, 1);

  for (int image = 0; status == AOTP_OK && image < BATCH; image++) {
    int best = 0;
    for (int label = 1; label < CLASSES; label++)
      if (from_half(scores[image][label]) > from_half(scores[image][best]))
        best = label;
    printf("image %d: class %d, score %.3f\n", image, best, from_half(scores[image][best]));
  }
  return status;
}

int main(void) {
  classifier_model *model;
  classifier_instance *instance = NULL;
  aotp_status status = classifier_load(NULL, &model);
  if (status != AOTP_OK)
    fprintf(stderr, "%s\n", classifier_model_error(model));
  else if ((status = classifier_create(model, NULL, &instance)) != AOTP_OK ||
           (status = classify(instance)) != AOTP_OK)
    fprintf(stderr, "%s\n", classifier_error(instance));
  classifier_destroy(instance);
  classifier_unload(model);
  return status == AOTP_OK ? 0 : 1;
}
