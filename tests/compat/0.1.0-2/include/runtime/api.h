// The runtime's entry points. A library exports each under its model's name (templates/model.h.in
// has the contracts); a C package's own sources may call them as they are, on `aotp_this_program`.
#ifndef AOTP_API_H
#define AOTP_API_H

#include "runtime/program.h"

typedef struct aotp_model aotp_model;
typedef struct aotp_instance aotp_instance;

// NAME_load, NAME_model_error, NAME_unload. A failed load still gives a handle, which holds the
// message and must be unloaded; it is NULL only when the host has no memory for one.
aotp_status aotp_model_load(const aotp_program *program, const aotp_model_options *options,
                            aotp_model **model);
const char *aotp_model_error(const aotp_model *model);
void aotp_model_unload(aotp_model *model);

// NAME_create, NAME_error, NAME_destroy; a failed create gives a handle in the same way.
aotp_status aotp_instance_create(aotp_model *model, const aotp_instance_options *options,
                                 aotp_instance **instance);
const char *aotp_instance_error(const aotp_instance *instance);
void aotp_instance_destroy(aotp_instance *instance);

// NAME_shapes; needs no GPU. Reads the rank and shape of each input, and sets the type and strides
// that a run expects of it; sets all but `data` of each output. `workspace_bytes` and `why` may be
// NULL.
aotp_status aotp_program_shapes(const aotp_program *program, aotp_tensor *inputs,
                                size_t input_count, aotp_tensor *outputs, size_t output_count,
                                size_t *workspace_bytes, aotp_message *why);

// NAME_reserve: the workspace for inputs of these shapes; NULL stands for the declared bounds.
aotp_status aotp_instance_reserve(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count);
// NAME_run: device buffers, in exactly the layout that `aotp_program_shapes` gives. Asynchronous.
aotp_status aotp_instance_run(aotp_instance *instance, const aotp_tensor *inputs,
                              size_t input_count, const aotp_tensor *outputs, size_t output_count,
                              void *stream);
// NAME_run_host: host buffers in any layout. Returns when the outputs are there.
aotp_status aotp_instance_run_host(aotp_instance *instance, const aotp_tensor *inputs,
                                   size_t input_count, const aotp_tensor *outputs,
                                   size_t output_count);
// NAME_profile: one run on device buffers, step by step. Returns when it has ended.
aotp_status aotp_instance_profile(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count, const aotp_tensor *outputs,
                                  size_t output_count, aotp_profile_callback *callback, void *user);
// NAME_results: the outputs of the latest run, cut to the shapes that its data gave them.
aotp_status aotp_instance_results(aotp_instance *instance, const aotp_tensor *outputs,
                                  size_t output_count, aotp_tensor *results);
// NAME_reset: state as it was at load, in the order of `stream`.
aotp_status aotp_instance_reset(aotp_instance *instance, void *stream);
// NAME_seed: starts the instance's random numbers anew, in the order of `stream`.
aotp_status aotp_instance_seed(aotp_instance *instance, uint64_t seed, void *stream);

// For programs with no CUDA headers: NAME_stream (the instance's own), NAME_wait, NAME_alloc,
// NAME_free, NAME_upload and NAME_download (both return when the copy is done), NAME_launch.
void *aotp_instance_stream(const aotp_instance *instance);
aotp_status aotp_instance_wait(aotp_instance *instance, void *stream);
aotp_status aotp_instance_alloc(aotp_instance *instance, size_t bytes, void **device);
aotp_status aotp_instance_free(aotp_instance *instance, void *device);
aotp_status aotp_instance_upload(aotp_instance *instance, void *device, const void *host,
                                 size_t bytes, void *stream);
aotp_status aotp_instance_download(aotp_instance *instance, void *host, const void *device,
                                   size_t bytes, void *stream);
aotp_status aotp_instance_launch(aotp_instance *instance, const char *kernel,
                                 const aotp_launch_shape *shape, void **args, void *stream);

#endif
