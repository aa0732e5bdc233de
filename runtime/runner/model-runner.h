// What the runner's files share. It is built with AOTP_MODEL_HEADER set to the model's header, and
// calls only what that declares: it has its own copies of the runtime's dtype.c and layout.c.
// AOTP_MODEL_PREFIX is NAME_, as a bare name may be a macro (`linux`). No function or variable here
// may end as one of the API does: with the name `read`, a read_stream would be declared twice.
#ifndef AOTP_RUNNER_H
#define AOTP_RUNNER_H

#include "tensor-file.h"

#define PASTE(a, b) a##b
#define PASTE_EXPANDED(a, b) PASTE(a, b)
#define MODEL(name) PASTE_EXPANDED(AOTP_MODEL_PREFIX, name) // MODEL(run) is NAME_run.
// For #if: whether a C package has a NAME_name of its own, so that the library lacks ours.
#define MODEL_HAS_OWN(name) PASTE_EXPANDED(AOTP_OWN_, MODEL(name))

typedef MODEL(model) Model;
typedef MODEL(instance) Instance;

// One --input, with what follows it. Failures below are printed, and return false.
typedef struct {
  const char *input_path, *output_path, *expect_path, *written_path;
  double tolerance;
  const aotp_signature *signature;
  TensorFile file;
  size_t input_count, output_count;
  aotp_tensor *inputs;  // In the model's layout. Those that it writes are copies of the file's.
  aotp_tensor *outputs; // Row-major, though `strides` holds the model's.
  aotp_tensor *results; // The same memory, with the shapes that the run gave.
  void **copies;        // For each input, its memory if that is not the file's.
} Run;

typedef struct {
  Run *runs;
  size_t run_count;
  double tolerance; // Of the runs that have none of their own.
  bool bench, profile, named, skip_without_gpu, has_seed;
  uint64_t seed;
  long repeat, threads;
  aotp_model_options model;
  aotp_instance_options instance;
} Options;

// ---- options.c ----

// Exits after --help, and with status 2 on wrong usage. The caller frees `runs`.
Options read_options(int argc, char **argv);

// ---- names.c ----

// The model's inputs, or its outputs.
typedef struct {
  const char *role;
  const aotp_tensor_info *infos;
  size_t count;
} Side;

Side input_side(const aotp_signature *signature);
Side output_side(const aotp_signature *signature);
// Such as "input0".
aotp_message numbered_name(const char *role, size_t index);
bool has_own_name(Side side, size_t index);
// These two leave the cause of a failure in `why`.
const aotp_tensor *find_tensor(TensorFile *file, Side side, size_t index, aotp_message *why);
bool has_no_more(const TensorFile *file, Side side, aotp_message *why);

// ---- runs.c ----

// Prints "NAME-run: " and the text.
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Complains unless the status is AOTP_OK.
bool succeeded(const Instance *instance, aotp_status status);
// Zeroed; exits if there is no memory.
void *allocate(size_t count, size_t item_bytes);

// Reads the inputs, and makes room for the outputs. Needs no GPU.
bool open_inputs(Run *run);
// After a run into `outputs`: gives each its real shape, and moves it together to be row-major.
bool settle_outputs(Instance *instance, const aotp_tensor *outputs, size_t count,
                    aotp_tensor *results);
// Sets the inputs that the model writes back to the file's values.
void restore_inputs(Run *run);
// Prints a line for each output, and writes and checks what the options ask for.
bool report_outputs(const Run *run, size_t number, bool by_name);
void close_inputs(Run *run);

// ---- measure.c ----

double now_ms(void);
// When the process began, on the clock of `now_ms`. Call it first of all.
double process_start_ms(void);
// Each makes instances of its own.
bool print_timings(Model *model, const Options *options, const Run *run);
bool print_steps(Model *model, const Options *options, const Run *run);

#endif
