// Prints what is said in a sound file, with the Whisper that export.py exports.
#include "tables.inc"
#include "whisper.h"

#include <samplerate.h>
#include <sndfile.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// Reads the file's next WINDOW samples at RATE, in one channel and filled up with silence.
// Returns how many frames it took, or -1.
static long read_window(SNDFILE *file, const SF_INFO *info, float *samples) {
  const long wanted = (long)WINDOW * info->samplerate / RATE, channels = info->channels;
  float *frames = calloc((size_t)(wanted * channels), sizeof *frames);
  if (!frames)
    return -1;
  const long count = sf_readf_float(file, frames, wanted);
  for (long i = 0; i < wanted; i++) {
    float sum = 0;
    for (long channel = 0; channel < channels; channel++)
      sum += frames[i * channels + channel];
    frames[i] = sum / (float)channels;
  }
  SRC_DATA change = {.data_in = frames,
                     .data_out = samples,
                     .input_frames = wanted,
                     .output_frames = WINDOW,
                     .src_ratio = (double)RATE / info->samplerate};
  int error = sf_error(file);
  if (info->samplerate != RATE)
    error |= src_simple(&change, SRC_SINC_MEDIUM_QUALITY, 1);
  else
    for (long i = 0; i < WINDOW; i++)
      samples[i] = frames[i];
  free(frames);
  return error ? -1 : count;
}

static bool run(whisper_instance *method, aotp_tensor input, int64_t *next) {
  const aotp_tensor output = {.data = next, .dtype = AOTP_INT64, .rank = 1, .shape = {1}};
  if (whisper_run_host(method, &input, 1, &output, 1) == AOTP_OK)
    return true;
  fprintf(stderr, "%s\n", whisper_error(method));
  return false;
}

static bool transcribe(whisper_instance *listen, whisper_instance *decode, float *samples) {
  int64_t token, next;
  const aotp_tensor sound = {.data = samples, .dtype = AOTP_FLOAT32, .rank = 1, .shape = {WINDOW}};
  const aotp_tensor last = {.data = &token, .dtype = AOTP_INT64, .rank = 1, .shape = {1}};
  bool ok = run(listen, sound, &next);
  for (int said = 0; ok && next != END && said < LONGEST_TEXT; said++) {
    token = next;
    fputs(token >= 0 && token < END ? pieces[token] : "", stdout);
    fflush(stdout);
    ok = run(decode, last, &next);
  }
  putchar('\n');
  return ok;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: %s SOUND.wav\n", argv[0]);
    return 2;
  }
  SF_INFO info = {0};
  SNDFILE *file = sf_open(argv[1], SFM_READ, &info);
  if (!file) {
    fprintf(stderr, "%s: %s\n", argv[1], sf_strerror(NULL));
    return 1;
  }
  whisper_model *model = NULL;
  whisper_instance *listen = NULL, *decode = NULL;
  aotp_status status = whisper_load(NULL, &model);
  if (status == AOTP_OK)
    status = whisper_create(model, NULL, &listen);
  if (status == AOTP_OK)
    decode = whisper_method(listen, "decode");
  else
    fprintf(stderr, "%s\n", listen ? whisper_error(listen) : whisper_model_error(model));

  static float samples[WINDOW];
  bool ok = status == AOTP_OK;
  long count = 0;
  while (ok && (count = read_window(file, &info, samples)) > 0)
    ok = transcribe(listen, decode, samples);
  if (count < 0)
    fprintf(stderr, "%s: its sound could not be read and brought to %d Hz\n", argv[1], RATE);
  whisper_destroy(listen);
  whisper_unload(model);
  sf_close(file);
  return !ok || count < 0;
}
