// Times runs on device buffers: --bench and --threads.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // For CLOCK_BOOTTIME.
#endif
#include "model-runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WARM_UP_RUNS = 3, WARM_UP_MS = 50, MIN_RUNS = 5, MAX_RUNS = 1001, BUDGET_MS = 500 };
enum { START_TIME_FIELD = 22 };

static double clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

double now_ms(void) {
  return clock_ms(CLOCK_BOOTTIME);
}

// In clock ticks since boot; 0 where the system does not say.
static unsigned long long start_ticks(void) {
  char text[1024] = "";
  FILE *stat = fopen("/proc/self/stat", "r");
  const char *at = stat && fread(text, 1, sizeof text - 1, stat) ? strrchr(text, ')') : NULL;
  if (stat)
    fclose(stat);
  for (int field = 2; at && field < START_TIME_FIELD; field++)
    at = strchr(at + 1, ' ');
  return at ? strtoull(at, NULL, 10) : 0;
}

// Linux records the start only to a tick of 10 ms. The CPU time used so far places it finely,
// unless the process had to wait, as for a disk; the end of that tick then bounds it.
double process_start_ms(void) {
  const double by_cpu = now_ms() - clock_ms(CLOCK_PROCESS_CPUTIME_ID);
  const unsigned long long ticks = start_ticks();
  const double by_ticks = (double)(ticks + 1) * 1e3 / (double)sysconf(_SC_CLK_TCK);
  return ticks && by_ticks < by_cpu ? by_ticks : by_cpu;
}

// ---- An instance with its buffers ----

static bool upload_input(const Rig *rig, size_t index) {
  const aotp_tensor *host = &rig->run->inputs[index];
  return succeeded(rig->instance, MODEL(upload)(rig->instance, rig->inputs[index].data, host->data,
                                                aotp_layout_bytes(host), rig->stream));
}

bool rig_set_up(Rig *rig, Model *model, const Options *options, const Run *run) {
  const size_t count = run->input_count + run->output_count;
  *rig = (Rig){.run = run, .inputs = allocate(count, sizeof(aotp_tensor))};
  rig->outputs = rig->inputs + run->input_count;
  const aotp_status status = MODEL(create)(model, &options->instance, &rig->instance);
  bool ok = succeeded(rig->instance, status) && apply_tuning(rig->instance, options->tuning);
  rig->stream = MODEL(stream)(rig->instance);
  rig->method = ok ? method_handle(rig->instance, run) : NULL;
  for (size_t i = 0; ok && i < count; i++) {
    aotp_tensor *tensor = &rig->inputs[i];
    *tensor = i < run->input_count ? run->inputs[i] : run->outputs[i - run->input_count];
    tensor->strided = 1;
    tensor->data = NULL;
    ok = succeeded(rig->instance,
                   MODEL(alloc)(rig->instance, aotp_layout_bytes(tensor), &tensor->data)) &&
         (i >= run->input_count || upload_input(rig, i));
  }
  return ok;
}

void rig_take_down(const Rig *rig) {
  for (size_t i = 0; i < rig->run->input_count + rig->run->output_count; i++)
    MODEL(free)(rig->instance, rig->inputs[i].data);
  MODEL(destroy)(rig->instance);
  free(rig->inputs);
}

bool rig_start_afresh(const Rig *rig) {
  const aotp_signature *signature = rig->run->signature;
  for (size_t i = 0; i < signature->input_count; i++)
    if (signature->inputs[i].written && !upload_input(rig, i))
      return false;
  if (rig->run->state)
    return restore_run_state(rig->instance, rig->run);
  return !signature->state_bytes ||
         (succeeded(rig->instance, MODEL(reset)(rig->instance, rig->stream)) &&
          succeeded(rig->instance, MODEL(wait)(rig->instance, rig->stream)));
}

bool rig_time_once(const Rig *rig, double *milliseconds) {
  if (!rig_start_afresh(rig))
    return false;
  const double start = now_ms();
  aotp_status status = MODEL(run)(rig->method, rig->inputs, rig->run->input_count, rig->outputs,
                                  rig->run->output_count, rig->stream);
  if (status == AOTP_OK)
    status = MODEL(wait)(rig->instance, rig->stream);
  *milliseconds = now_ms() - start;
  return succeeded(rig->instance, status);
}

static bool warm_up(const Rig *rig, double for_ms) {
  const double until = now_ms() + for_ms;
  double ignored;
  bool ok = true;
  for (long i = 0; ok && (i < WARM_UP_RUNS || now_ms() < until); i++)
    ok = rig_time_once(rig, &ignored);
  return ok;
}

// ---- --bench ----

static int ascending(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

double median_of(double *samples, size_t count) {
  qsort(samples, count, sizeof samples[0], ascending);
  return samples[count / 2];
}

bool rig_time_median(const Rig *rig, double *microseconds) {
  double samples[MAX_RUNS];
  size_t count = 0;
  if (!warm_up(rig, WARM_UP_MS))
    return false;
  const double until = now_ms() + BUDGET_MS;
  while (count < MIN_RUNS || (count < MAX_RUNS && now_ms() < until))
    if (!rig_time_once(rig, &samples[count++]))
      return false;
  *microseconds = median_of(samples, count) * 1e3;
  return true;
}

static void *keep_running(void *argument) {
  Rig *rig = argument;
  long done = 0;
  for (double ignored; done >= 0 && now_ms() < rig->until_ms;)
    done = rig_time_once(rig, &ignored) ? done + 1 : -1;
  rig->runs_done = done;
  return NULL;
}

static bool print_throughput(Rig *rigs, size_t count) {
  const double start = now_ms();
  size_t started = 0;
  int error = 0;
  while (!error && started < count) {
    rigs[started].until_ms = start + BUDGET_MS;
    error = pthread_create(&rigs[started].thread, NULL, keep_running, &rigs[started]);
    started += !error;
  }
  bool ok = !error || complain("cannot start a thread: %s", strerror(error));
  double runs = 0;
  for (size_t i = 0; i < started; i++) {
    pthread_join(rigs[i].thread, NULL);
    ok = ok && rigs[i].runs_done >= 0;
    runs += (double)rigs[i].runs_done;
  }
  if (ok)
    printf("runs_per_second=%.0f\n", runs * 1e3 / (now_ms() - start));
  return ok;
}

static bool print_median(const Rig *rig, const Options *options) {
  double microseconds;
  if (!rig_time_median(rig, &microseconds))
    return false;
  if (rig->run == options->runs)
    printf("run_us=%.2f\n", microseconds);
  if (rig->run->method)
    printf("run_us[%s]=%.2f\n", rig->run->method, microseconds);
  return true;
}

bool print_timings(Model *model, const Options *options, const Run *run) {
  const size_t threads = run == options->runs ? (size_t)options->threads : 0;
  Rig *rigs = allocate(threads + 1, sizeof *rigs);
  size_t count = 1;
  bool ok = rig_set_up(rigs, model, options, run) && print_median(rigs, options);
  for (; ok && count < threads; count++)
    ok = rig_set_up(&rigs[count], model, options, run) && warm_up(&rigs[count], 0);
  ok = ok && (!threads || print_throughput(rigs, threads));
  while (count)
    rig_take_down(&rigs[--count]);
  free(rigs);
  return ok;
}
