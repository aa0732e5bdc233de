// The C API of each model in this module, as a table.
#ifndef AOTP_PYTHON_LIBRARY_H
#define AOTP_PYTHON_LIBRARY_H

#include "runtime/api.h"

typedef struct {
  const char *name; // In the package.
  const aotp_signature *(*describe)(void);
  aotp_status (*shapes)(aotp_tensor *, size_t, aotp_tensor *, size_t, size_t *, aotp_message *);
  aotp_status (*load)(const aotp_model_options *, aotp_model **);
  const char *(*model_error)(const aotp_model *);
  void (*unload)(aotp_model *);
  aotp_status (*create)(aotp_model *, const aotp_instance_options *, aotp_instance **);
  const char *(*error)(const aotp_instance *);
  void (*destroy)(aotp_instance *);
  aotp_status (*run)(aotp_instance *, const aotp_tensor *, size_t, const aotp_tensor *, size_t,
                     void *);
  aotp_status (*reset)(aotp_instance *, void *);
  void *(*stream)(const aotp_instance *);
  aotp_status (*wait)(aotp_instance *, void *);
  // These came after release 0.1.0. Each is NULL where a C package has a function of that name.
  aotp_status (*seed)(aotp_instance *, uint64_t, void *);
  aotp_status (*results)(aotp_instance *, const aotp_tensor *, size_t, aotp_tensor *);
  const char *(*method_name)(size_t);
  const aotp_signature *(*method_describe)(const char *);
  aotp_status (*method_shapes)(const char *, aotp_tensor *, size_t, aotp_tensor *, size_t, size_t *,
                               aotp_message *);
  aotp_instance *(*method)(aotp_instance *, const char *);
  size_t (*saved_bytes)(void);
  aotp_status (*save)(aotp_instance *, void *, size_t, void *);
  aotp_status (*restore)(aotp_instance *, const void *, size_t, void *);
  const char *(*metadata)(const char *);
  const char *(*metadata_key)(size_t);
  aotp_status (*update)(aotp_model *, const aotp_model_options *);
  aotp_status (*memory)(aotp_model *, aotp_memory *);
  aotp_memory (*budget)(void);
  const aotp_gpu_info *(*gpu)(const aotp_model *);
  aotp_status (*map)(aotp_instance *, void *, size_t, void **);
  aotp_status (*unmap)(aotp_instance *, void *);
} aotp_library;

// The function, or NULL if its header defines AOTP_OWN_function as 1: AOTP_LACKS_1 then moves NULL
// into the second place.
#define AOTP_OURS(function) AOTP_PICK(AOTP_OWN_##function, function)
#define AOTP_PICK(own, function) AOTP_PICK_EXPANDED(own, function)
#define AOTP_PICK_EXPANDED(own, function) AOTP_SECOND_EXPANDED(AOTP_LACKS_##own, function, ~)
#define AOTP_SECOND_EXPANDED(...) AOTP_SECOND(__VA_ARGS__)
#define AOTP_SECOND(first, second, ...) second
#define AOTP_LACKS_1 ~, NULL

#define AOTP_LIBRARY(name, prefix)                                                                 \
  {                                                                                                \
    name, prefix##_describe, prefix##_shapes, prefix##_load, prefix##_model_error,                 \
        prefix##_unload, prefix##_create, prefix##_error, prefix##_destroy, prefix##_run,          \
        prefix##_reset, prefix##_stream, prefix##_wait, AOTP_OURS(prefix##_seed),                  \
        AOTP_OURS(prefix##_results), AOTP_OURS(prefix##_method_name),                              \
        AOTP_OURS(prefix##_method_describe), AOTP_OURS(prefix##_method_shapes),                    \
        AOTP_OURS(prefix##_method), AOTP_OURS(prefix##_saved_bytes), AOTP_OURS(prefix##_save),     \
        AOTP_OURS(prefix##_restore), AOTP_OURS(prefix##_metadata),                                 \
        AOTP_OURS(prefix##_metadata_key), AOTP_OURS(prefix##_update), AOTP_OURS(prefix##_memory),  \
        AOTP_OURS(prefix##_budget), AOTP_OURS(prefix##_gpu), AOTP_OURS(prefix##_map),              \
        AOTP_OURS(prefix##_unmap)                                                                  \
  }

extern const aotp_library aotp_libraries[];
extern const size_t aotp_library_count;

#endif
