// The library NAME, as far as the examples call it. It hands each run to test_examples.py, which
// answers on the socket STAND_IN: a method's number, a count of bytes and those bytes go there, and
// the one element of the output comes back.
#include "runtime/aotp.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#ifndef NAME
#define NAME network
#endif
#define JOIN(name, function) name##_##function
#define NAMED(name, function) JOIN(name, function)
#define API(function) NAMED(NAME, function)

static int64_t methods[] = {0, 1};

static size_t bytes_of(const aotp_tensor *tensor) {
  return (size_t)tensor->shape[0] * (tensor->dtype == AOTP_INT64 ? 8 : 4);
}

aotp_status API(run_host)(const int64_t *method, const aotp_tensor *input, size_t input_count,
                          const aotp_tensor *output, size_t output_count) {
  const char *named = getenv("STAND_IN");
  if (!named || input_count != 1 || output_count != 1)
    abort();
  const int peer = (int)strtol(named, NULL, 10);
  const int64_t head[] = {*method, (int64_t)bytes_of(input)};
  const bool ok = send(peer, head, sizeof head, 0) > 0 &&
                  send(peer, input->data, bytes_of(input), 0) > 0 &&
                  recv(peer, output->data, bytes_of(output), MSG_WAITALL) > 0;
  if (!ok)
    abort();
  return AOTP_OK;
}

aotp_status API(load)(const void *options, void **model) {
  *model = methods;
  return AOTP_OK;
}

aotp_status API(create)(void *model, const void *options, int64_t **instance) {
  *instance = methods;
  return AOTP_OK;
}

int64_t *API(method)(int64_t *instance, const char *name) {
  return strcmp(name, "decode") == 0 ? &methods[1] : NULL;
}

aotp_status API(reset)(int64_t *instance, void *stream) {
  abort();
}
const char *API(error)(const int64_t *instance) {
  return "";
}
const char *API(model_error)(const void *model) {
  return "";
}
void API(destroy)(int64_t *instance) {}
void API(unload)(void *model) {}
