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
