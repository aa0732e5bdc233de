// What every front end yields and the one back end writes: C sources, kernels, weights, and a
// description of inputs and outputs.
#ifndef IR_MODEL_H
#define IR_MODEL_H

#include "compiler/ir/facts.h"
#include "compiler/package/torch_files.h"
#include "compiler/ptx/ptx.h"
#include "runtime/program.h"

#define OPERATORS_HEADER "operators.h" // The source that declares `Model.operators`.

typedef struct {
  const char *path; // Relative to the model's own source folder.
  Bytes text;
  bool generated; // Ours, so our warning flags apply.
  bool bracketed; // Sources may include it in angle brackets.
} SourceFile;

// One fatbin. The library defines it as `const unsigned char LIBRARY_fatbin_NAME[]`, hidden.
typedef struct {
  const char *name;     // An identifier, unique in the model and short enough for a file name.
  const PtxModule *ptx; // NULL for a cubin that holds no PTX.
  Bytes cubin;
  int cubin_architecture;
  bool cubin_specific;
  const char *alias; // What a C package calls it, such as "__foo_start"; or NULL.
  bool builtin;      // One of runtime/kernels.
  bool exported;     // PyTorch compiled it.
  bool pdl;          // Gets griddepcontrol from sm_90 on, for programmatic dependent launch.
} Module;

typedef struct {
  const char *name; // Unique in the model.
  const char *entry;
  size_t module;
  uint32_t shared_bytes;  // Dynamic: the most that it is launched with.
  bool opaque, carve_out; // See aotp_kernel_info.
} Kernel;

// What a weight was in PyTorch. A constant is in no state_dict.
typedef enum { ORIGIN_PARAMETER, ORIGIN_BUFFER, ORIGIN_CONSTANT } WeightOrigin;
#define FROZEN_PREFIX "_frozen_param" // Of the constants that freezing makes of parameters.

typedef struct {
  const char *name;
  aotp_dtype dtype;
  int rank;
  int64_t shape[AOTP_MAX_RANK];
  bool strided;                                  // Otherwise it is row-major.
  int64_t strides[AOTP_MAX_RANK], first_element; // Within the bytes of a stored one.
  WeightOrigin origin;
  Loc blind_at;           // Set for state of one element that the model writes and never reads.
  bool follows_positions; // Such state is the end of the positions that each run is given.
  aotp_weight_kind kind;
  MemberRange from;      // Its bytes; only `size_bytes` is set for a derived weight.
  uint64_t offset_bytes; // In the payload; set by model_lay_out_weights.
} Weight;

typedef struct {
  aotp_tensor_info info;
  const char *shape_text, *strides_text; // For people, such as "[s0, 64]" and "[64, 1]".
} TensorSpec;

typedef struct {
  const char *name; // Such as "addmm_out".
  size_t count;
  bool supported;
  const char *why;    // Of one that is not supported.
  const char *advice; // More lines on it, each after a newline; or NULL.
} Fallback;

// A run with known answers, as safetensors files. All but `input` may be NULL.
typedef struct {
  const Member *input, *expect, *written;
  double tolerance;   // Negative: the runner's default.
  const char *method; // NULL in a library without methods.
  size_t kept_count;  // Of the last outputs, which `expect` lacks.
} SampleRun;

typedef LIST(SampleRun) Samples;

#define MAX_BOUND ((int64_t)1 << 40)
#define DEFAULT_BOUND 65536 // Of a size that neither its operator nor the model bounds.

// What the user allows a size that depends on data.
typedef struct {
  const char *name; // NULL for all of them.
  int64_t value;
  bool used;
} Bound;

typedef LIST(Bound) Bounds;

typedef struct {
  const char *name, *source;
  const char *bound_text; // A formula of the input sizes.
  int64_t most;           // INT64_MAX if those have no bound.
  bool has_default_bound;
} DataSize;

// A value that a run computes on its way, which --keep can make an output.
typedef struct {
  const char *buffer;            // The wrapper's name.
  const char *node;              // The node of the exported graph that it is the value of; or NULL.
  Strings modules;               // The manifest's names.
  const char *nodes, *operators; // All that its step has a part in, with ", " between.
  aotp_dtype dtype;
  int rank;
  int64_t shape[AOTP_MAX_RANK];
  const char *shape_text;
} Intermediate;

typedef struct {
  const char *pattern; // A name, or as for a shell.
  bool used;
} Keep;

typedef LIST(Keep) Keeps;

// A library, or one of its methods.
typedef struct Model {
  const char *name;        // Of the library: a C identifier.
  const char *source_name; // In the package, as --model takes it.
  LIST(SourceFile) sources;
  LIST(Module) modules;
  LIST(Kernel) kernels;
  LIST(Weight) weights;
  LIST(TensorSpec) inputs, outputs;
  LIST(Fallback) calls;
  Samples samples;
  LIST(DataSize) data_sizes;
  LIST(aotp_metadata_info) metadata;
  LIST(aotp_tuning_info) tuning; // Sorted by work.
  ExportFacts facts;
  LIST(Intermediate) values; // In the order of a run.
  Keeps keeps;               // Set before the import, as is the next.
  bool exact_float32;        // Built-in convolutions do not round to TF32.
  int replaced_architecture; // What the package's kernels that became built-in ops were for; or 0.
  size_t kept_count;         // So many of the last outputs are there for `keeps`.
  Strings operators;         // The C functions of --operators.
  Strings operations;        // Each X for which runtime/ops/X.c is needed.

  // Functions in `sources`, for the fields of aotp_program with these names; or NULL. A model
  // with no `run` has no known inputs and outputs, and no runner.
  const char *shapes_function, *prepare_function, *run_function;
  size_t size_count;
  // For dynamic shapes, at the declared bounds; -1 where there are none.
  int64_t workspace_bytes;
  int64_t live_bytes; // The largest sum of buffers alive at once with no overlap of ops.
  int64_t prepare_workspace_bytes;
  int64_t staging_bytes; // For the inputs and outputs of a run from the host, as workspace_bytes.
  bool dynamic, reads_scalars, draws_random;
  bool calls_driver; // Its sources need cuda.h and libcuda.
  bool has_main;
  bool drops_debugging; // The package prints, saves or checks tensors as it runs; we do not.

  // For each version of the weights file. The front end hashes the computation, and
  // model_lay_out_weights adds the layout. `identity_2` is 0 where the first version's serves.
  uint64_t identity, identity_2;
  uint64_t payload_bytes; // Of the weights file, without its header.

  // A library of methods has all their sources, kernels and weights, and the inputs, outputs and
  // functions of the first. A method is called by its `source_name`.
  struct Model *methods;
  size_t method_count;
  bool is_method;
  LIST(size_t) weight_places, kernel_places; // Of a method's own, in the library's lists.
} Model;

typedef LIST(Model) Models;

// Places the stored weights in the payload, in order and whatever their kinds, so that a weights
// file does not depend on how the ops were optimised. Gaps are zero.
void model_lay_out_weights(Model *model);

uint64_t model_file_identity(const Model *model); // The one that its weights file carries.

// A library's methods, or the model itself if it has none.
const Model *model_methods(const Model *model, size_t *count);

const char *intermediate_name(const Intermediate *value); // The one that says most.
aotp_tensor weight_view(const Weight *weight);            // With strides, and no data.
// Such as "float32[64, 3] with strides [1, 64]".
const char *weight_layout_text(Arena *arena, const Weight *weight);
const char *counts_text(Arena *arena, const int64_t *counts, int rank); // Such as "[64, 3]".
// Whether Inductor may write a tensor of this shape into its kernels, and declare no weight.
bool may_be_baked(int rank, const int64_t *shape);

#endif
