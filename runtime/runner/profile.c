// --profile and --trace: each step's time, against the time that the GPU's limits would allow.
#include "gpu-limits.h"
#include "model-runner.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROFILE_PASSES = 10 };

typedef struct {
  aotp_step_trace *steps; // With their best times. Their text is the library's, and static.
  size_t count, next;
  aotp_gpu_info gpu;
  double bytes_per_us;
} Steps;

// ---- Measuring ----

static void note_step(void *user, const aotp_step_trace *step) {
  Steps *list = user;
  if (list->next == list->count) {
    if ((list->count & (list->count - 1)) == 0) {
      aotp_step_trace *grown = allocate(2 * list->count, sizeof *grown);
      for (size_t i = 0; i < list->count; i++)
        grown[i] = list->steps[i];
      free(list->steps);
      list->steps = grown;
    }
    list->steps[list->count++] = *step;
  }
  aotp_step_trace *best = &list->steps[list->next++];
  best->microseconds = fmin(best->microseconds, step->microseconds);
}

static void note_time(void *user, const char *step, const char *kernel, double microseconds) {
  note_step(user, &(aotp_step_trace){.step = step, .kernel = kernel, .microseconds = microseconds});
}

static bool time_steps(const Rig *rig, Steps *list) {
  const size_t in = rig->run->input_count, out = rig->run->output_count;
  bool ok = true;
  for (int pass = 0; ok && pass < PROFILE_PASSES; pass++) {
    list->next = 0;
    ok = rig_start_afresh(rig) &&
         succeeded(rig->instance, aotp_added.trace
                                      ? aotp_added.trace(rig->method, rig->inputs, in, rig->outputs,
                                                         out, note_step, list)
                                      : MODEL(profile)(rig->method, rig->inputs, in, rig->outputs,
                                                       out, note_time, list));
  }
  return ok;
}

// ---- Limits ----

static double ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

// The least time that some work could take, by each limit; 0 where that is not known.
typedef struct {
  double arithmetic_us, memory_us;
} Floor;

static Floor floor_of(const Steps *list, const aotp_step_trace *step) {
  return (Floor){ratio(step->operations, operations_limit(&list->gpu, step->math)),
                 ratio(step->bytes, list->bytes_per_us)};
}

static double least_us(Floor least) {
  return fmax(least.arithmetic_us, least.memory_us);
}

static const char *limit_text(Floor least, const aotp_step_trace *step) {
  return least.arithmetic_us > least.memory_us ? math_text(step->math) : "memory";
}

// ---- --profile ----

static void print_table(const Steps *list) {
  double total_us = 0;
  for (size_t i = 0; i < list->count; i++)
    total_us += list->steps[i].microseconds;
  printf("%5s %10s %6s %8s %8s  %-13s  %s\n", "step", "us", "share", "TFLOP/s", "GB/s",
         "of the limit", "operators [kernel]");
  for (size_t i = 0; i < list->count; i++) {
    const aotp_step_trace *step = &list->steps[i];
    const double us = step->microseconds;
    const Floor least = floor_of(list, step);
    printf("%5zu %10.2f %5.1f%% ", i + 1, us, 100 * ratio(us, total_us));
    printf(step->operations > 0 ? "%8.2f " : "         ", ratio(step->operations, us) / 1e6);
    printf("%8.0f  ", ratio(step->bytes, us) / 1e3);
    if (least_us(least) > 0)
      printf("%4.0f%% %-7s", 100 * ratio(least_us(least), us), limit_text(least, step));
    else
      printf("%13s", "");
    printf("  %s [%s]\n", step->step, step->kernel);
  }
  printf("%5s %10.2f  Each step ran alone; the best of %d times is shown.\n", "all", total_us,
         PROFILE_PASSES);
}

// However its steps were fused, a run must do their arithmetic, and move its weights, inputs and
// outputs once. A method whose steps move less than that does not use all the weights.
static bool print_roofline(const Rig *rig, const Steps *list) {
  double measured_us, steps_us = 0, once_bytes = (double)rig->run->signature->weights_bytes;
  if (!rig_time_median(rig, &measured_us))
    return false;
  Floor all = {0, 0};
  for (size_t i = 0; i < list->count; i++) {
    const Floor least = floor_of(list, &list->steps[i]);
    all.arithmetic_us += least.arithmetic_us;
    all.memory_us += least.memory_us;
    steps_us += least_us(least);
  }
  for (size_t i = 0; i < rig->run->input_count + rig->run->output_count; i++)
    once_bytes += (double)aotp_layout_bytes(&rig->inputs[i]);
  all.memory_us = fmin(all.memory_us, ratio(once_bytes, list->bytes_per_us));
  printf("Limits of %s on %d multiprocessors: %.0f GB/s, and %.1f TFLOP/s in half precision.\n",
         list->gpu.name, list->gpu.multiprocessors, list->bytes_per_us / 1e3,
         operations_limit(&list->gpu, AOTP_MATH_HALF) / 1e6);
  printf("roofline_us=%.2f arithmetic_us=%.2f memory_us=%.2f steps_us=%.2f measured_us=%.2f "
         "distance=%.2f\n",
         least_us(all), all.arithmetic_us, all.memory_us, steps_us, measured_us,
         ratio(measured_us, least_us(all)));
  return true;
}

// ---- --trace: the Trace Event Format, with a track for each method ----

static void write_event(FILE *file, const Steps *list, const aotp_step_trace *step) {
  const aotp_launch_shape *shape = &step->shape;
  const Floor least = floor_of(list, step);
  fputs("\"name\":", file);
  print_json_string(file, *step->step ? step->step : step->kernel);
  fputs(",\"args\":{\"kernel\":", file);
  print_json_string(file, step->kernel);
  fprintf(file, ",\"grid\":[%lld,%lld,%lld],\"block\":[%u,%u,%u],\"shared_bytes\":%u",
          (long long)shape->grid[0], (long long)shape->grid[1], (long long)shape->grid[2],
          shape->block[0], shape->block[1], shape->block[2], shape->shared_bytes);
  fprintf(file, ",\"operations\":%.0f,\"bytes\":%.0f,\"limit\":\"%s\",\"share_of_limit\":%.3f}",
          step->operations, step->bytes, limit_text(least, step),
          ratio(least_us(least), step->microseconds));
}

// End to end, in whole nanoseconds, as Perfetto takes events that overlap to be nested.
static void write_track(FILE *file, const Steps *list, const Run *run, size_t track) {
  fprintf(file,
          "%s\n{\"ph\":\"M\",\"pid\":1,\"tid\":%zu,\"name\":\"thread_name\",\"args\":{\"name\":",
          track > 1 ? "," : "", track);
  print_json_string(file, run->method ? run->method : run->signature->name);
  fputs("}}", file);
  double start_ns = 0;
  for (size_t i = 0; i < list->count; i++) {
    const double ns = round(list->steps[i].microseconds * 1e3);
    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%zu,\"ts\":%.3f,\"dur\":%.3f,", track,
            start_ns / 1e3, ns / 1e3);
    write_event(file, list, &list->steps[i]);
    fputc('}', file);
    start_ns += ns + 1;
  }
}

static bool report_steps(Model *model, const Options *options, const Run *run, FILE *trace) {
  Steps list = {.gpu =
                    aotp_added.gpu ? *aotp_added.gpu(model) : (aotp_gpu_info){.name = "the GPU"}};
  list.bytes_per_us = options->bandwidth > 0 ? options->bandwidth * 1e3 : bytes_limit(&list.gpu);
  Rig rig;
  bool ok = rig_set_up(&rig, model, options, run) && time_steps(&rig, &list);
  if (ok && trace)
    write_track(trace, &list, run, (size_t)(run - options->runs) + 1);
  if (ok && options->profile) {
    if (run->method)
      printf("--method %s\n", run->method);
    print_table(&list);
    ok = print_roofline(&rig, &list);
  }
  free(list.steps);
  rig_take_down(&rig);
  return ok;
}

bool print_steps(Model *model, const Options *options) {
  const char *path = options->trace_path;
  FILE *trace = path ? fopen(path, "w") : NULL;
  if (path && !trace)
    return complain("%s: %s", path, strerror(errno));
  if (trace)
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", trace);
  bool ok = true;
  for (const Run *run = options->runs; ok && run < options->runs + options->run_count; run++)
    ok = !is_first_of_its_kind(options, run) || report_steps(model, options, run, trace);
  if (!trace)
    return ok;
  const bool written = fputs("\n]}\n", trace) >= 0 && !ferror(trace);
  return ((fclose(trace) == 0 && written) || complain("%s: %s", path, strerror(errno))) && ok;
}
