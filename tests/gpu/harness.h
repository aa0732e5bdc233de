// What the programs of this folder share. Each drives a model that was packaged under the name
// "model", and exits with 77 where there is no GPU.
#ifndef TESTS_GPU_HARNESS_H
#define TESTS_GPU_HARNESS_H

#include AOTP_MODEL_HEADER

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SKIPPED 77
#define OK(call) check(call, #call)

static model_model *model;
static model_instance *instance;
static void *stream;

static inline void require(bool holds, const char *what) {
  if (!holds) {
    printf("FAILED: %s\n", what);
    exit(1);
  }
}

static inline void check(aotp_status status, const char *call) {
  if (status != AOTP_OK)
    puts(model_error(instance));
  require(status == AOTP_OK, call);
}

static inline void harness_start(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  const aotp_status status = model_load(NULL, &model);
  if (status != AOTP_OK) {
    puts(model_model_error(model));
    exit(status == AOTP_ERROR_NO_DRIVER || status == AOTP_ERROR_NO_DEVICE ? SKIPPED : 1);
  }
  OK(model_create(model, NULL, &instance));
  stream = model_stream(instance);
}

static inline void harness_stop(void) {
  model_destroy(instance);
  model_unload(model);
}

static inline void *zeroed(size_t count, size_t item_bytes) {
  void *memory = calloc(count + 1, item_bytes);
  require(memory, "host memory");
  return memory;
}

static inline size_t element_bytes(aotp_dtype dtype) {
  static const size_t bytes[] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 8, 16};
  return bytes[dtype];
}

// Of a tensor with no gaps.
static inline size_t dense_bytes(const aotp_tensor *tensor) {
  size_t bytes = element_bytes(tensor->dtype);
  for (int dim = 0; dim < tensor->rank; dim++)
    bytes *= (size_t)tensor->shape[dim];
  return bytes;
}

// Any bytes for uint8, small indices for other integers, and floats of either sign and below 1.
static inline void values_fill(unsigned char *data, aotp_dtype dtype, size_t bytes, size_t seed) {
  const size_t width = element_bytes(dtype);
  const bool is_float = dtype >= AOTP_FLOAT16 && dtype <= AOTP_FLOAT64;
  for (size_t i = 0; i < bytes; i++) {
    const unsigned char noise = (unsigned char)((i + seed) * 2654435761U >> 13);
    if (is_float && i % width == width - 1)
      data[i] = (noise & 0x80) | (dtype == AOTP_FLOAT16 ? 0x38 : 0x3e);
    else
      data[i] = is_float || dtype == AOTP_UINT8 ? noise : i % width == 0 && noise & 1;
  }
}

static inline uint64_t hash_add(uint64_t hash, const unsigned char *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    hash = hash * 1000003 + data[i];
  return hash;
}

typedef struct {
  const char *method;
  aotp_tensor *tensors; // The inputs, then the outputs.
  size_t input_count, count;
} HostRun;

// Each dynamic size lies this many percent of the way from its lower bound to its upper one.
static inline HostRun host_run_make(const char *method, int percent) {
  const aotp_signature *signature = model_method_describe(method);
  const size_t input_count = signature->input_count, count = input_count + signature->output_count;
  aotp_tensor *tensors = zeroed(count, sizeof *tensors);
  for (size_t i = 0; i < input_count; i++) {
    const aotp_tensor_info *info = &signature->inputs[i];
    tensors[i].rank = info->rank;
    for (int dim = 0; dim < info->rank; dim++) {
      require(info->max[dim] < INT64_MAX, "an upper bound for each size");
      tensors[i].shape[dim] =
          info->shape[dim] != AOTP_DYNAMIC
              ? info->shape[dim]
              : info->max[dim] - (info->max[dim] - info->min[dim]) * (100 - percent) / 100;
    }
  }
  aotp_message why;
  require(model_method_shapes(method, tensors, input_count, tensors + input_count,
                              count - input_count, NULL, &why) == AOTP_OK,
          why.text);
  for (aotp_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
    tensor->data = zeroed(dense_bytes(tensor), 1);
    values_fill(tensor->data, tensor->dtype, dense_bytes(tensor), 0);
    tensor->strided = 0;
  }
  return (HostRun){method, tensors, input_count, count};
}

// Gives a hash of the outputs.
static inline uint64_t host_run(model_instance *on, const HostRun *run) {
  const aotp_tensor *outputs = run->tensors + run->input_count;
  if (model_run_host(model_method(on, run->method), run->tensors, run->input_count, outputs,
                     run->count - run->input_count) != AOTP_OK)
    require(false, model_error(on));
  uint64_t hash = 0;
  for (const aotp_tensor *output = outputs; output < run->tensors + run->count; output++)
    hash = hash_add(hash, output->data, dense_bytes(output));
  return hash;
}

static inline void host_run_free(const HostRun *run) {
  for (size_t i = 0; i < run->count; i++)
    free(run->tensors[i].data);
  free(run->tensors);
}

static inline double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return values[count / 2];
}

#endif
