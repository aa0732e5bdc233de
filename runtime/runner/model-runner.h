// What the runner's files share. It is built with AOTP_MODEL_HEADER set to the model's header, and
// calls only what that declares: it has its own copies of the runtime's dtype.c and layout.c.
// AOTP_MODEL_PREFIX is NAME_, as a bare name may be a macro (`linux`). No function or variable here
// may end as one of the API does: with the name `read`, a read_stream would be declared twice.
#ifndef AOTP_RUNNER_H
#define AOTP_RUNNER_H

#include "tensor-file.h"

#include <pthread.h>

#define PASTE(a, b) a##b
#define PASTE_EXPANDED(a, b) PASTE(a, b)
#define MODEL(name) PASTE_EXPANDED(AOTP_MODEL_PREFIX, name) // MODEL(run) is NAME_run.

typedef MODEL(model) Model;
typedef MODEL(instance) Instance;
typedef struct Tuning Tuning;

// One --input, with the options around it. Failures below are printed, and return false.
typedef struct {
  const char *input_path, *output_path, *expect_path, *written_path;
  const char *update_path, *restore_path, *save_path;
  double tolerance;
  long kept;          // How many of the last outputs `expect_path` lacks.
  const char *method; // NULL unless --method chose one.
  const aotp_signature *signature;
  void *state; // From `restore_path`, once it has been read.
  size_t state_bytes;
  TensorFile file;
  size_t input_count, output_count;
  aotp_tensor *inputs;  // In the model's layout. Those that it writes are copies of the file's.
  aotp_tensor *outputs; // Row-major, though `strides` holds the model's.
  aotp_tensor *results; // The same memory, with the shapes that the run gave.
  void **copies;        // For each input, its memory if that is not the file's.
} Run;

typedef struct {
  Run *runs; // One more than `run_count`, which gathers the options for the next.
  size_t run_count;
  double tolerance; // Of the runs that have none of their own.
  bool bench, profile, memory, named, skip_without_gpu, has_seed;
  const char *trace_path, *tune_path;
  Tuning *tuning;   // What --tune has found, which all instances then use.
  double bandwidth; // In GB/s. 0: as the driver reports it.
  uint64_t seed;
  long repeat, threads;
  aotp_model_options_2 model;
  aotp_instance_options instance;
} Options;

// ---- added.c ----

// The functions that came after release 0.1.0. Each is NULL where a C package has one of that name,
// so that the library lacks ours.
typedef struct {
  aotp_status (*seed)(Instance *, uint64_t, void *);
  aotp_status (*results)(Instance *, const aotp_tensor *, size_t, aotp_tensor *);
  const char *(*method_name)(size_t);
  const aotp_signature *(*method_describe)(const char *);
  aotp_status (*method_shapes)(const char *, aotp_tensor *, size_t, aotp_tensor *, size_t, size_t *,
                               aotp_message *);
  Instance *(*method)(Instance *, const char *);
  size_t (*saved_bytes)(void);
  aotp_status (*save)(Instance *, void *, size_t, void *);
  aotp_status (*restore)(Instance *, const void *, size_t, void *);
  const char *(*metadata)(const char *);
  const char *(*metadata_key)(size_t);
  aotp_status (*update)(Model *, const aotp_model_options *);
  aotp_status (*memory)(Model *, aotp_memory *);
  aotp_memory (*budget)(void);
  const aotp_gpu_info *(*gpu)(const Model *);
  aotp_status (*trace)(Instance *, const aotp_tensor *, size_t, const aotp_tensor *, size_t,
                       aotp_trace_callback *, void *);
  aotp_status (*choose)(Instance *, aotp_chooser *, void *);
  uint64_t (*identity)(void);
} Added;

extern const Added aotp_added;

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
const aotp_tensor *find_model_tensor(TensorFile *file, Side side, size_t index, aotp_message *why);
bool has_no_more(const TensorFile *file, Side side, aotp_message *why);

// ---- runs.c ----

// Prints "NAME-run: " and the text.
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Complains unless the status is AOTP_OK.
bool succeeded(const Instance *instance, aotp_status status);
// Zeroed; exits if there is no memory.
void *allocate(size_t count, size_t item_bytes);

// Whether no earlier run has this run's method.
bool is_first_of_its_kind(const Options *options, const Run *run);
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

// ---- state.c ----

// The handle that runs this run's method.
Instance *method_handle(Instance *instance, const Run *run);
// Takes new weights and a saved state, if the options ask for them before this run.
bool get_ready_for(Model *model, Instance *instance, Run *run);
bool take_weights_file(Model *model, const char *path);
bool restore_run_state(Instance *instance, const Run *run);
bool write_state_file(Instance *instance, const char *path);

// ---- measure.c ----

// An instance of its own, with one run's tensors on the device.
typedef struct {
  const Run *run;
  Instance *instance, *method;
  aotp_tensor *inputs, *outputs; // One array.
  void *stream;
  pthread_t thread;
  double until_ms;
  long runs_done; // -1 after a failure.
} Rig;

// Take it down even after a failure.
bool rig_set_up(Rig *rig, Model *model, const Options *options, const Run *run);
void rig_take_down(const Rig *rig);
// Every run is the first: a model that counts positions would otherwise run off its cache.
bool rig_start_afresh(const Rig *rig);
bool rig_time_once(const Rig *rig, double *milliseconds);
double median_of(double *samples, size_t count); // Sorts them.
bool rig_time_median(const Rig *rig, double *microseconds);

double now_ms(void);
// When the process began, on the clock of `now_ms`. Call it first of all.
double process_start_ms(void);
bool print_timings(Model *model, const Options *options, const Run *run);

// ---- tune.c ----

// Sets the options' `tuning`, even on failure.
bool search_variants(Model *model, Options *options);
bool write_tuning(const Tuning *tuning, const char *path);
// These two take NULL.
bool apply_tuning(Instance *instance, Tuning *tuning);
void forget_tuning(Tuning *tuning);

// ---- profile.c, memory.c ----

// --profile and --trace, for each method's first run.
bool print_steps(Model *model, const Options *options);
bool print_allocations(Model *model);

#endif
