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
  aotp_status (*reserve)(aotp_instance *, const aotp_tensor *, size_t);
  aotp_status (*run)(aotp_instance *, const aotp_tensor *, size_t, const aotp_tensor *, size_t,
                     void *);
  aotp_status (*reset)(aotp_instance *, void *);
  void *(*stream)(const aotp_instance *);
  aotp_status (*wait)(aotp_instance *, void *);
  aotp_status (*seed)(aotp_instance *, uint64_t, void *); // NULL if a C package has the name.
  aotp_status (*results)(aotp_instance *, const aotp_tensor *, size_t, aotp_tensor *); // Likewise.
} aotp_library;

#define AOTP_LIBRARY(name, prefix)                                                                 \
  {                                                                                                \
    name, prefix##_describe, prefix##_shapes, prefix##_load, prefix##_model_error,                 \
        prefix##_unload, prefix##_create, prefix##_error, prefix##_destroy, prefix##_reserve,      \
        prefix##_run, prefix##_reset, prefix##_stream, prefix##_wait, prefix##_seed,               \
        prefix##_results                                                                           \
  }

extern const aotp_library aotp_libraries[];
extern const size_t aotp_library_count;

#endif
