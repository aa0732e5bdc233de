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

// A tensor goes by its number, as in input0, or else by the name that the model declares.
static const aotp_tensor *find_port(const TensorFile *file, const char *role, size_t index,
                                    const aotp_tensor_info *ports, aotp_message *why) {
  char numbered[32];
  snprintf(numbered, sizeof numbered, "%s%zu", role, index);
  const bool by_name = !tensor_file_has(file, numbered) && tensor_file_has(file, ports[index].name);
  return tensor_file_find(file, by_name ? ports[index].name : numbered, why);
}

static bool has_no_more(const TensorFile *file, const char *role, size_t count, aotp_message *why) {
  char next[32];
  snprintf(next, sizeof next, "%s%zu", role, count);
  return !tensor_file_has(file, next) || explain(why, "it has %s, and the model does not", next);
}

static const aotp_tensor *file_input(const Run *run, size_t index, aotp_message *why) {
  return find_port(&run->file, "input", index, MODEL(describe)()->inputs, why);
}

static bool find_inputs(Run *run, aotp_message *why) {
  for (size_t i = 0; i < run->input_count; i++) {
    const aotp_tensor *given = file_input(run, i, why);
    const aotp_dtype dtype = MODEL(describe)()->inputs[i].dtype;
    if (!given)
      return false;
    if (given->dtype != dtype)
      return explain(why, "input%zu has type %s, where it must be %s", i, dtype_name(given->dtype),
                     dtype_name(dtype));
    run->inputs[i] = *given;
  }
  return has_no_more(&run->file, "input", run->input_count, why);
}

static bool lay_inputs_out(Run *run, aotp_message *why) {
  for (size_t i = 0; i < run->input_count; i++) {
    aotp_tensor *input = &run->inputs[i];
    const void *in_file = input->data;
    if (tensor_is_row_major(input) && !MODEL(describe)()->inputs[i].written)
      continue;
    input->data = run->copies[i] = allocate(tensor_span(input), 1);
    if (!tensor_scatter(input, in_file))
      return explain(why, "input%zu was exported as a broadcast, so its values must repeat", i);
  }
  return true;
}

bool open_inputs(Run *run) {
  run->input_count = MODEL(describe)()->input_count;
  run->output_count = MODEL(describe)()->output_count;
  run->inputs = allocate(run->input_count, sizeof *run->inputs);
  run->outputs = allocate(run->output_count, sizeof *run->outputs);
  run->copies = allocate(run->input_count, sizeof *run->copies);
  aotp_message why;
  if (!tensor_file_read(&run->file, run->input_path, &why) || !find_inputs(run, &why) ||
      MODEL(shapes)(run->inputs, run->input_count, run->outputs, run->output_count, NULL, &why) !=
          AOTP_OK ||
      !lay_inputs_out(run, &why))
    return complain("%s: %s", run->input_path, why.text);
  for (size_t i = 0; i < run->output_count; i++) {
    run->outputs[i].strided = 0;
    run->outputs[i].data = allocate(tensor_span(&run->outputs[i]), 1);
  }
  return true;
}

void restore_inputs(Run *run) {
  aotp_message unused;
  for (size_t i = 0; i < run->input_count; i++)
    if (MODEL(describe)()->inputs[i].written)
      tensor_scatter(&run->inputs[i], file_input(run, i, &unused)->data);
}

static bool check_output(const Run *run, size_t index, const TensorFile *expected,
                         double tolerance) {
  aotp_message verdict;
  const aotp_tensor *want =
      find_port(expected, "output", index, MODEL(describe)()->outputs, &verdict);
  const bool passes = want && tensor_passes(&run->outputs[index], want, tolerance, &verdict);
  printf(": %s, %s", passes ? "ok" : "FAILED", verdict.text);
  return passes;
}

// The expected values take the model's layout, and then both sides are compared as they lie.
static bool written_passes(const aotp_tensor *got, const aotp_tensor *want, double tolerance,
                           aotp_message *verdict) {
  const aotp_message is = tensor_text(got), wanted = tensor_text(want);
  if (strcmp(is.text, wanted.text) != 0)
    return explain(verdict, "%s was expected", wanted.text);
  const size_t span = tensor_span(got);
  aotp_tensor laid_out = *got;
  laid_out.data = allocate(span, 1);
  tensor_scatter(&laid_out, want->data);
  const aotp_tensor flat_got = {
      got->data, got->dtype, 1, {(int64_t)(span / dtype_bytes(got->dtype))}, 0, {0}};
  aotp_tensor flat_want = flat_got;
  flat_want.data = laid_out.data;
  const bool passes = tensor_passes(&flat_got, &flat_want, tolerance, verdict);
  free(laid_out.data);
  return passes;
}

static bool check_written(const Run *run, size_t number, double tolerance) {
  const aotp_tensor_info *ports = MODEL(describe)()->inputs;
  TensorFile expected = {0};
  aotp_message why = {"the inputs are not as expected"}, verdict;
  const bool readable = tensor_file_read(&expected, run->written_path, &why);
  bool ok = readable;
  for (size_t i = 0; readable && i < run->input_count; i++) {
    const aotp_tensor *want = find_port(&expected, "input", i, ports, &verdict);
    if (!want && !ports[i].written)
      continue;
    const bool passes = want && written_passes(&run->inputs[i], want, tolerance, &verdict);
    printf("run %zu input%zu afterwards: %s, %s\n", number, i, passes ? "ok" : "FAILED",
           verdict.text);
    ok = ok && passes;
  }
  tensor_file_close(&expected);
  return ok || complain("%s: %s", run->written_path, why.text);
}

bool report_outputs(const Run *run, size_t number, double tolerance) {
  TensorFile expected = {0};
  aotp_message why;
  // Read before writing, in case both are one file.
  const bool readable =
      !run->expect_path || (tensor_file_read(&expected, run->expect_path, &why) &&
                            has_no_more(&expected, "output", run->output_count, &why));
  bool ok = readable || complain("%s: %s", run->expect_path, why.text);
  for (size_t i = 0; i < run->output_count; i++) {
    const aotp_message text = tensor_text(&run->outputs[i]);
    printf("run %zu output%zu %s", number, i, text.text);
    if (readable && run->expect_path)
      ok = check_output(run, i, &expected, tolerance) && ok;
    putchar('\n');
  }
  tensor_file_close(&expected);
  if (readable && !ok)
    complain("%s: the outputs are not as expected", run->expect_path);
  if (run->output_path &&
      !tensor_file_write(run->output_path, run->outputs, run->output_count, &why))
    return complain("%s: %s", run->output_path, why.text);
  return (!run->written_path || check_written(run, number, tolerance)) && ok;
}

void close_inputs(Run *run) {
  for (size_t i = 0; i < run->input_count; i++)
    free(run->copies[i]);
  for (size_t i = 0; i < run->output_count; i++)
    free(run->outputs[i].data);
  free(run->copies);
  free(run->inputs);
  free(run->outputs);
  tensor_file_close(&run->file);
}
