// A loaded model: the context, the kernels and the weights that its instances share. Any thread may
// read it. An update changes what the weights hold, and never where they lie.
#ifndef AOTP_MODEL_H
#define AOTP_MODEL_H

#include "runtime/api.h"
#include "runtime/memory.h"

#include <pthread.h>

typedef struct {
  void *function;
  bool waits;     // The code that was loaded has griddepcontrol.
  bool clustered; // It fixes the size of its clusters.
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
  aotp_area shared, first_state, load_only;
  aotp_ledger ledger;

  pthread_mutex_t lock; // Guards the rest.
  pthread_cond_t changed;
  size_t readers; // Calls that are queuing work that reads the weights.
  bool updating, half_updated;
  void *relayout_module, *relayout; // Loaded when first needed.
  bool lacks_compiler;              // For that kernel.
};

// The weights stay as they are in between. The first is false, and needs no second, if they are not
// fit for use.
bool aotp_weights_hold(aotp_model *model, aotp_session *session);
void aotp_weights_release(aotp_model *model);

bool aotp_kernels_load(aotp_model *model);
// The kernel's index, or the number of kernels after refusing the name.
size_t aotp_kernel_find(const aotp_model *model, aotp_session *session, const char *name);
// Lets a kernel be launched with more shared memory than the 48 KiB that all kernels get.
bool aotp_kernel_allow(const aotp_model *model, aotp_session *session, size_t kernel,
                       uint32_t shared_bytes);

typedef enum {
  AOTP_UPLOAD_FIRST, // Allocates the weights once the file's header is found right.
  AOTP_UPLOAD_DRY,   // Only checks the file; `aotp_weights_replace` may follow.
} aotp_upload_mode;

// Streams the weights to the GPU while checking them. Each beginning, even one that failed, needs
// its end. All are false if anything has failed since the beginning, on the model's session.
typedef struct aotp_upload aotp_upload;
bool aotp_weights_begin(aotp_model *model, const aotp_model_options *options, aotp_upload_mode mode,
                        aotp_upload **upload);
bool aotp_weights_finish(aotp_model *model, aotp_upload *upload);
// Reads the same open file again, over the weights on the GPU, and finishes.
bool aotp_weights_replace(aotp_model *model, aotp_upload *upload);
bool aotp_weights_end(aotp_model *model, aotp_upload *upload);
bool aotp_load_only_allocate(aotp_model *model);

#endif
