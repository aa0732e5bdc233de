// Checks the tensors of a call against the model, and derives the layout of a run from them.
#ifndef AOTP_TENSORS_H
#define AOTP_TENSORS_H

#include "runtime/instance.h"

// Both set the instance's `tensors`, `tensor_bytes`, `sizes` and `workspace_bytes`.
bool aotp_tensors_plan(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count);
bool aotp_tensors_plan_largest(aotp_instance *instance);

// Plans, then checks the count, type and shape of all tensors, and that they have data.
bool aotp_tensors_check(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count,
                        const aotp_tensor *outputs, size_t output_count);

// The caller's tensors, once they have been checked. An index counts the inputs, then the outputs.
typedef struct {
  const aotp_tensor *inputs, *outputs;
} aotp_given;

const aotp_tensor *aotp_given_at(const aotp_instance *instance, aotp_given given, size_t index);
bool aotp_tensor_is_written(const aotp_instance *instance, size_t index);
// Whether kernels can use a device tensor as it is.
bool aotp_tensor_fits(const aotp_instance *instance, size_t index, const aotp_tensor *given);

// For device tensors: checks that none that is written shares memory, within itself or with
// another.
bool aotp_tensors_apart(aotp_instance *instance, aotp_given given);
// Each checks that its side can use their memory.
bool aotp_tensors_on_gpu(aotp_instance *instance, aotp_given given);
bool aotp_tensors_on_host(aotp_instance *instance, aotp_given given);

// The corner of `room`, which has an output's planned shape, that the latest run filled.
aotp_tensor aotp_result_view(const aotp_instance *instance, size_t output, const aotp_tensor *room);

#endif
