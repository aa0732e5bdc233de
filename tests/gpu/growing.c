// Times a model whose shapes grow, beside the same model at fixed shapes:
//   growing FIRST LAST
// Every dynamic size takes each value from FIRST to LAST in turn, with a wait after each run. An
// output that is one larger than an input, as a decoder's cache is, becomes that input. A step is
// timed whole: finding the shapes, the call and the wait. Some steps are then run again with plain
// launches, and must give the same bits; the fixed time is that of warm runs at their shapes.
#include "tests/gpu/harness.h"

enum { SAMPLES = 16, WARM_RUNS = 15 };

static const aotp_signature *signature;
static size_t input_count, count;
static aotp_tensor *tensors; // The inputs, then the outputs.
static size_t *feeds;        // For each input, the place of the output that becomes it, or 0.
static void **buffers;
static size_t room_bytes; // Of the largest tensor.

static void shapes_set(int64_t size) {
  for (size_t i = 0; i < input_count; i++) {
    const aotp_tensor_info *info = &signature->inputs[i];
    tensors[i].rank = info->rank;
    for (int dim = 0; dim < info->rank; dim++)
      tensors[i].shape[dim] = info->shape[dim] == AOTP_DYNAMIC ? size : info->shape[dim];
  }
  aotp_message why;
  const aotp_status status =
      model_shapes(tensors, input_count, tensors + input_count, count - input_count, NULL, &why);
  require(status == AOTP_OK, why.text);
  for (size_t i = 0; i < count; i++)
    tensors[i].data = buffers[i];
}

static bool is_one_larger(size_t input, const aotp_tensor *output) {
  const aotp_tensor *tensor = &tensors[input];
  bool grows = false, fits = tensor->dtype == output->dtype && tensor->rank == output->rank;
  for (int dim = 0; fits && dim < tensor->rank; dim++) {
    const bool dynamic = signature->inputs[input].shape[dim] == AOTP_DYNAMIC;
    fits = output->shape[dim] == tensor->shape[dim] + dynamic;
    grows |= dynamic;
  }
  return fits && grows;
}

static void feeds_find(void) {
  for (size_t input = 0, next = input_count; input < input_count; input++)
    for (size_t output = next; !feeds[input] && output < count; output++)
      if (is_one_larger(input, &tensors[output]))
        next = (feeds[input] = output) + 1;
}

static void tensors_make(int64_t last) {
  signature = model_describe();
  input_count = signature->input_count;
  count = input_count + signature->output_count;
  tensors = zeroed(count, sizeof *tensors);
  feeds = zeroed(count, sizeof *feeds);
  buffers = zeroed(count, sizeof *buffers);
  shapes_set(last);
  feeds_find();
  for (size_t i = 0; i < count; i++) {
    const size_t bytes = dense_bytes(&tensors[feeds[i] ? feeds[i] : i]);
    unsigned char *values = zeroed(bytes, 1);
    values_fill(values, tensors[i].dtype, bytes, i);
    OK(model_alloc(instance, bytes, &buffers[i]));
    OK(model_upload(instance, buffers[i], values, bytes, stream));
    room_bytes = bytes > room_bytes ? bytes : room_bytes;
    free(values);
  }
}

static void outputs_feed(void) {
  for (size_t i = 0; i < input_count; i++)
    if (feeds[i]) {
      buffers[i] = tensors[feeds[i]].data;
      buffers[feeds[i]] = tensors[i].data;
    }
}

static void run(model_instance *on) {
  if (model_run(on, tensors, input_count, tensors + input_count, count - input_count, stream))
    require(false, model_error(on));
}

// Gives the microseconds of a step, and adds those that pass before its wait to `host_us`.
static double step(model_instance *on, int64_t size, double *host_us) {
  const double start = now_us();
  shapes_set(size);
  run(on);
  *host_us += now_us() - start;
  OK(model_wait(instance, stream));
  return now_us() - start;
}

// Clears the outputs too, so that a run which leaves one out is noticed.
static uint64_t outputs_take(void) {
  unsigned char *values = zeroed(room_bytes, 1);
  uint64_t hash = 0;
  for (size_t i = input_count; i < count; i++) {
    const size_t bytes = dense_bytes(&tensors[i]);
    OK(model_download(instance, values, buffers[i], bytes, stream));
    hash = hash_add(hash, values, bytes);
    OK(model_upload(instance, buffers[i], memset(values, 0, bytes), bytes, stream));
  }
  free(values);
  return hash;
}

static double warm_us(model_instance *fixed, int64_t size) {
  double times[WARM_RUNS], host_us = 0;
  for (int i = 0; i < WARM_RUNS; i++)
    times[i] = step(fixed, size, &host_us);
  return median(times, WARM_RUNS);
}

int main(int argc, char **argv) {
  const int64_t first = argc == 3 ? strtol(argv[1], NULL, 10) : 0,
                last = argc == 3 ? strtol(argv[2], NULL, 10) : 0, steps = last - first + 1;
  require(steps >= SAMPLES, "usage: FIRST LAST, with 16 sizes at least");
  harness_start();
  tensors_make(last);
  model_instance *plain, *fixed;
  OK(model_create(model,
                  &(aotp_instance_options){sizeof(aotp_instance_options), .flags = AOTP_NO_GRAPH},
                  &plain));
  OK(model_create(model, NULL, &fixed));
  double *times = zeroed((size_t)steps, sizeof *times);
  double growing_us = 0, host_us = 0, fixed_us = 0;
  for (int64_t i = 0, sample = 0; i < steps; i++) {
    const bool sampled = i == steps * (2 * sample + 1) / (2 * (int64_t)SAMPLES);
    if (sampled) {
      shapes_set(first + i);
      outputs_take();
    }
    growing_us += times[i] = step(instance, first + i, &host_us);
    if (sampled) {
      const uint64_t hash = outputs_take();
      run(plain);
      require(outputs_take() == hash, "the same bits as plain launches give");
      fixed_us += warm_us(fixed, first + i) / SAMPLES;
      sample++;
    }
    outputs_feed();
  }
  growing_us /= (double)steps;
  printf("growing_us=%.1f median_us=%.1f host_us=%.1f fixed_us=%.1f ratio=%.3f\n", growing_us,
         median(times, (size_t)steps), host_us / (double)steps, fixed_us, growing_us / fixed_us);
  free(times);
  for (size_t i = 0; i < count; i++)
    OK(model_free(instance, buffers[i]));
  model_destroy(fixed);
  model_destroy(plain);
  harness_stop();
  return 0;
}
