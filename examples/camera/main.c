// Feeds a camera's frames to a model in three ways, and prints the time that a frame takes in each:
//   camera [FRAMES]
// The model has one input of a fixed shape, [..., H, W] or [..., H, W, channels], and any outputs.
#define _GNU_SOURCE
#include <network.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PITCH_ALIGNMENT = 256, PAGE_BYTES = 4096, MAX_OUTPUTS = 16 };

typedef enum { IN_TURN, OVERLAPPED, MAPPED } Way;

typedef struct {
  unsigned char *host; // With V4L2, a buffer that the driver fills.
  void *mapped;        // The same memory, as the GPU addresses it.
  void *copy;          // On the GPU.
} Buffer;

static network_instance *instance;
static Buffer buffers[2];
static aotp_tensor frame, outputs[MAX_OUTPUTS];
static size_t frame_bytes, output_count;

static void check(aotp_status status) {
  if (status != AOTP_OK) {
    fprintf(stderr, "camera: %s\n", network_error(instance));
    exit(1);
  }
}

static int64_t element_bytes(aotp_dtype dtype) {
  static const int64_t bytes[] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 8, 16};
  return bytes[dtype];
}

static size_t dense_bytes(const aotp_tensor *tensor) {
  int64_t bytes = element_bytes(tensor->dtype);
  for (int dim = 0; dim < tensor->rank; dim++)
    bytes *= tensor->shape[dim];
  return (size_t)bytes;
}

// ---- The camera ----

// It pads each row, which the strides tell the run.
static void pad_rows(void) {
  const int64_t element = element_bytes(frame.dtype), unit = PITCH_ALIGNMENT / element;
  const int last = frame.rank - 1, width = last > 0 && frame.shape[last] <= 4 ? last - 1 : last;
  int64_t stride = 1;
  for (int dim = last; dim >= 0; dim--) {
    frame.strides[dim] = stride;
    stride *= frame.shape[dim];
    if (dim == width)
      stride = (stride + unit - 1) / unit * unit;
  }
  frame.strided = 1;
  frame_bytes = (size_t)(stride * element);
}

// Stands for VIDIOC_QBUF and VIDIOC_DQBUF: it draws a mark that differs from frame to frame.
static void capture(const Buffer *buffer, long number) {
  memset(buffer->host, 0x30 + (int)(number % 13), PITCH_ALIGNMENT);
}

static void open_buffer(Buffer *buffer) {
  const size_t bytes = (frame_bytes + PAGE_BYTES) / PAGE_BYTES * PAGE_BYTES;
  buffer->host = aligned_alloc(PAGE_BYTES, bytes);
  if (!buffer->host)
    abort();
  memset(buffer->host, 0x3c, bytes);
  check(network_map(instance, buffer->host, bytes, &buffer->mapped)); // Uploads get faster too.
  check(network_alloc(instance, frame_bytes, &buffer->copy));
}

// ---- The loop ----

// The default stream does not wait for the instance's own, so this goes on beside a run.
static void fetch(Way way, long number) {
  const Buffer *buffer = &buffers[number % 2];
  capture(buffer, number);
  if (way != MAPPED)
    check(network_upload(instance, buffer->copy, buffer->host, frame_bytes, NULL));
}

// Waits for the run. It stands for a program's use of the outputs, and hashes the start of each.
static uint32_t use_outputs(uint32_t hash) {
  for (size_t i = 0; i < output_count; i++) {
    unsigned char start[1024];
    const size_t all = dense_bytes(&outputs[i]), bytes = all < sizeof start ? all : sizeof start;
    check(network_download(instance, start, outputs[i].data, bytes, network_stream(instance)));
    for (size_t at = 0; at < bytes; at++)
      hash = hash * 31 + start[at];
  }
  return hash;
}

static uint32_t feed(Way way, long frames) {
  uint32_t hash = 0;
  check(network_reset(instance, network_stream(instance)));
  fetch(way, 0);
  for (long number = 0; number < frames; number++) {
    frame.data = way == MAPPED ? buffers[number % 2].mapped : buffers[number % 2].copy;
    check(network_run(instance, &frame, 1, outputs, output_count, network_stream(instance)));
    if (way != IN_TURN)
      fetch(way, number + 1); // Into the other buffer, whose run has ended.
    hash = use_outputs(hash);
    if (way == IN_TURN)
      fetch(way, number + 1);
  }
  return hash;
}

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void compare_ways(long frames) {
  static const char *const names[] = {"in turn", "overlapped", "mapped"};
  for (Way way = IN_TURN; way <= MAPPED; way++) {
    feed(way, 4); // The first runs build a graph.
    const double start = now_us();
    const uint32_t hash = feed(way, frames);
    printf("%-10s %9.1f us a frame, hash %08x\n", names[way], (now_us() - start) / (double)frames,
           hash);
  }
}

// ---- Setting up ----

static void plan_tensors(void) {
  const aotp_signature *signature = network_describe();
  aotp_message why = {"the model must have one input, and at most 16 outputs"};
  output_count = signature->output_count;
  if (signature->input_count == 1 && output_count <= MAX_OUTPUTS) {
    frame.rank = signature->inputs[0].rank;
    memcpy(frame.shape, signature->inputs[0].shape, sizeof frame.shape);
    if (network_shapes(&frame, 1, outputs, output_count, NULL, &why) == AOTP_OK)
      return;
  }
  fprintf(stderr, "camera: %s\n", why.text);
  exit(1);
}

int main(int argc, char **argv) {
  const long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
  if (frames < 1) {
    fprintf(stderr, "Usage: camera [FRAMES]\n");
    return 2;
  }
  plan_tensors();
  pad_rows();
  network_model *model;
  if (network_load(NULL, &model) != AOTP_OK) {
    fprintf(stderr, "camera: %s\n", network_model_error(model));
    return 1;
  }
  check(network_create(model, NULL, &instance));
  for (size_t i = 0; i < 2; i++)
    open_buffer(&buffers[i]);
  for (size_t i = 0; i < output_count; i++)
    check(network_alloc(instance, dense_bytes(&outputs[i]), &outputs[i].data));

  compare_ways(frames);

  for (size_t i = 0; i < output_count; i++)
    check(network_free(instance, outputs[i].data));
  for (size_t i = 0; i < 2; i++) {
    check(network_free(instance, buffers[i].copy));
    check(network_unmap(instance, buffers[i].host));
    free(buffers[i].host);
  }
  network_destroy(instance);
  network_unload(model);
  return 0;
}
