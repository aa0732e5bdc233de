// The calls of program.h with which a run function lists its commands.
#include "runtime/instance.h"

#include "runtime/dtype.h"
#include "runtime/execute.h"
#include "runtime/pointers.h"

#include <string.h>

// An aotp_ptr is a region's number, from 1, above an offset in that region.
#define OFFSET_BITS 40
#define OFFSET_MASK (((uint64_t)1 << OFFSET_BITS) - 1)
#define VALUE_ALIGNMENT 16

void aotp_fail(aotp_run *run, aotp_status status, const char *format, ...) {
  aotp_session *session = &run->instance->session;
  if (aotp_failed(run))
    return;
  va_list args;
  va_start(args, format);
  aotp_refuse_list(session, status, format, args);
  va_end(args);
  if (run->label)
    aotp_message_add(session, " (step: %s)", run->label);
}

bool aotp_failed(const aotp_run *run) {
  return run->instance->session.status != AOTP_OK;
}

static aotp_ptr region_add(aotp_run *run, size_t space, uint64_t begin, uint64_t bytes) {
  if (bytes > OFFSET_MASK || (run->region_count + 1) >> (64 - OFFSET_BITS))
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "a buffer is too large, or there are too many");
  if (aotp_failed(run) ||
      !aotp_host_grow(&run->instance->session, &run->regions, &run->region_capacity,
                      run->region_count + 1, sizeof *run->regions))
    return 0;
  run->regions[run->region_count++] = (aotp_region){(uint32_t)space, begin, begin + bytes};
  return (aotp_ptr)run->region_count << OFFSET_BITS;
}

// NULL for the null pointer, and for a value that is no pointer of this run.
static const aotp_region *region_of(const aotp_run *run, aotp_ptr ptr) {
  size_t number = ptr >> OFFSET_BITS;
  return number && number <= run->region_count ? &run->regions[number - 1] : NULL;
}

static bool index_check(aotp_run *run, const char *what, size_t index, size_t count) {
  if (index >= count)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "there is no %s %zu", what, index);
  return !aotp_failed(run);
}

static aotp_ptr tensor_region(aotp_run *run, size_t index) {
  return region_add(run, AOTP_SPACE_TENSORS + index, 0, run->instance->tensor_bytes[index]);
}

aotp_ptr aotp_input(aotp_run *run, size_t index) {
  const aotp_signature *signature = &run->instance->method.signature;
  return index_check(run, "input", index, signature->input_count) ? tensor_region(run, index) : 0;
}

aotp_ptr aotp_output(aotp_run *run, size_t index) {
  const aotp_signature *signature = &run->instance->method.signature;
  return index_check(run, "output", index, signature->output_count)
             ? tensor_region(run, signature->input_count + index)
             : 0;
}

aotp_ptr aotp_weight(aotp_run *run, size_t index) {
  const aotp_model *model = run->instance->model;
  if (!index_check(run, "weight", index, model->program->weight_count))
    return 0;
  const aotp_weight_info *info = &model->program->weights[index];
  // `prepare` seldom reads state, so it gets a copy only then.
  if (info->kind == AOTP_WEIGHT_STATE && !run->instance->common->state.address &&
      aotp_state_create(run->instance))
    run->instance->bases[AOTP_SPACE_STATE] = run->instance->common->state.address;
  size_t space = info->kind == AOTP_WEIGHT_STATE       ? AOTP_SPACE_STATE
                 : info->kind == AOTP_WEIGHT_LOAD_ONLY ? AOTP_SPACE_LOAD_ONLY
                                                       : AOTP_SPACE_SHARED;
  return region_add(run, space, model->weight_offsets[index], info->bytes);
}

aotp_ptr aotp_generator(aotp_run *run) {
  if (!run->instance->common->generator.address)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "the program draws no random numbers");
  return region_add(run, AOTP_SPACE_GENERATOR, 0, run->instance->common->generator.bytes);
}

aotp_ptr aotp_buffer(aotp_run *run, int64_t offset, int64_t bytes) {
  size_t limit = run->instance->workspace_bytes;
  if (offset < 0 || bytes < 0 || (uint64_t)offset + (uint64_t)bytes > limit)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "%lld bytes at %lld lie outside the workspace of %zu",
              (long long)bytes, (long long)offset, limit);
  return region_add(run, AOTP_SPACE_WORKSPACE, (uint64_t)offset, (uint64_t)bytes);
}

aotp_ptr aotp_scratch(aotp_run *run, int64_t bytes) {
  if (bytes <= 0)
    return 0;
  size_t area = run->scratch_turn++ % AOTP_SCRATCH_AREAS;
  if ((size_t)bytes > run->scratch_bytes[area])
    run->scratch_bytes[area] = (size_t)bytes;
  return region_add(run, AOTP_SPACE_SCRATCH + area, 0, (uint64_t)bytes);
}

const int64_t *aotp_sizes(const aotp_run *run) {
  return run->instance->sizes;
}

uint32_t aotp_alignment(const aotp_run *run, aotp_ptr ptr) {
  const aotp_region *region = region_of(run, ptr);
  uint64_t bits = AOTP_WORKSPACE_ALIGNMENT;
  if (region)
    bits |= (region->begin + (ptr & OFFSET_MASK)) |
            (region->space >= AOTP_SPACE_TENSORS ? AOTP_ALIGNMENT : 0);
  return (uint32_t)(bits & -bits);
}

bool aotp_is_constant(const aotp_run *run, aotp_ptr ptr) {
  const aotp_region *region = region_of(run, ptr);
  return region && region->space == AOTP_SPACE_SHARED && run->mode != AOTP_RUN_PREPARE;
}

const aotp_device *aotp_run_device(const aotp_run *run) {
  return &run->instance->model->gpu.device;
}

aotp_attachment *aotp_attached(aotp_run *run, int slot) {
  return &run->instance->common->attachments[slot];
}

void aotp_step(aotp_run *run, const char *label) {
  run->label = label;
  aotp_work(run, AOTP_MATH_UNKNOWN, 0, 0); // An empty launch has left its own.
}

void aotp_work(aotp_run *run, aotp_math math, double operations, double bytes) {
  run->work = (aotp_step_trace){.math = math, .operations = operations, .bytes = bytes};
}

size_t aotp_kernel_named(aotp_run *run, const char *name) {
  return aotp_kernel_find(run->instance->model, &run->instance->session, name);
}

bool aotp_kernel_usable(const aotp_run *run, size_t kernel) {
  const aotp_model *model = run->instance->model;
  return kernel < model->program->kernel_count && model->kernels[kernel].function;
}

// A view of an empty tensor may point past its buffer's end, so only the buffer must be real.
static aotp_command_arg pointer_record(aotp_run *run, aotp_ptr ptr, uint32_t flags) {
  const aotp_region *region = region_of(run, ptr);
  if (region)
    return (aotp_command_arg){flags, region->space, region->begin + (ptr & OFFSET_MASK),
                              region->begin, region->end};
  if (ptr)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "a pointer argument is no aotp_ptr of this run");
  return (aotp_command_arg){.flags = AOTP_ARG_POINTER};
}

static aotp_command_arg value_record(aotp_run *run, const aotp_arg *arg) {
  aotp_commands *list = &run->commands;
  size_t at = list->value_bytes;
  size_t bytes = ((size_t)arg->bytes + VALUE_ALIGNMENT - 1) / VALUE_ALIGNMENT * VALUE_ALIGNMENT;
  if (aotp_host_grow(&run->instance->session, &list->values, &list->value_capacity, at + bytes + 1,
                     1)) {
    memset(list->values + at, 0, bytes);
    memcpy(list->values + at, arg->value, arg->bytes);
    list->value_bytes += bytes;
  }
  return (aotp_command_arg){.at = at, .begin = at, .end = at + bytes};
}

// See tensor_map.h. The value's `data` is the place of the pointer among the arguments.
static aotp_command_arg map_record(aotp_run *run, const aotp_arg *arg, aotp_command_arg *all,
                                   size_t place) {
  aotp_pixel_map whole = {0}; // A plain map is one of no pixels.
  memcpy(&whole, arg->value, arg->bytes == sizeof whole ? sizeof whole : sizeof whole.map);
  aotp_ptr *data = &whole.map.view.data;
  all[place] = pointer_record(run, *data, arg->flags ^ AOTP_ARG_TENSOR_MAP ^ AOTP_ARG_POINTER);
  *data = place;
  aotp_command_arg value = value_record(run, &AOTP_STRUCT(whole));
  value.flags = AOTP_ARG_TENSOR_MAP;
  return value;
}

static void command_record(aotp_run *run, aotp_command command, const aotp_arg *args,
                           size_t count) {
  aotp_session *session = &run->instance->session;
  aotp_commands *list = &run->commands;
  size_t total = count;
  for (size_t i = 0; count <= AOTP_MAX_ARGS && i < count; i++)
    total += (args[i].flags & AOTP_ARG_TENSOR_MAP) != 0;
  if (total > AOTP_MAX_ARGS || total - count > AOTP_MAX_TENSOR_MAPS)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "%s has over %d arguments, or over %d tensor maps",
              command.name, AOTP_MAX_ARGS, AOTP_MAX_TENSOR_MAPS);
  if (aotp_failed(run) ||
      !aotp_host_grow(session, &list->commands, &list->capacity, list->count + 1, sizeof command) ||
      !aotp_host_grow(session, &list->args, &list->arg_capacity, list->arg_count + total,
                      sizeof *list->args))
    return;
  command.label = run->label;
  command.math = (uint8_t)run->work.math;
  command.operations = run->work.operations;
  command.bytes = run->work.bytes;
  aotp_work(run, AOTP_MATH_UNKNOWN, 0, 0);
  command.first_arg = (uint32_t)list->arg_count;
  command.arg_count = (uint32_t)total;
  list->commands[list->count++] = command;
  for (size_t i = 0, place = count; i < count; i++) {
    aotp_command_arg *all = list->args + command.first_arg;
    all[i] = args[i].flags & AOTP_ARG_TENSOR_MAP ? map_record(run, &args[i], all, place++)
             : args[i].flags & AOTP_ARG_POINTER
                 ? pointer_record(run, *(const aotp_ptr *)args[i].value, args[i].flags)
                 : value_record(run, &args[i]);
  }
  list->arg_count += total;
}

// A package that calls the driver may have memory of its own, whose address is then a value.
static bool value_may_point(aotp_run *run, const aotp_arg *arg, aotp_param_kind kind) {
  uint64_t value;
  memcpy(&value, arg->value, sizeof value);
  const bool is_ours = region_of(run, value) != NULL;
  if (!value || (kind == AOTP_PARAM_ADDRESS && !is_ours))
    return true;
  const aotp_reach reach = aotp_pointer_reach(&run->instance->session, value);
  return reach.by_gpu && (reach.known || !is_ours);
}

static void argument_check(aotp_run *run, const aotp_kernel_info *info, size_t index,
                           const aotp_arg *arg) {
  const aotp_param_info param = info->takes->params[index];
  const size_t bytes = arg->flags & AOTP_ARG_TENSOR_MAP ? sizeof(CuTensorMap) : arg->bytes;
  const bool is_pointer = arg->flags & AOTP_ARG_POINTER;
  if (bytes != param.bytes)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "argument %zu of %s has %zu bytes, where it must have %d",
              index, info->name, bytes, param.bytes);
  else if (is_pointer && param.kind == AOTP_PARAM_FLOAT)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "argument %zu of %s is a pointer, where it must be a float",
              index, info->name);
  else if (arg->flags & AOTP_ARG_SIGNED && param.kind == AOTP_PARAM_FLOAT)
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "argument %zu of %s is an integer, where it must be a float", index, info->name);
  else if (arg->flags & AOTP_ARG_FLOAT && param.kind >= AOTP_PARAM_INTEGER)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "argument %zu of %s is a float, where it must not be",
              index, info->name);
  else if (!is_pointer && param.kind >= AOTP_PARAM_ADDRESS &&
           !value_may_point(run, arg, param.kind))
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "argument %zu of %s is a value, where it must be a pointer; pass it with "
              "AOTP_READS, AOTP_WRITES or AOTP_UPDATES",
              index, info->name);
}

static void arguments_check(aotp_run *run, const aotp_kernel_info *info, const aotp_arg *args,
                            size_t count) {
  count = args ? count : 0;
  if (count != info->takes->param_count)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "%s takes %u arguments, not %zu", info->name,
              (unsigned)info->takes->param_count, count);
  for (size_t i = 0; i < count && !aotp_failed(run); i++)
    argument_check(run, info, i, &args[i]);
}

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  const aotp_model *model = run->instance->model;
  if (!index_check(run, "kernel", kernel, model->program->kernel_count) ||
      !aotp_launch_check(run->instance, kernel, &shape))
    return;
  const aotp_kernel_info *info = &model->program->kernels[kernel];
  if (info->takes)
    arguments_check(run, info, args, count);
  aotp_command command = {.name = info->name,
                          .function = model->kernels[kernel].function,
                          .shared_bytes = shape.shared_bytes,
                          .pdl = model->kernels[kernel].waits,
                          .opaque = info->barrier,
                          .clustered = model->kernels[kernel].clustered};
  for (int axis = 0; axis < 3; axis++) {
    command.grid[axis] = (uint32_t)shape.grid[axis];
    command.block[axis] = shape.block[axis];
  }
  command_record(run, command, args, count);
}

void aotp_call(aotp_run *run, const char *name, aotp_callback *callback, const aotp_arg *args,
               size_t count) {
  command_record(run, (aotp_command){.name = name, .callback = callback}, args, count);
}

bool aotp_read_element(aotp_run *run, aotp_ptr ptr, aotp_dtype dtype, void *element) {
  aotp_instance *instance = run->instance;
  aotp_command_arg place = pointer_record(run, ptr, 0);
  size_t bytes = aotp_dtype_bytes(dtype);
  if (bytes > sizeof(uint64_t) || place.at + bytes > place.end)
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "there is no %s to read there", aotp_dtype_name(dtype));
  if (run->mode == AOTP_RUN_CAPTURED)
    aotp_fail(run, AOTP_ERROR_CAPTURE, "a run that reads from the GPU cannot be captured");
  run->segmented = true;
  return !aotp_failed(run) && aotp_flush(run) &&
         AOTP_CU(&instance->session, download, element, instance->bases[place.space] + place.at,
                 bytes, run->stream) &&
         AOTP_CU(&instance->session, stream_wait, run->stream);
}
