// Gets a run's commands to the GPU: as a graph, one by one, or one by one under a stopwatch.
#ifndef AOTP_EXECUTE_H
#define AOTP_EXECUTE_H

#include "runtime/instance.h"

// Runs the model on the tensors whose addresses are in the instance's `bases`.
bool aotp_execute(aotp_instance *instance, aotp_run_mode mode, void *stream);
// Issues the commands recorded so far, and forgets them.
bool aotp_flush(aotp_run *run);
// Flushes, waits, and copies one element of up to 8 bytes to the host.
bool aotp_read_element(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype, void *element);
// False if the grid is empty, and after refusing a shape that the GPU cannot launch.
bool aotp_launch_check(aotp_instance *instance, size_t kernel, const aotp_launch_shape *shape);
bool aotp_issue(aotp_run *run, const aotp_commands *list, size_t index, void *stream);
// One by one, on the run's stream.
bool aotp_issue_all(aotp_run *run, const aotp_commands *list);

#endif
