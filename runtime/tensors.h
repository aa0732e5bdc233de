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
// Checks that and their strides, alignment and overlap too, then sets their `bases`.
bool aotp_tensors_bind(aotp_instance *instance, const aotp_tensor *inputs, size_t input_count,
                       const aotp_tensor *outputs, size_t output_count);
// After binding: whether the GPU can use their memory.
bool aotp_tensors_on_gpu(aotp_instance *instance);
// After checking: whether the host can.
bool aotp_tensors_on_host(aotp_instance *instance, const aotp_tensor *inputs,
                          const aotp_tensor *outputs);

// The corner of `room`, which has an output's planned shape, that the latest run filled.
aotp_tensor aotp_result_view(const aotp_instance *instance, size_t output, const aotp_tensor *room);

#endif
