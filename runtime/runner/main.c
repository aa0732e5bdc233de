// NAME-run: runs a model on inputs from files, and checks, saves or times the outputs.
#include "model-runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 }; // As Automake, Meson and ptest read it.

static bool run_once(Instance *instance, const Run *run, const aotp_tensor *outputs,
                     aotp_tensor *results) {
  instance = method_handle(instance, run);
  const aotp_status status =
      MODEL(run_host)(instance, run->inputs, run->input_count, outputs, run->output_count);
  return status == AOTP_OK ? settle_outputs(instance, outputs, run->output_count, results)
                           : complain("%s: %s", run->input_path, MODEL(error)(instance));
}

static bool same_bits(const aotp_tensor *a, const aotp_tensor *b) {
  return memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0 &&
         memcmp(a->data, b->data, aotp_layout_bytes(a)) == 0;
}

static bool gives_same_bits(Instance *instance, Run *run, long pass) {
  aotp_tensor *again = allocate(run->output_count, sizeof *again);
  restore_inputs(run);
  for (size_t i = 0; i < run->output_count; i++) {
    again[i] = run->outputs[i];
    again[i].data = allocate(aotp_layout_bytes(&again[i]), 1);
  }
  bool ok = run_once(instance, run, again, again);
  for (size_t i = 0; i < run->output_count; i++) {
    if (ok && !same_bits(&again[i], &run->results[i]))
      ok = complain("%s: %s has other bits in pass %ld than in the first", run->input_path,
                    run->signature->outputs[i].name, pass);
    free(again[i].data);
  }
  free(again);
  return ok;
}

static bool seed_set(Instance *instance, uint64_t seed) {
  return !aotp_added.seed || // Only a C package can lack it, and none of them draws random numbers.
         succeeded(instance, aotp_added.seed(instance, seed, MODEL(stream)(instance)));
}

static bool updates_weights(const Options *options) {
  for (size_t i = 0; i < options->run_count; i++)
    if (options->runs[i].update_path)
      return true;
  return false;
}

static bool repeat_all(Model *model, Instance *instance, const Options *options, uint64_t seed) {
  bool ok = true;
  for (long pass = 2; ok && pass <= options->repeat; pass++) {
    ok =
        (!updates_weights(options) || take_weights_file(model, options->model.base.weights_path)) &&
        succeeded(instance, MODEL(reset)(instance, MODEL(stream)(instance))) &&
        seed_set(instance, seed);
    for (size_t i = 0; ok && i < options->run_count; i++)
      ok = get_ready_for(model, instance, &options->runs[i]) &&
           gives_same_bits(instance, &options->runs[i], pass);
  }
  if (ok && options->repeat > 1)
    printf("%ld passes gave the same bits\n", options->repeat);
  return ok;
}

// A wrong output does not stop later runs, whose lines may tell more.
static bool answer_all(Model *model, const Options *options, double *first_output_ms) {
  Instance *instance;
  const aotp_status status = MODEL(create)(model, &options->instance, &instance);
  // Passes can give the same bits only from a seed that is known here.
  const uint64_t seed = options->has_seed ? options->seed : (uint64_t)(now_ms() * 1e6);
  const bool is_seeded = options->has_seed || options->repeat > 1;
  bool ran = succeeded(instance, status) && apply_tuning(instance, options->tuning) &&
             (!is_seeded || seed_set(instance, seed));
  bool right = true;
  for (size_t i = 0; ran && i < options->run_count; i++) {
    Run *run = &options->runs[i];
    ran =
        get_ready_for(model, instance, run) && run_once(instance, run, run->outputs, run->results);
    if (i == 0)
      *first_output_ms = now_ms();
    right = ran && report_outputs(run, i, options->named) && right;
    ran = ran && (!run->save_path || write_state_file(instance, run->save_path));
    restore_inputs(run);
  }
  const bool ok = ran && right && repeat_all(model, instance, options, seed) &&
                  (!options->memory || print_allocations(model));
  MODEL(destroy)(instance);
  return ok;
}

// Times are printed, and a tuning is written, only for a model whose answers have passed.
static int load_and_answer(Options *options, double start_ms) {
  Model *model;
  double first_output_ms = 0;
  const aotp_status status = MODEL(load)(&options->model.base, &model);
  bool ok = (status == AOTP_OK || complain("%s", MODEL(model_error)(model))) &&
            (!options->tune_path || search_variants(model, options)) &&
            answer_all(model, options, &first_output_ms) &&
            (!options->tune_path || write_tuning(options->tuning, options->tune_path));
  if (ok && options->model.multiprocessors && aotp_added.gpu)
    printf("multiprocessors=%d\n", aotp_added.gpu(model)->multiprocessors);
  if (ok && options->bench && !options->tune_path)
    printf("first_output_ms=%.2f\n", first_output_ms - start_ms);
  for (size_t i = 0; ok && options->bench && i < options->run_count; i++)
    ok = !is_first_of_its_kind(options, &options->runs[i]) ||
         print_timings(model, options, &options->runs[i]);
  ok = ok && (!(options->profile || options->trace_path) || print_steps(model, options));
  MODEL(unload)(model);
  forget_tuning(options->tuning);
  const bool no_gpu = status == AOTP_ERROR_NO_DRIVER || status == AOTP_ERROR_NO_DEVICE;
  return ok ? EXIT_SUCCESS : no_gpu && options->skip_without_gpu ? EXIT_SKIPPED : EXIT_FAILURE;
}

int main(int argc, char **argv) {
  const double start_ms = process_start_ms();
  Options options = read_options(argc, argv);
  bool ok = true;
  for (size_t i = 0; ok && i < options.run_count; i++)
    ok = open_inputs(&options.runs[i]);
  const int status = ok ? load_and_answer(&options, start_ms) : EXIT_FAILURE;
  for (size_t i = 0; i < options.run_count; i++)
    close_inputs(&options.runs[i]);
  free(options.runs);
  ok = (fflush(stdout) == 0 && !ferror(stdout)) || complain("cannot write to standard output");
  return ok ? status : EXIT_FAILURE;
}
