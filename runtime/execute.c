#include "runtime/execute.h"

#include "runtime/ahead.h"
#include "runtime/graph.h"
#include "runtime/tensor_map.h"

#include <string.h>

#define MAX_GRID_X INT32_MAX
#define MAX_GRID_YZ 65535
#define MAX_THREADS 1024
#define MAX_BLOCK_Z 64

static bool block_check(aotp_session *session, const aotp_kernel_info *info,
                        const uint32_t block[3]) {
  const aotp_entry_info takes = info->takes ? *info->takes : (aotp_entry_info){0};
  const uint32_t most = takes.max_threads - 1 < MAX_THREADS ? takes.max_threads : MAX_THREADS;
  const uint64_t face = (uint64_t)block[0] * block[1];
  if (takes.block[0] && memcmp(block, takes.block, sizeof takes.block) != 0)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT,
                       "%s is given a block of %u x %u x %u, where its .reqntid is %u x %u x %u",
                       info->name, block[0], block[1], block[2], takes.block[0], takes.block[1],
                       takes.block[2]);
  return (face && block[2] && block[2] <= MAX_BLOCK_Z && face <= most / block[2]) ||
         aotp_refuse(session, AOTP_ERROR_ARGUMENT,
                     "%s is given a block of %u x %u x %u, where it takes 1 to %u threads, and at "
                     "most %d in z",
                     info->name, block[0], block[1], block[2], most, MAX_BLOCK_Z);
}

bool aotp_launch_check(aotp_instance *instance, size_t kernel, const aotp_launch_shape *shape) {
  const aotp_kernel_info *info = &instance->program->kernels[kernel];
  const int64_t *grid = shape->grid;
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0)
    return false;
  for (int axis = 0; axis < 3; axis++)
    if (grid[axis] < 0 || grid[axis] > (axis ? MAX_GRID_YZ : MAX_GRID_X))
      return aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT,
                         "%s would need a grid of %lld x %lld x %lld, which no GPU can launch; "
                         "use smaller inputs",
                         info->name, (long long)grid[0], (long long)grid[1], (long long)grid[2]);
  return block_check(&instance->session, info, shape->block) &&
         (shape->shared_bytes <= info->shared_bytes ||
          aotp_kernel_allow(instance->model, &instance->session, kernel, shape->shared_bytes));
}

bool aotp_issue(aotp_run *run, const aotp_commands *list, size_t index, void *stream) {
  const aotp_command *command = &list->commands[index];
  aotp_session *session = &run->instance->session;
  aotp_bound_args args;
  aotp_commands_bind(list, index, run->instance->bases, &args);
  if (!aotp_tensor_maps_encode(session, list, index, &args))
    return false;
  if (command->callback) {
    run->label = command->label;
    command->callback(run, args.pointers, stream);
  } else if (!AOTP_CU(session, launch, command->function, command->grid[0], command->grid[1],
                      command->grid[2], command->block[0], command->block[1], command->block[2],
                      command->shared_bytes, stream, args.pointers, NULL)) {
    aotp_message_add(session, " (kernel %s)", command->name);
  }
  return !aotp_failed(run);
}

bool aotp_issue_all(aotp_run *run, const aotp_commands *list) {
  bool ok = true;
  for (size_t i = 0; ok && i < list->count; i++)
    ok = aotp_issue(run, list, i, run->stream);
  return ok;
}

// A buffer that a command is given twice counts once.
static double bytes_touched(const aotp_commands *list, const aotp_command *command) {
  const aotp_command_arg *args = list->args + command->first_arg;
  double bytes = 0;
  for (const aotp_command_arg *arg = args; arg < args + command->arg_count; arg++) {
    uint32_t access = arg->flags;
    for (const aotp_command_arg *earlier = args; earlier < arg; earlier++)
      if (earlier->space == arg->space && earlier->begin == arg->begin)
        access &= ~earlier->flags;
    bytes += (double)(arg->end - arg->begin) *
             (!!(access & AOTP_ARG_READ) + !!(access & AOTP_ARG_WRITE));
  }
  return bytes;
}

static bool command_time(aotp_run *run, size_t index, void *start, void *end) {
  aotp_session *session = &run->instance->session;
  const aotp_command *command = &run->commands.commands[index];
  float milliseconds = 0;
  if (!AOTP_CU(session, event_record, start, run->stream) ||
      !aotp_issue(run, &run->commands, index, run->stream) ||
      !AOTP_CU(session, event_record, end, run->stream) || !AOTP_CU(session, event_wait, end) ||
      !AOTP_CU(session, event_elapsed, &milliseconds, start, end))
    return false;
  aotp_step_trace step = {.step = command->label ? command->label : "",
                          .kernel = command->name,
                          .microseconds = 1000.0 * milliseconds,
                          .math = command->math,
                          .operations = command->operations,
                          .bytes = command->bytes > 0 ? command->bytes
                                                      : bytes_touched(&run->commands, command),
                          .shape.shared_bytes = command->shared_bytes};
  for (int axis = 0; axis < 3; axis++) {
    step.shape.grid[axis] = command->grid[axis];
    step.shape.block[axis] = command->block[axis];
  }
  run->report(run->report_user, &step);
  return true;
}

static bool commands_profile(aotp_run *run) {
  aotp_session *session = &run->instance->session;
  void *start = NULL, *end = NULL;
  bool ok = AOTP_CU(session, event_create, &start, 0) && AOTP_CU(session, event_create, &end, 0);
  for (size_t i = 0; ok && i < run->commands.count; i++)
    ok = command_time(run, i, start, end);
  if (start)
    AOTP_CU(session, event_destroy, start);
  if (end)
    AOTP_CU(session, event_destroy, end);
  return !aotp_failed(run);
}

static bool commands_issue(aotp_run *run) {
  if (run->mode == AOTP_RUN_GRAPH)
    return aotp_graph_run_recorded(run);
  if (run->mode == AOTP_RUN_PROFILED)
    return commands_profile(run);
  return aotp_issue_all(run, &run->commands);
}

// Sizes are the largest that any run has asked for, so every cached graph fits.
static bool scratch_ensure(aotp_run *run) {
  aotp_instance *instance = run->instance;
  for (size_t i = 0; i < AOTP_SCRATCH_AREAS; i++) {
    if (!aotp_area_ensure(instance, &instance->common->scratch[i], run->scratch_bytes[i], 0,
                          AOTP_FOR_WORKSPACE))
      return false;
    instance->bases[AOTP_SPACE_SCRATCH + i] = instance->common->scratch[i].address;
  }
  return true;
}

bool aotp_flush(aotp_run *run) {
  bool ok = !aotp_failed(run) &&
            (run->commands.count == 0 || (scratch_ensure(run) && commands_issue(run)));
  aotp_commands_clear(&run->commands);
  run->scratch_turn = 0;
  return ok;
}

static bool run_issue(aotp_run *run) {
  aotp_instance *instance = run->instance;
  const aotp_signature *signature = &instance->method.signature;
  aotp_graph *graph = run->mode == AOTP_RUN_GRAPH ? aotp_graph_for_sizes(instance) : NULL;
  if (graph)
    return scratch_ensure(run) && aotp_graph_run(run, graph);
  run->segmented = false;
  run->region_count = 0;
  for (size_t i = 0; signature->reads_scalars && i < signature->output_count; i++)
    instance->results[i] = instance->tensors[signature->input_count + i];
  (run->mode == AOTP_RUN_PREPARE ? instance->program->prepare : instance->method.run)(run);
  return aotp_flush(run);
}

bool aotp_execute(aotp_instance *instance, aotp_run_mode mode, void *stream) {
  aotp_run *run = &instance->run;
  bool direct = mode == AOTP_RUN_GRAPH && instance->options.flags & AOTP_NO_GRAPH;
  run->mode = direct ? AOTP_RUN_DIRECT : mode;
  run->stream = stream;
  run->label = NULL;
  run->interrupted = false;
  instance->common->on_default_stream |= !stream;
  if (!aotp_workspace_ensure(instance) ||
      (run->mode == AOTP_RUN_GRAPH && !aotp_ahead_ensure(instance)))
    return false;
  instance->common->captured |= mode == AOTP_RUN_CAPTURED;
  if (mode == AOTP_RUN_PREPARE)
    return run_issue(run);
  if (!aotp_weights_hold(instance->model, &instance->session))
    return false;
  const bool ok = run_issue(run);
  if (ok && run->mode == AOTP_RUN_GRAPH)
    aotp_look_ahead(instance);
  aotp_weights_release(instance->model);
  return ok;
}
