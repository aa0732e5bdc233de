// The types that every packaged model shares. Each model's own header holds a copy of this text,
// so the guard lets one file include several models. Values and layouts never change.
#ifndef AOTP_TYPES_1
#define AOTP_TYPES_1

#include <stddef.h>
#include <stdint.h>

#define AOTP_MAX_RANK 8
#define AOTP_ALIGNMENT 16            // Of every device buffer given to a run, in bytes.
#define AOTP_WORKSPACE_ALIGNMENT 256 // Of a workspace that the caller provides.
#define AOTP_DYNAMIC (-1)            // A size that each run chooses.

typedef enum {
  AOTP_OK = 0,
  AOTP_ERROR_ARGUMENT = 1,      // A wrong count, type, shape, stride, alignment, overlap or option.
  AOTP_ERROR_NO_DRIVER = 2,     // libcuda.so.1 is missing or too old.
  AOTP_ERROR_NO_DEVICE = 3,     // The driver finds no such GPU.
  AOTP_ERROR_ARCHITECTURE = 4,  // The kernels were not built for this GPU.
  AOTP_ERROR_OUT_OF_MEMORY = 5, // On the host or the GPU. The handle stays usable.
  AOTP_ERROR_WEIGHTS = 6,       // The weights are missing, damaged or another model's.
  AOTP_ERROR_ASSERTION = 7,     // A check that the model makes on its data failed on the host.
  AOTP_ERROR_CAPTURE = 8,       // This run cannot be captured in the caller's graph.
  AOTP_ERROR_DRIVER = 9,        // Any other failure of the driver or of a vendor library.
  AOTP_ERROR_CONTEXT_LOST = 10, // A kernel faulted or asserted: nothing more runs in this context.
} aotp_status;

typedef enum {
  AOTP_BOOL = 1,
  AOTP_UINT8 = 2,
  AOTP_INT8 = 3,
  AOTP_UINT16 = 4,
  AOTP_INT16 = 5,
  AOTP_UINT32 = 6,
  AOTP_INT32 = 7,
  AOTP_UINT64 = 8,
  AOTP_INT64 = 9,
  AOTP_FLOAT16 = 10,
  AOTP_BFLOAT16 = 11,
  AOTP_FLOAT32 = 12,
  AOTP_FLOAT64 = 13,
  AOTP_FLOAT8_E4M3FN = 14,
  AOTP_FLOAT8_E5M2 = 15,
  AOTP_COMPLEX64 = 16,
  AOTP_COMPLEX128 = 17,
} aotp_dtype;

typedef struct {
  void *data;
  aotp_dtype dtype;
  int32_t rank;
  int64_t shape[AOTP_MAX_RANK];
  int32_t strided;                // 0: the data is row-major and `strides` is ignored.
  int64_t strides[AOTP_MAX_RANK]; // In elements.
} aotp_tensor;

// What a model declares of one input or output.
typedef struct {
  const char *name;
  aotp_dtype dtype;
  int32_t rank;
  int64_t shape[AOTP_MAX_RANK]; // AOTP_DYNAMIC where runs may differ.
  int64_t min[AOTP_MAX_RANK];   // The sizes allowed; INT64_MAX where there is no upper bound.
  int64_t max[AOTP_MAX_RANK];
  int32_t written; // An input that the model changes.
} aotp_tensor_info;

typedef struct {
  const char *name;
  size_t input_count, output_count;
  const aotp_tensor_info *inputs, *outputs;
  const char *architectures; // As built, such as "80 87 90a".
  size_t weights_bytes;
  size_t state_bytes;    // What each instance keeps between runs.
  int32_t reads_scalars; // Runs wait for the GPU on the way, and cannot be captured.
} aotp_signature;

typedef struct {
  char text[512];
} aotp_message;

// Set `size` to sizeof the struct and leave the rest zero for the defaults.
typedef struct {
  size_t size;
  int32_t device;           // The GPU whose primary context is used.
  void *context;            // A CUcontext to use instead; it must outlive the model.
  const char *weights_path; // A weights file to use instead of the packaged weights.
  const void *weights;      // Or such a file's bytes, needed only during the call.
  size_t weights_bytes;
} aotp_model_options;

// Each turns one optimisation off, to find a fault.
enum {
  AOTP_NO_GRAPH = 1,        // Launch kernels one by one.
  AOTP_NO_OVERLAP = 2,      // Run steps strictly in order.
  AOTP_NO_EARLY_LAUNCH = 4, // No programmatic dependent launch.
};

typedef struct {
  size_t size;
  void *workspace; // Device memory to use instead of allocating; it must outlive the instance.
  size_t workspace_bytes;
  uint32_t max_graphs; // How many graphs are kept, one per shape. 0: 16.
  uint32_t flags;      // AOTP_NO_*.
} aotp_instance_options;

typedef struct {
  int64_t grid[3];
  uint32_t block[3];
  uint32_t shared_bytes;
} aotp_launch_shape;

// Receives each step of a profiled run: its source operators, its kernel, its time on the GPU.
typedef void aotp_profile_callback(void *user, const char *step, const char *kernel,
                                   double microseconds);

#endif

#ifndef AOTP_TYPES_2
#define AOTP_TYPES_2

// More options of a load: set `base.size` to sizeof this struct, and pass `&base`.
typedef struct {
  aotp_model_options base;
  int64_t multiprocessors; // Run on only this many, in a green context. 0: all.
} aotp_model_options_2;

// The GPU memory that a model and all its instances have allocated, in bytes.
typedef struct {
  uint64_t weights;   // Stored and derived, with the state that a reset goes back to.
  uint64_t state;     // What instances keep between runs.
  uint64_t workspace; // Intermediate values.
  uint64_t staging;   // Copies of tensors that lie on the host, or in another layout.
  uint64_t loading;   // The most that a load or an update of the weights held for a while.
  uint64_t peak;      // The most of all these at one time.
  uint64_t gpu_free, gpu_total; // As the driver counts them, over all processes.
} aotp_memory;

typedef struct {
  char name[96];
  int32_t architecture;    // 90 for sm_90.
  int32_t multiprocessors; // Those that the model runs on.
  int32_t all_multiprocessors;
  int32_t clock_khz, memory_clock_khz; // The highest. Memory moves two bits a line in a clock.
  int32_t memory_bus_bits;
  int32_t cache_bytes; // Of level 2.
  int32_t integrated;  // It shares the host's memory, as on a Jetson.
} aotp_gpu_info;

// The kinds of arithmetic, each with a limit of its own on a GPU.
typedef enum {
  AOTP_MATH_UNKNOWN = 0,
  AOTP_MATH_FLOAT32 = 1, // Without tensor cores.
  AOTP_MATH_FLOAT64 = 2,
  AOTP_MATH_TF32 = 3, // This and the rest are on tensor cores.
  AOTP_MATH_HALF = 4, // float16 or bfloat16.
  AOTP_MATH_INT8 = 5,
  AOTP_MATH_FLOAT8 = 6,
} aotp_math;

// One step of a traced run.
typedef struct {
  const char *step, *kernel; // As in aotp_profile_callback.
  double microseconds;
  aotp_math math;
  double operations; // A multiplication with an addition counts as two. 0: not known.
  double bytes;      // Read and written. Unless the step states them: all of each buffer it uses.
  aotp_launch_shape shape; // Zeros for a call of a library.
} aotp_step_trace;

typedef void aotp_trace_callback(void *user, const aotp_step_trace *step);

// Gives the index of the variant that is to do `work`, which is a line such as "sm_90/132 matmul
// float16 1x8192x768x768". `usual` is the one that would run otherwise. The texts last for the
// call.
typedef size_t aotp_chooser(void *user, const char *work, const char *const *variants, size_t count,
                            size_t usual);

#endif
