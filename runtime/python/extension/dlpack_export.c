// Tensor.__dlpack__: exports a tensor to another library.
#include "module.h"

#include "runtime/dtype.h"

#include <stdlib.h>

// A capsule points at the start of one.
typedef struct {
  union {
    DlManaged current;
    DlLegacyManaged legacy;
  } as;
  aotp_tensor tensor; // Holds the shape and strides.
} Exported;

typedef struct {
  bool versioned, ordered, to_host, copied;
} Terms;

#define AS_CODE(dtype, name, bytes, safetensors, dlpack) [dtype] = (dlpack),

DlType aotp_dlpack_type(aotp_dtype dtype) {
  static const uint8_t codes[] = {AOTP_DTYPES(AS_CODE)};
  return (DlType){codes[dtype], (uint8_t)(8 * aotp_dtype_bytes(dtype)), 1};
}

static void deleter(DlManaged *managed) {
  aotp_block_drop(managed->owner);
  free(managed);
}

static void legacy_deleter(DlLegacyManaged *managed) {
  aotp_block_drop(managed->owner);
  free(managed);
}

static void capsule_end(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, DL_CAPSULE))
    deleter(PyCapsule_GetPointer(capsule, DL_CAPSULE));
  else if (PyCapsule_IsValid(capsule, DL_LEGACY_CAPSULE))
    legacy_deleter(PyCapsule_GetPointer(capsule, DL_LEGACY_CAPSULE));
}

// Takes over a hold on the tensor's block, if it succeeds.
static PyObject *capsule_new(const Tensor *self, const Terms *terms) {
  Exported *managed = malloc(sizeof *managed);
  if (!managed)
    return PyErr_NoMemory();
  managed->tensor = self->tensor;
  const DlTensor tensor = {.data = self->tensor.data,
                           .device = aotp_tensor_device(self),
                           .rank = self->tensor.rank,
                           .type = aotp_dlpack_type(self->tensor.dtype),
                           .shape = managed->tensor.shape,
                           .strides = managed->tensor.strides};
  if (terms->versioned)
    managed->as.current = (DlManaged){
        DL_MAJOR, DL_MINOR, self->block, deleter, terms->copied ? DL_COPIED : 0, tensor};
  else
    managed->as.legacy = (DlLegacyManaged){tensor, self->block, legacy_deleter};
  PyObject *capsule =
      PyCapsule_New(managed, terms->versioned ? DL_CAPSULE : DL_LEGACY_CAPSULE, capsule_end);
  if (!capsule)
    free(managed);
  return capsule;
}

static PyObject *tensor_export(const Tensor *self, const Terms *terms) {
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_block_export(self->block, terms->ordered, &session);
  PyEval_RestoreThread(thread);
  if (!ok)
    return aotp_raise(AOTP_MODULE, &session);
  PyObject *capsule = capsule_new(self, terms);
  if (!capsule)
    aotp_block_drop(self->block);
  return capsule;
}

// Leaves both as they are for None.
static bool pair_read(PyObject *pair, const char *name, int32_t *first, int32_t *second) {
  if (pair == Py_None || (PyTuple_Check(pair) && PyArg_ParseTuple(pair, "ii", first, second)))
    return true;
  PyErr_Format(PyExc_TypeError, AOTP_MODULE ": %s must be None or a tuple of two integers", name);
  return false;
}

static bool terms_read(const Tensor *self, PyObject *args, PyObject *keywords, Terms *terms) {
  static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
  PyObject *stream = Py_None, *version = Py_None, *device = Py_None, *copy = Py_None;
  const DlDevice own = aotp_tensor_device(self);
  DlDevice wanted = own;
  int32_t major = 0, minor = 0;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                   &device, &copy) ||
      !pair_read(version, "max_version", &major, &minor) ||
      !pair_read(device, "dl_device", &wanted.type, &wanted.id))
    return false;
  terms->ordered = stream == Py_None || PyLong_AsLongLong(stream) != DL_NO_STREAM;
  terms->versioned = major >= DL_MAJOR;
  terms->to_host = wanted.type == DL_CPU;
  const bool moves = wanted.type != own.type || wanted.id != own.id;
  terms->copied = !PyErr_Occurred() && (copy == Py_None ? moves : PyObject_IsTrue(copy) == 1);
  if (!PyErr_Occurred() && moves && !(terms->to_host && terms->copied))
    PyErr_Format(PyExc_BufferError,
                 AOTP_MODULE ": a tensor on DLPack device (%d, %d) cannot be given on (%d, %d)%s",
                 own.type, own.id, wanted.type, wanted.id, terms->to_host ? " without a copy" : "");
  return !PyErr_Occurred();
}

PyObject *aotp_tensor_dlpack(Tensor *self, PyObject *args, PyObject *keywords) {
  Terms terms;
  if (!terms_read(self, args, keywords, &terms))
    return NULL;
  if (!terms.copied)
    return tensor_export(self, &terms);
  PyObject *copy = aotp_tensor_copy(self, terms.to_host);
  PyObject *capsule = copy ? tensor_export((Tensor *)copy, &terms) : NULL;
  Py_XDECREF(copy);
  return capsule;
}
