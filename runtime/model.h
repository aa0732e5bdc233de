// A loaded model: the context, the kernels and the weights that its instances share. Nothing here
// changes after load, so any thread may read it.
#ifndef AOTP_MODEL_H
#define AOTP_MODEL_H

#include "runtime/api.h"
#include "runtime/gpu.h"

typedef struct {
  void *function;
  bool waits; // The code that was loaded has griddepcontrol.
} aotp_kernel;

struct aotp_model {
  const aotp_program *program;
  aotp_gpu gpu;
  aotp_session session;
  bool loaded;
  void **modules;
  aotp_kernel *kernels;
  const aotp_kernel_info **by_name;

  // Each weight's offset among those of its kind; shared and derived ones lie together.
  uint64_t *weight_offsets;
  CuAddress shared, first_state, load_only;
  uint64_t state_bytes;
};

bool aotp_kernels_load(aotp_model *model);
// The kernel's index, or the number of kernels after refusing the name.
size_t aotp_kernel_find(const aotp_model *model, aotp_session *session, const char *name);
// Lets a kernel be launched with more shared memory than the 48 KiB that all kernels get.
bool aotp_kernel_allow(const aotp_model *model, aotp_session *session, size_t kernel,
                       uint32_t shared_bytes);

// Allocates the weights, and streams them to the GPU while checking them. Each beginning, even one
// that failed, needs its end; that is false if anything has failed since, on the model's session.
typedef struct aotp_upload aotp_upload;
bool aotp_weights_begin(aotp_model *model, const aotp_model_options *options, aotp_upload **upload);
bool aotp_weights_end(aotp_model *model, aotp_upload *upload);

#endif
