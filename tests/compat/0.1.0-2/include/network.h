// The model network, packaged by aoti-package. It needs libc and the GPU driver, and no CUDA header.
//
//   input 0 (x): float32 [4]
//   input 1 (input1): float32 [4]; changed by a run
//   output 0 (y): float32 [4]
//
// A model owns the kernels and weights on one GPU. Each of its instances owns a workspace, the
// state kept between runs, and CUDA graphs. Any thread may make any call, but only one at a time
// may use an instance. Nothing is printed, and the calling thread's CUDA context is left as it was.
//
// A `stream` is a CUstream or cudaStream_t of the model's context; NULL is the default stream.
// After AOTP_ERROR_CONTEXT_LOST nothing more runs in that context: destroy the instances, unload
// the model, and start the process again.
#ifndef AOTP_MODEL_network_H
#define AOTP_MODEL_network_H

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

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct network_model network_model;
typedef struct network_instance network_instance;

// ---- Without a GPU ----

// The inputs and outputs, and what the library was built for. The result is static.
const aotp_signature *network_describe(void);

// Reads the rank and shape of each input, and sets the type and strides that a run expects of it.
// Sets all but `data` of each output. Shapes that the model does not take give AOTP_ERROR_ARGUMENT,
// with the reason in `why`. `workspace_bytes` and `why` may be NULL.
aotp_status network_shapes(aotp_tensor *inputs, size_t input_count,
    aotp_tensor *outputs, size_t output_count, size_t *workspace_bytes, aotp_message *why);

// ---- Models ----

// Opens the driver, and puts the kernels and weights on the GPU. `options` may be NULL. Weights
// that are neither in the library nor in the options are read from network.weights, beside the
// library or program, or else where it was installed.
// A failed load still gives a handle, which holds the message and must be unloaded; it is NULL only
// when the host has no memory for one.
aotp_status network_load(const aotp_model_options *options, network_model **model);
// Why the load failed. The text belongs to the model.
const char *network_model_error(const network_model *model);
// Destroy its instances first. Takes NULL.
void network_unload(network_model *model);

// ---- Instances ----

// `options` may be NULL. A failed create gives a handle in the same way as a failed load.
aotp_status network_create(network_model *model, const aotp_instance_options *options,
    network_instance **instance);
// Why the last failed call on this instance failed. The text is valid until the next call.
const char *network_error(const network_instance *instance);
// Takes NULL.
void network_destroy(network_instance *instance);

// Makes the workspace large enough for inputs of these shapes, so that no run has to grow it. NULL
// stands for the largest that the model declares.
aotp_status network_reserve(network_instance *instance,
    const aotp_tensor *inputs, size_t input_count);

// Queues a run on `stream` and returns. The tensors are device buffers in exactly the layout that
// network_shapes gives, aligned to AOTP_ALIGNMENT, and must stay valid until the run has ended.
// Outputs may not overlap each other or an input. Buffers may differ from run to run. Runs of one
// instance share its workspace: keep them on one stream, or order the streams.
// While `stream` is being captured, the kernels join the caller's graph; a model that reads scalars
// back gives AOTP_ERROR_CAPTURE instead.
aotp_status network_run(network_instance *instance, const aotp_tensor *inputs, size_t input_count,
    const aotp_tensor *outputs, size_t output_count, void *stream);

// A run on host buffers, in any layout. Returns when the outputs, and any inputs that the model
// writes, are there.
aotp_status network_run_host(network_instance *instance,
    const aotp_tensor *inputs, size_t input_count,
    const aotp_tensor *outputs, size_t output_count);

// A run on device buffers, step by step, which passes each step's time to `callback`. Returns when
// the run has ended.
aotp_status network_profile(network_instance *instance,
    const aotp_tensor *inputs, size_t input_count,
    const aotp_tensor *outputs, size_t output_count,
    aotp_profile_callback *callback, void *user);

#ifndef AOTP_OWN_network_results
// Where an output's shape depends on data, network_shapes gives its bound, and a run fills a corner
// of that. Given the outputs of the latest run, which succeeded, this sets `results` to the same
// tensors with their real shapes and with explicit strides. The two arrays may be one. It does
// not wait for the GPU.
aotp_status network_results(network_instance *instance,
    const aotp_tensor *outputs, size_t output_count, aotp_tensor *results);
#endif

// Sets the state that the model keeps between runs back to what it was at load, in the order of
// `stream`. Random numbers are not part of it: they go on from where they were.
aotp_status network_reset(network_instance *instance, void *stream);

#ifndef AOTP_OWN_network_seed
// Starts the instance's random numbers anew, in the order of `stream`: the same seed, state and
// runs give the same outputs. Until then each instance has a seed of its own. It does nothing in a
// model that draws none.
aotp_status network_seed(network_instance *instance, uint64_t seed, void *stream);
#endif

// ---- For programs with no CUDA headers ----

// A stream that the instance owns.
void *network_stream(const network_instance *instance);
// Waits for all work on `stream`, and reports a fault in it.
aotp_status network_wait(network_instance *instance, void *stream);
// Device memory, aligned for any run. Free it before the instance is destroyed.
aotp_status network_alloc(network_instance *instance, size_t bytes, void **device);
aotp_status network_free(network_instance *instance, void *device);
// Both copy in the order of `stream`, and return when the copy is done.
aotp_status network_upload(network_instance *instance,
    void *device, const void *host, size_t bytes, void *stream);
aotp_status network_download(network_instance *instance,
    void *host, const void *device, size_t bytes, void *stream);
// Queues one kernel of the package, by name. `args[i]` points at its i-th parameter.
aotp_status network_launch(network_instance *instance, const char *kernel,
    const aotp_launch_shape *shape, void **args, void *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
