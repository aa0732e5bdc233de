// An instance, and the run in progress on it. It has a handle for each method, and one thread at a
// time uses them all.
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
  aotp_trace_callback *report;
  void *report_user;
};

typedef struct aotp_graph aotp_graph;
typedef struct aotp_ahead aotp_ahead;

#define AOTP_RECENT_SIZES 64

typedef struct {
  aotp_graph *first;                  // The most recently used.
  uint64_t turn;                      // Counts runs.
  uint64_t recent[AOTP_RECENT_SIZES]; // A ring of the hashes of each turn's sizes.
  size_t novel;                       // How many runs in a row have had sizes that were not in it.
} aotp_graphs;

// What the methods of an instance share.
typedef struct {
  aotp_instance *methods; // The first is the handle that owns all.
  size_t method_count;
  const aotp_instance *failed; // Holds the latest message.
  bool on_default_stream;      // Work was queued there, which `stream` does not wait for by itself.

  aotp_area state, generator, workspace, staging, scratch[AOTP_SCRATCH_AREAS];
  size_t most_workspace_bytes;   // At the bounds, or 0.
  size_t reserved_staging_bytes; // Allocated only when a run needs any.
  uint64_t seeded[2]; // The generator as it was last set; a copy in a stream may still read it.
  bool captured;      // A graph of the caller's points into our memory,
  aotp_area *retired; // so what it outgrows is kept.
  size_t retired_count, retired_capacity;

  aotp_chooser *chooser;
  void *chooser_user;
  aotp_attachment attachments[AOTP_ATTACH_COUNT];
  unsigned char *repacked; // On the host.
  size_t repacked_capacity;
} aotp_common;

struct aotp_instance {
  aotp_model *model;
  const aotp_program *program;
  aotp_method_info method;
  aotp_common *common;
  aotp_session session;
  aotp_instance_options options;
  bool created;
  bool prepares; // It only runs the model's `prepare`.
  void *stream;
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
  aotp_graphs graphs;
  aotp_ahead *ahead; // NULL until a method with dynamic sizes runs as a graph.
};

// Starts an API call: false for an instance that was not created, or whose context is gone.
bool aotp_instance_enter(aotp_instance *instance);
aotp_status aotp_instance_leave(aotp_instance *instance);
// Comes before a run on the instance's own stream.
bool aotp_default_stream_wait(aotp_instance *instance);

// An instance that runs the model's `prepare`, or NULL if there is none. It must be destroyed even
// on failure. Errors go to the model's session.
bool aotp_preparer_create(aotp_model *model, aotp_instance **preparer);
bool aotp_preparer_run(aotp_instance *preparer);

// Loses the area's contents if it has to grow. It then doubles at least, so that growing shapes
// allocate seldom, but not past `most` bytes if those are enough.
bool aotp_area_ensure(aotp_instance *instance, aotp_area *area, size_t bytes, size_t most,
                      aotp_purpose purpose);
bool aotp_workspace_ensure(aotp_instance *instance);

bool aotp_state_create(aotp_instance *instance);
bool aotp_generator_create(aotp_instance *instance);

#endif
