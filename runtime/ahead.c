#include "runtime/ahead.h"

#include "runtime/graph.h"
#include "runtime/tensors.h"

#include <stdlib.h>
#include <string.h>

struct aotp_ahead {
  aotp_tensor *latest, *expected; // Inputs, of which only the shapes matter.
  // These stand in for the instance's. Between runs, `bases` are the latest run's: a caller who
  // passes a cache back in mostly has two buffers that take turns.
  aotp_tensor *tensors;
  size_t *tensor_bytes;
  int64_t *sizes;
  CuAddress *bases;
  size_t workspace_bytes;
};

void aotp_ahead_free(aotp_instance *instance) {
  aotp_ahead *ahead = instance->ahead;
  if (!ahead)
    return;
  free(ahead->latest);
  free(ahead->expected);
  free(ahead->tensors);
  free(ahead->tensor_bytes);
  free(ahead->sizes);
  free(ahead->bases);
  free(ahead);
  instance->ahead = NULL;
}

bool aotp_ahead_ensure(aotp_instance *instance) {
  if (instance->ahead || instance->method.size_count == 0 ||
      instance->method.signature.reads_scalars)
    return true;
  aotp_session *session = &instance->session;
  const size_t inputs = instance->method.signature.input_count, count = instance->tensor_count;
  if (!(instance->ahead = aotp_host_alloc(session, 1, sizeof(aotp_ahead))))
    return false;
  *instance->ahead = (aotp_ahead){
      .latest = aotp_host_alloc(session, inputs, sizeof(aotp_tensor)),
      .expected = aotp_host_alloc(session, inputs, sizeof(aotp_tensor)),
      .tensors = aotp_host_alloc(session, count, sizeof(aotp_tensor)),
      .tensor_bytes = aotp_host_alloc(session, count, sizeof(size_t)),
      .sizes = aotp_host_alloc(session, instance->method.size_count, sizeof(int64_t)),
      .bases = aotp_host_alloc(session, AOTP_SPACE_TENSORS + count, sizeof(CuAddress))};
  if (session->status != AOTP_OK)
    aotp_ahead_free(instance);
  return instance->ahead != NULL;
}

// Expects each size to change as it just did. Tells whether this run's were expected.
static bool shapes_extrapolate(aotp_ahead *ahead, const aotp_tensor *inputs, size_t count) {
  bool came_true = true;
  for (size_t i = 0; i < count; i++) {
    ahead->expected[i].rank = inputs[i].rank;
    for (int dim = 0; dim < inputs[i].rank; dim++) {
      const int64_t size = inputs[i].shape[dim];
      came_true &= size == ahead->expected[i].shape[dim];
      ahead->expected[i].shape[dim] =
          (int64_t)(2 * (uint64_t)size - (uint64_t)ahead->latest[i].shape[dim]);
      ahead->latest[i].shape[dim] = size;
    }
  }
  return came_true;
}

static void plans_swap(aotp_instance *instance, aotp_ahead *ahead) {
  const aotp_ahead other = *ahead;
  ahead->tensors = instance->tensors;
  ahead->tensor_bytes = instance->tensor_bytes;
  ahead->sizes = instance->sizes;
  ahead->bases = instance->bases;
  ahead->workspace_bytes = instance->workspace_bytes;
  instance->tensors = other.tensors;
  instance->tensor_bytes = other.tensor_bytes;
  instance->sizes = other.sizes;
  instance->bases = other.bases;
  instance->workspace_bytes = other.workspace_bytes;
}

// A library is never called on guessed pointers.
static bool has_only_kernels(const aotp_commands *list) {
  for (size_t i = 0; i < list->count; i++)
    if (list->commands[i].callback)
      return false;
  return list->count > 0;
}

static void graph_prepare(aotp_instance *instance, aotp_ahead *ahead) {
  aotp_run *run = &instance->run;
  memcpy(ahead->bases, instance->bases, AOTP_SPACE_TENSORS * sizeof(CuAddress));
  plans_swap(instance, ahead);
  if (aotp_tensors_plan(instance, ahead->expected, instance->method.signature.input_count) &&
      !aotp_graph_exists(instance)) {
    run->region_count = 0;
    run->label = NULL;
    instance->method.run(run);
    if (!aotp_failed(run) && has_only_kernels(&run->commands))
      aotp_graph_prepare(run);
    aotp_commands_clear(&run->commands);
    run->scratch_turn = 0;
  }
  plans_swap(instance, ahead);
}

void aotp_look_ahead(aotp_instance *instance) {
  aotp_ahead *ahead = instance->ahead;
  if (!ahead || !aotp_graphs_may_look_ahead(instance) || instance->run.segmented ||
      instance->common->chooser)
    return;
  const aotp_session session = instance->session;
  if (shapes_extrapolate(ahead, instance->tensors, instance->method.signature.input_count))
    graph_prepare(instance, ahead);
  memcpy(ahead->bases, instance->bases,
         (AOTP_SPACE_TENSORS + instance->tensor_count) * sizeof(CuAddress));
  instance->session = session;
}
