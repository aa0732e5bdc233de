// The host side of each run: inputs from their file into the model's layout, and outputs to a file
// or against the expected ones.
#include "model-runner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool complain(const char *format, ...) {
  va_list args;
  va_start(args, format);
  fflush(stdout);
  fprintf(stderr, "%s-run: ", MODEL(describe)()->name);
  vfprintf(stderr, format, args);
  fputc('\n', stderr);
  va_end(args);
  return false;
}

bool succeeded(const Instance *instance, aotp_status status) {
  return status == AOTP_OK || complain("%s", MODEL(error)(instance));
}

void *allocate(size_t count, size_t item_bytes) {
  void *memory = calloc(count + !count, item_bytes);
  if (!memory) {
    complain("out of memory");
    exit(1);
  }
  return memory;
}

static const aotp_tensor *file_input(Run *run, size_t index, aotp_message *why) {
  return find_model_tensor(&run->file, input_side(run->signature), index, why);
}

static bool find_inputs(Run *run, aotp_message *why) {
  for (size_t i = 0; i < run->input_count; i++) {
    const aotp_tensor *given = file_input(run, i, why);
    const aotp_dtype dtype = run->signature->inputs[i].dtype;
    if (!given)
      return false;
    if (given->dtype != dtype)
      return explain(why, "%s has type %s, where it must be %s", run->signature->inputs[i].name,
                     dtype_name(given->dtype), dtype_name(dtype));
    run->inputs[i] = *given;
  }
  return has_no_more(&run->file, input_side(run->signature), why);
}

// The same elements, row-major, in memory that the caller frees.
static aotp_tensor row_major_copy(const aotp_tensor *tensor) {
  aotp_tensor copy = *tensor;
  copy.strided = 0;
  copy.data = allocate(aotp_layout_bytes(&copy), 1);
  aotp_layout_copy(&copy, tensor);
  return copy;
}

// Elements that share a place in the model's layout must be equal in the file.
static bool holds_all(const aotp_tensor *input, const aotp_tensor *in_file) {
  const aotp_tensor back = row_major_copy(input);
  const bool same = memcmp(back.data, in_file->data, aotp_layout_bytes(in_file)) == 0;
  free(back.data);
  return same;
}

static bool lay_inputs_out(Run *run, aotp_message *why) {
  for (size_t i = 0; i < run->input_count; i++) {
    aotp_tensor *input = &run->inputs[i];
    const aotp_tensor *in_file = file_input(run, i, why);
    if (aotp_layout_same(input, in_file) && !run->signature->inputs[i].written)
      continue;
    input->data = run->copies[i] = allocate(aotp_layout_bytes(input), 1);
    aotp_layout_copy(input, in_file);
    if (aotp_layout_may_repeat(input) && !holds_all(input, in_file))
      return explain(why, "%s was exported as a broadcast, so its values must repeat",
                     run->signature->inputs[i].name);
  }
  return true;
}

static bool plan_outputs(Run *run, aotp_message *why) {
  const size_t in = run->input_count, out = run->output_count;
  return (run->method
              ? aotp_added.method_shapes(run->method, run->inputs, in, run->outputs, out, NULL, why)
              : MODEL(shapes)(run->inputs, in, run->outputs, out, NULL, why)) == AOTP_OK;
}

bool is_first_of_its_kind(const Options *options, const Run *run) {
  const Run *first = options->runs;
  while (!first->method != !run->method || (run->method && strcmp(first->method, run->method) != 0))
    first++;
  return first == run;
}

bool open_inputs(Run *run) {
  run->input_count = run->signature->input_count;
  run->output_count = run->signature->output_count;
  run->inputs = allocate(run->input_count, sizeof *run->inputs);
  run->outputs = allocate(run->output_count, sizeof *run->outputs);
  run->results = allocate(run->output_count, sizeof *run->results);
  run->copies = allocate(run->input_count, sizeof *run->copies);
  aotp_message why;
  if (!tensor_file_read(&run->file, run->input_path, &why) || !find_inputs(run, &why) ||
      !plan_outputs(run, &why) || !lay_inputs_out(run, &why))
    return complain("%s: %s", run->input_path, why.text);
  for (size_t i = 0; i < run->output_count; i++) {
    run->outputs[i].strided = 0;
    run->outputs[i].data = allocate(aotp_layout_bytes(&run->outputs[i]), 1);
  }
  return true;
}

bool settle_outputs(Instance *instance, const aotp_tensor *outputs, size_t count,
                    aotp_tensor *results) {
  if (!aotp_added.results) // Only a C package can lack it, and their shapes are fixed.
    memmove(results, outputs, count * sizeof *results);
  else if (!succeeded(instance, aotp_added.results(instance, outputs, count, results)))
    return false;
  for (size_t i = 0; i < count; i++) {
    const aotp_tensor corner = results[i];
    results[i].strided = 0;
    if (aotp_layout_same(&corner, &results[i]))
      continue;
    const aotp_tensor rows = row_major_copy(&corner);
    memcpy(corner.data, rows.data, aotp_layout_bytes(&rows));
    free(rows.data);
  }
  return true;
}

void restore_inputs(Run *run) {
  aotp_message unused;
  for (size_t i = 0; i < run->input_count; i++)
    if (run->signature->inputs[i].written)
      aotp_layout_copy(&run->inputs[i], file_input(run, i, &unused));
}

static void end_line(Side side, size_t index) {
  if (has_own_name(side, index))
    printf(" (%s)", side.infos[index].name);
  putchar('\n');
}

static bool check_output(const Run *run, size_t index, TensorFile *expected) {
  aotp_message verdict;
  const aotp_tensor *want =
      find_model_tensor(expected, output_side(run->signature), index, &verdict);
  const bool passes = want && tensor_passes(&run->results[index], want, run->tolerance, &verdict);
  printf(": %s, %s", passes ? "ok" : "FAILED", verdict.text);
  return passes;
}

static bool written_passes(const aotp_tensor *got, const aotp_tensor *want, double tolerance,
                           aotp_message *verdict) {
  const aotp_tensor rows = row_major_copy(got);
  const bool passes = tensor_passes(&rows, want, tolerance, verdict);
  free(rows.data);
  return passes;
}

static bool check_written(const Run *run, size_t number) {
  TensorFile expected = {0};
  aotp_message why = {"the inputs are not as expected"}, verdict;
  const bool readable = tensor_file_read(&expected, run->written_path, &why);
  bool ok = readable;
  for (size_t i = 0; readable && i < run->input_count; i++) {
    const aotp_tensor *want = find_model_tensor(&expected, input_side(run->signature), i, &verdict);
    if (!want && !run->signature->inputs[i].written)
      continue;
    const bool passes = want && written_passes(&run->inputs[i], want, run->tolerance, &verdict);
    printf("run %zu input%zu afterwards: %s, %s", number, i, passes ? "ok" : "FAILED",
           verdict.text);
    end_line(input_side(run->signature), i);
    ok = ok && passes;
  }
  tensor_file_close(&expected);
  return ok || complain("%s: %s", run->written_path, why.text);
}

bool report_outputs(const Run *run, size_t number, bool by_name) {
  TensorFile expected = {0};
  aotp_message why;
  if ((size_t)run->kept > run->output_count)
    return complain("--kept %ld is more than the model's %zu outputs", run->kept,
                    run->output_count);
  // Read before writing, in case both are one file.
  const bool readable =
      !run->expect_path || (tensor_file_read(&expected, run->expect_path, &why) &&
                            has_no_more(&expected, output_side(run->signature), &why));
  bool ok = readable || complain("%s: %s", run->expect_path, why.text);
  for (size_t i = 0; i < run->output_count; i++) {
    const aotp_message text = tensor_text(&run->results[i]);
    printf("run %zu output%zu %s", number, i, text.text);
    if (readable && run->expect_path && i < run->output_count - (size_t)run->kept)
      ok = check_output(run, i, &expected) && ok;
    end_line(output_side(run->signature), i);
  }
  tensor_file_close(&expected);
  if (readable && !ok)
    complain("%s: the outputs are not as expected", run->expect_path);
  if (run->output_path &&
      !tensor_file_write(run->output_path, run->results, by_name ? run->signature->outputs : NULL,
                         run->output_count, &why))
    return complain("%s: %s", run->output_path, why.text);
  return (!run->written_path || check_written(run, number)) && ok;
}

void close_inputs(Run *run) {
  for (size_t i = 0; i < run->input_count; i++)
    free(run->copies[i]);
  for (size_t i = 0; i < run->output_count; i++)
    free(run->outputs[i].data);
  free(run->state);
  free(run->copies);
  free(run->inputs);
  free(run->outputs);
  free(run->results);
  tensor_file_close(&run->file);
}
