// What the files that speak to Python share. The build sets Py_LIMITED_API, and AOTP_MODULE to the
// package's name. Functions that return NULL or false have set an exception.
#ifndef AOTP_PYTHON_MODULE_H
#define AOTP_PYTHON_MODULE_H

#include <Python.h>

#include "call.h"

// Python's tables hold functions as `void *`, which ISO C has no cast for.
#define AOTP_SLOT(slot, function)                                                                  \
  { slot, __extension__(void *)(function) }
#define AOTP_METHOD(function) ((PyCFunction)(void (*)(void))(function))

// A finished result, or a copy of one. Its layout has no negative strides.
typedef struct {
  PyObject base;
  aotp_tensor tensor;
  Block *block;
} Tensor;

// A loaded model, or a handle to another of its methods.
typedef struct {
  PyObject base;
  PyObject *owner; // The Model that holds the engine; NULL if that is this one.
  Engine *engine;
  Method method;
  PyObject *results_type; // A tuple with the outputs' names.
} Model;

// Set once, at import.
typedef struct {
  PyTypeObject *tensor_type, *info_type;
  PyObject *error_type;
  PyObject *dlpack, *dlpack_device, *stream, *max_version, *requires_grad; // Names,
  PyObject *is_neg, *is_conj;                                              // as are these.
  PyObject *version, *no_arguments;
} Shared;

extern Shared aotp_python;

// ---- errors.c ----

// Raises the session's error as "WHO: message". Returns NULL.
PyObject *aotp_raise(const char *who, const aotp_session *session);
// Adds a note to the exception that is being raised. The format is PyUnicode_FromFormat's.
void aotp_raise_with_note(const char *format, ...);

// ---- tensor.c ----

extern PyType_Spec aotp_tensor_spec;
// Takes over the caller's hold on `block`, even on failure.
PyObject *aotp_tensor_new(const aotp_tensor *layout, Block *block);
PyObject *aotp_tensor_copy(const Tensor *self, bool to_host);
PyObject *aotp_tensor_from_bytes(PyObject *module, PyObject *args, PyObject *keywords);
DlDevice aotp_tensor_device(const Tensor *self);
// Calls a function of _convert.py: with `first` alone where `second` is NULL.
PyObject *aotp_convert(const char *function, PyObject *first, PyObject *second, PyObject *third);
// A tuple, with None for each size that equals `none`.
PyObject *aotp_sizes_tuple(const int64_t *sizes, int count, int64_t none);

// ---- dlpack_export.c ----

DlType aotp_dlpack_type(aotp_dtype dtype);
PyObject *aotp_tensor_dlpack(Tensor *self, PyObject *args, PyObject *keywords);

// ---- dlpack_import.c ----

// Sets the call's `inputs` and `stream` from a tuple of the right length.
bool aotp_inputs_import(Call *call, PyObject *args);
void aotp_input_release(Input *input);

// ---- model.c ----

extern PyType_Spec aotp_model_spec;
PyObject *aotp_model_names(void);
PyObject *aotp_model_method(Model *self, PyObject *name);
// Raises unless `offered`: a C package may have taken the name of a function that `what` needs.
bool aotp_model_offers(const Model *self, bool offered, const char *what);

// ---- model_members.c ----

extern PyMethodDef aotp_model_methods[];
extern PyGetSetDef aotp_model_properties[];
extern PyStructSequence_Desc aotp_info_description;
PyObject *aotp_infos_tuple(const aotp_tensor_info *infos, size_t count);

#endif
