// An instance, and the run in progress on it. One thread at a time uses an instance.
#ifndef AOTP_INSTANCE_H
#define AOTP_INSTANCE_H

#include "runtime/commands.h"
#include "runtime/model.h"
#include "runtime/pointers.h"
#include "runtime/spans.h"

typedef struct {
  uint32_t space;
  uint64_t begin, end;
} aotp_region;

typedef enum {
  AOTP_RUN_GRAPH,
  AOTP_RUN_DIRECT,
  AOTP_RUN_CAPTURED, // Direct, on a stream that the caller is capturing.
  AOTP_RUN_PROFILED,
  AOTP_RUN_PREPARE, // Direct, at load.
} aotp_run_mode;

struct aotp_run {
  aotp_instance *instance;
  aotp_run_mode mode;
  void *stream;
  const char *label;
  aotp_step_trace work;   // What `aotp_work` has stated of the next command.
  aotp_commands commands; // Recorded and not yet issued.
  bool segmented;         // Some commands were issued before the end, to read a scalar.
  bool interrupted;       // Another thread spoiled the capture of a library's call.
  aotp_region *regions;
  size_t region_count, region_capacity;
  size_t scratch_turn, scratch_bytes[AOTP_SCRATCH_AREAS];
  aotp_profile_callback *report;
  void *report_user;
};

typedef struct aotp_graph aotp_graph;

// Device memory that grows on demand.
typedef struct {
  CuAddress address;
  size_t bytes;
} aotp_area;

struct aotp_instance {
  aotp_model *model;
  const aotp_program *program;
  aotp_session session;
  aotp_instance_options options;
  bool created;
  void *stream;
  bool on_default_stream; // Work was queued there, which `stream` does not wait for by itself.
  aotp_run run;

  // Of the latest shapes: the inputs, then the outputs, in the layout that the model uses.
  aotp_tensor *tensors;
  size_t *tensor_bytes;
  aotp_span *spans; // Room to look for overlaps in.
  aotp_seen *seen;
  size_t tensor_count;
  int64_t *sizes;
  size_t workspace_bytes;
  aotp_tensor *results; // The outputs with the shapes that the latest run gave them.

  CuAddress *bases; // Of each space.
  aotp_area state, workspace, scratch[AOTP_SCRATCH_AREAS];
  aotp_area generator;
  uint64_t seeded[2]; // The generator as it was last set; a copy in a stream may still read it.
  bool captured;      // A graph of the caller's points into our memory,
  CuAddress *retired; // so what it outgrows is kept.
  size_t retired_count, retired_capacity;

  aotp_graph *graphs; // The most recently used first.
  aotp_attachment attachments[AOTP_ATTACH_COUNT];

  // For runs on host buffers.
  aotp_area staging;
  size_t reserved_staging_bytes;
  unsigned char *repacked;
  size_t repacked_capacity;
};

// Starts an API call: false for an instance that was not created, or whose context is gone.
bool aotp_instance_enter(aotp_instance *instance);
aotp_status aotp_instance_leave(aotp_instance *instance);
// Comes before a run on the instance's own stream.
bool aotp_default_stream_wait(aotp_instance *instance);
// Runs the model's `prepare` on an instance of its own. Errors go to the model's session.
bool aotp_instance_prepare(aotp_model *model);
// Loses the area's contents if it has to grow.
bool aotp_area_ensure(aotp_instance *instance, aotp_area *area, size_t bytes);
bool aotp_workspace_ensure(aotp_instance *instance);
// The bytes that all inputs and outputs of the latest shapes take, each aligned.
size_t aotp_staging_bytes(const aotp_instance *instance);

#endif
