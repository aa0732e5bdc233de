// What host code sees of the runtime: the tables that describe a model, and the calls with which
// its run function lists its steps. Generated code, library calls and C packages all use this.
//
// A run function does not launch anything. It records steps, which the runtime turns into a graph
// that later runs replay, so the function must depend on nothing but its `aotp_run`. The first
// error is kept on the run and later calls do nothing, so there is no status to check.
#ifndef AOTP_PROGRAM_H
#define AOTP_PROGRAM_H

#include "runtime/aotp.h"

#include <stdbool.h>

#define AOTP_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define AOTP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AOTP_PART                                                                                  \
  static __attribute__((noinline)) // One of the functions that a long run is cut into.

typedef struct aotp_run aotp_run;
typedef struct aotp_shapes aotp_shapes;

// ---- The tables ----

typedef struct {
  const char *name;
  const unsigned char *fatbin;
  bool waits; // From sm_90 on, its kernels wait for their predecessors with griddepcontrol.
} aotp_module_info;

typedef enum {
  AOTP_PARAM_ANY,     // Its type does not tell.
  AOTP_PARAM_FLOAT,   // So it is no pointer.
  AOTP_PARAM_INTEGER, // Too narrow for a pointer, or it leads to no memory.
  AOTP_PARAM_ADDRESS, // A pointer, or an offset that is added to one.
  AOTP_PARAM_POINTER,
} aotp_param_kind;

typedef struct {
  uint16_t bytes;
  uint16_t kind; // An aotp_param_kind.
} aotp_param_info;

// What a PTX entry declares.
typedef struct {
  uint32_t block[3];    // From .reqntid, or zeros.
  uint32_t max_threads; // From .maxntid, or 0.
  uint32_t param_count;
  const aotp_param_info *params;
} aotp_entry_info;

typedef struct {
  const char *name;  // Unique in the model.
  const char *entry; // The `.entry` in the module.
  uint32_t module;
  uint32_t shared_bytes; // The most dynamic shared memory it is known to be launched with.
  bool barrier;          // What it reads and writes is not known: nothing overlaps with it.
  bool brief; // It touches so little memory that starting it costs more than its cache saves.
  const aotp_entry_info *takes; // NULL where its launches were checked when it was packaged.
} aotp_kernel_info;

typedef enum {
  AOTP_WEIGHT_SHARED,    // Stored, and read by every instance.
  AOTP_WEIGHT_STATE,     // Stored; each instance has a copy that runs write.
  AOTP_WEIGHT_LOAD_ONLY, // Stored, read by `prepare` alone, then freed.
  AOTP_WEIGHT_DERIVED,   // Not stored: written by `prepare`.
} aotp_weight_kind;

// Stored weights lie in the payload of the weights file, in the order of this table.
typedef struct {
  const char *name;
  aotp_weight_kind kind;
  uint64_t offset; // In the payload.
  uint64_t bytes;
} aotp_weight_info;

typedef struct {
  aotp_signature signature;
  const char *toolkit; // The version that built the fatbins.
  const aotp_module_info *modules;
  const aotp_kernel_info *kernels;
  const aotp_weight_info *weights;
  size_t module_count, kernel_count, weight_count;

  uint64_t identity; // Of the computation; a weights file of version 1 must carry the same.
  uint64_t payload_bytes;
  const unsigned char *embedded, *embedded_end; // A weights file in the library, or NULL.
  const char *weights_folder;                   // Where an installed weights file lies.

  // Checks input sizes and derives all that follows from them. NULL: the signature's fixed shapes,
  // row-major, with `workspace_bytes`.
  void (*shapes)(aotp_shapes *shapes);
  size_t size_count;
  uint64_t workspace_bytes;

  void (*prepare)(aotp_run *run); // Once per model, at load; or NULL.
  uint64_t prepare_workspace_bytes;
  void (*run)(aotp_run *run); // NULL in a C package that only launches by name.

  bool draws_random;   // Each instance has an `aotp_generator`.
  uint64_t identity_2; // What a weights file of version 2 must carry; or 0.
} aotp_program;

// The model of the library being built.
extern const aotp_program aotp_this_program;

// ---- Shapes ----

struct aotp_shapes {
  aotp_tensor *inputs;  // Shapes are given, within their declared bounds; strides are to be set.
  aotp_tensor *outputs; // Shapes and strides are to be set.
  int64_t *sizes;       // `size_count` values to be set, which `aotp_sizes` hands to the run.
  int64_t workspace_bytes;
  aotp_message *why;
  bool refused;
};

// Refuses the input shapes, keeping the first reason.
void aotp_shapes_refuse(aotp_shapes *shapes, const char *format, ...) AOTP_PRINTF(2, 3);

// ---- Memory ----

// A place in device memory. It is no address, as buffers change between runs of one graph, but
// bytes may be added to it to move within its buffer. 0 is the null pointer.
typedef uint64_t aotp_ptr;

aotp_ptr aotp_input(aotp_run *run, size_t index);
aotp_ptr aotp_output(aotp_run *run, size_t index);
aotp_ptr aotp_weight(aotp_run *run, size_t index);
// The instance's random state, in a program that `draws_random`: two uint64_t, the seed and the
// number of draws since it was set. A kernel that draws must add to the second.
aotp_ptr aotp_generator(aotp_run *run);
// A part of the workspace. Steps that touch the same bytes keep their order.
aotp_ptr aotp_buffer(aotp_run *run, int64_t offset, int64_t bytes);
const int64_t *aotp_sizes(const aotp_run *run);
// A power of two, at most 256, that divides the address in every run.
uint32_t aotp_alignment(const aotp_run *run, aotp_ptr ptr);
// No step of this run writes there, so a kernel may read it before its predecessors end.
bool aotp_is_constant(const aotp_run *run, aotp_ptr ptr);

// An operand of a library call.
typedef struct {
  aotp_ptr data;
  aotp_dtype dtype;
  int32_t rank;
  int64_t shape[AOTP_MAX_RANK];
  int64_t strides[AOTP_MAX_RANK]; // In elements.
} aotp_view;

// ---- Steps ----

enum { AOTP_ARG_READ = 1, AOTP_ARG_WRITE = 2, AOTP_ARG_POINTER = 4, AOTP_ARG_TENSOR_MAP = 8 };
enum { AOTP_ARG_FLOAT = 16, AOTP_ARG_SIGNED = 32 }; // An unsigned value may stand for any bits.

// One kernel parameter. Pointers must be parameters of their own, never members of a struct.
typedef struct {
  const void *value;
  uint32_t bytes;
  uint32_t flags;
} aotp_arg;

#define AOTP_ARG(type, value, flags) ((aotp_arg){&(type){(type)(value)}, sizeof(type), flags})
#define AOTP_READS(ptr) AOTP_ARG(aotp_ptr, ptr, AOTP_ARG_POINTER | AOTP_ARG_READ)
#define AOTP_WRITES(ptr) AOTP_ARG(aotp_ptr, ptr, AOTP_ARG_POINTER | AOTP_ARG_WRITE)
#define AOTP_UPDATES(ptr) AOTP_ARG(aotp_ptr, ptr, AOTP_ARG_POINTER | AOTP_ARG_READ | AOTP_ARG_WRITE)
// clang-format off
#define AOTP_VALUE(type, value)                                                                    \
  AOTP_ARG(type, value, _Generic((type *)0, float *: AOTP_ARG_FLOAT, double *: AOTP_ARG_FLOAT,     \
                                 int *: AOTP_ARG_SIGNED, long *: AOTP_ARG_SIGNED,                  \
                                 long long *: AOTP_ARG_SIGNED, default: 0))
// clang-format on
// Copied byte for byte, and compared so too: zero a struct's padding.
#define AOTP_STRUCT(object) ((aotp_arg){&(object), sizeof(object), 0})

#define AOTP_TENSOR_MAP_RANK 5

// What cuTensorMapEncodeTiled takes, but outermost dimension first and with strides in elements.
typedef struct {
  aotp_view view; // Its last stride is 1.
  uint32_t box[AOTP_TENSOR_MAP_RANK];
  uint32_t type, swizzle, l2_promotion; // Values of the driver's enumerations.
} aotp_tensor_map;

// A CUtensorMap passed by value, from the members of an aotp_tensor_map. It is encoded whenever its
// address changes. `access` is AOTP_ARG_READ, AOTP_ARG_WRITE or both.
#define AOTP_TENSOR_MAP(access, ...)                                                               \
  ((aotp_arg){&(aotp_tensor_map){__VA_ARGS__}, sizeof(aotp_tensor_map),                            \
              AOTP_ARG_TENSOR_MAP | (access)})

// Names the steps that follow, for errors and profiles. The text must be static.
void aotp_step(aotp_run *run, const char *label);
// The index of a kernel; fails the run if there is none of that name.
size_t aotp_kernel_named(aotp_run *run, const char *name);
// An empty grid records nothing. The run fails on a shape that the GPU or the kernel does not take,
// and on arguments that differ from its parameters in number, in size or in kind.
void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count);

// Runs the steps so far, waits, and reads one element. 0 once the run has failed.
int64_t aotp_read_integer(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype);
double aotp_read_float(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype);
// The same for a size, which fails the run if it lies outside its bounds. The steps after it differ
// from run to run, so they are launched one by one and no graph is built of them.
int64_t aotp_read_size(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype, int64_t least, int64_t most,
                       const char *name);

void aotp_fail(aotp_run *run, aotp_status status, const char *format, ...) AOTP_PRINTF(3, 4);
bool aotp_failed(const aotp_run *run);

// ---- Vendor libraries ----

typedef struct {
  int32_t architecture; // 90 for sm_90.
  int32_t multiprocessors;
  int32_t shared_bytes; // The most a block may opt in to.
} aotp_device;

const aotp_device *aotp_run_device(const aotp_run *run);

// Work that a library puts on a stream. `args[i]` points at the i-th recorded value, a pointer
// being a real address by now. It is called with the context current, mostly under stream capture,
// and again whenever one of its pointers changes. Failures go to `aotp_fail`.
typedef void aotp_callback(aotp_run *run, void *const *args, void *stream);
void aotp_call(aotp_run *run, const char *name, aotp_callback *callback, const aotp_arg *args,
               size_t count);

// A library's handle and plans, kept with the instance; `release` runs when that is destroyed.
typedef struct {
  void *data;
  void (*release)(void *data);
} aotp_attachment;

enum { AOTP_ATTACH_CUBLAS, AOTP_ATTACH_CUDNN, AOTP_ATTACH_COUNT };
aotp_attachment *aotp_attached(aotp_run *run, int slot);
// Scratch memory for one `aotp_call`, outside the planned workspace: pass it as AOTP_UPDATES.
// Calls take turns among a few such areas, so that neighbours can overlap.
aotp_ptr aotp_scratch(aotp_run *run, int64_t bytes);

#endif
