// The class Tensor.
#include "module.h"

#include "runtime/dtype.h"
#include "runtime/layout.h"

#include <string.h>

PyObject *aotp_tensor_new(const aotp_tensor *layout, Block *block) {
  Tensor *self = (Tensor *)PyType_GenericAlloc(aotp_python.tensor_type, 0);
  if (!self) {
    aotp_block_drop(block);
    return NULL;
  }
  self->tensor = *layout;
  self->tensor.data = block->data;
  self->block = block;
  return &self->base;
}

static void tensor_free(Tensor *self) {
  aotp_block_drop(self->block);
  PyObject_Free(self);
  Py_DECREF(aotp_python.tensor_type);
}

PyObject *aotp_tensor_copy(const Tensor *self, bool to_host) {
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  Block *copy = aotp_block_copy(self->block, aotp_layout_bytes(&self->tensor), to_host, &session);
  PyEval_RestoreThread(thread);
  return copy ? aotp_tensor_new(&self->tensor, copy) : aotp_raise(AOTP_MODULE, &session);
}

DlDevice aotp_tensor_device(const Tensor *self) {
  Pool *pool = self->block->pool;
  return pool ? (DlDevice){DL_CUDA, aotp_pool_device(pool)->ordinal} : (DlDevice){DL_CPU, 0};
}

PyObject *aotp_sizes_tuple(const int64_t *sizes, int count, int64_t none) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) {
    PyObject *size = sizes[i] == none ? Py_NewRef(Py_None) : PyLong_FromLongLong(sizes[i]);
    if (!size || PyTuple_SetItem(tuple, i, size) != 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

// ---- from_bytes ----

// Also sets the bytes that the tensor takes.
static bool shape_read(PyObject *shape, aotp_tensor *tensor, size_t *bytes) {
  const Py_ssize_t rank = PySequence_Size(shape);
  bool fits = rank <= AOTP_MAX_RANK;
  *bytes = aotp_dtype_bytes(tensor->dtype);
  for (; fits && tensor->rank < rank && !PyErr_Occurred(); tensor->rank++) {
    PyObject *item = PySequence_GetItem(shape, tensor->rank);
    const int64_t size = tensor->shape[tensor->rank] = item ? PyLong_AsLongLong(item) : 0;
    Py_XDECREF(item);
    fits = size >= 0 && !__builtin_mul_overflow(*bytes, (size_t)size, bytes);
  }
  if (!fits && !PyErr_Occurred())
    PyErr_Format(PyExc_ValueError, AOTP_MODULE ": %R is not a shape of at most %d dimensions",
                 shape, AOTP_MAX_RANK);
  aotp_layout_set_row_major(tensor);
  return !PyErr_Occurred();
}

static PyObject *tensor_holding(PyObject *data, const char *dtype, PyObject *shape) {
  aotp_tensor tensor = {.dtype = aotp_dtype_named(dtype), .strided = 1};
  size_t bytes;
  if (!tensor.dtype)
    return PyErr_Format(PyExc_ValueError, AOTP_MODULE ": '%s' is not a type such as 'bfloat16'",
                        dtype);
  if (!shape_read(shape, &tensor, &bytes))
    return NULL;
  if (bytes != (size_t)PyBytes_Size(data))
    return PyErr_Format(PyExc_ValueError, AOTP_MODULE ": %s of shape %R takes %zu bytes, not %zd",
                        dtype, shape, bytes, PyBytes_Size(data));
  aotp_session session = {0};
  Block *block = aotp_block_on_host(bytes, &session);
  if (!block)
    return aotp_raise(AOTP_MODULE, &session);
  memcpy(block->data, PyBytes_AsString(data), bytes);
  return aotp_tensor_new(&tensor, block);
}

// No "y#": built with the headers of Python 3.13, it fails under 3.12 and earlier.
PyObject *aotp_tensor_from_bytes(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
  static char *names[] = {"data", "dtype", "shape", NULL};
  PyObject *given, *shape;
  const char *dtype;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OsO:from_bytes", names, &given, &dtype, &shape))
    return NULL;
  PyObject *data = PyBytes_FromObject(given);
  PyObject *tensor = data ? tensor_holding(data, dtype, shape) : NULL;
  Py_XDECREF(data);
  return tensor;
}

// ---- Members ----

static PyObject *tensor_shape(Tensor *self, void *Py_UNUSED(closure)) {
  return aotp_sizes_tuple(self->tensor.shape, self->tensor.rank, INT64_MIN);
}

static PyObject *tensor_strides(Tensor *self, void *Py_UNUSED(closure)) {
  return aotp_sizes_tuple(self->tensor.strides, self->tensor.rank, INT64_MIN);
}

static PyObject *tensor_dtype(Tensor *self, void *Py_UNUSED(closure)) {
  return PyUnicode_FromString(aotp_dtype_name(self->tensor.dtype));
}

static PyObject *tensor_device(Tensor *self, void *Py_UNUSED(closure)) {
  return self->block->pool ? PyLong_FromLong(aotp_tensor_device(self).id) : Py_NewRef(Py_None);
}

static PyObject *tensor_address(Tensor *self, void *Py_UNUSED(closure)) {
  return PyLong_FromVoidPtr(self->tensor.data);
}

static PyObject *tensor_dlpack_device(Tensor *self, PyObject *Py_UNUSED(args)) {
  const DlDevice device = aotp_tensor_device(self);
  return Py_BuildValue("(ii)", device.type, device.id);
}

static PyObject *tensor_to_host(Tensor *self, PyObject *Py_UNUSED(args)) {
  return self->block->pool ? aotp_tensor_copy(self, true) : Py_NewRef(&self->base);
}

static PyObject *tensor_tobytes(Tensor *self, PyObject *Py_UNUSED(args)) {
  PyObject *host = tensor_to_host(self, NULL);
  if (!host)
    return NULL;
  aotp_tensor rows = self->tensor;
  aotp_layout_set_row_major(&rows);
  PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)aotp_layout_bytes(&rows));
  if (bytes) {
    rows.data = PyBytes_AsString(bytes);
    aotp_layout_copy(&rows, &((Tensor *)host)->tensor);
  }
  Py_DECREF(host);
  return bytes;
}

PyObject *aotp_convert(const char *function, PyObject *first, PyObject *second, PyObject *third) {
  PyObject *module = PyImport_ImportModule(AOTP_MODULE "._convert");
  PyObject *result =
      module ? PyObject_CallMethod(module, function, second ? "OOO" : "(O)", first, second, third)
             : NULL;
  Py_XDECREF(module);
  return result;
}

static PyObject *tensor_tolist(Tensor *self, PyObject *Py_UNUSED(args)) {
  return aotp_convert("to_list", &self->base, NULL, NULL);
}

static PyObject *tensor_array(Tensor *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"dtype", "copy", NULL};
  PyObject *dtype = Py_None, *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy))
    return NULL;
  return aotp_convert("to_numpy", &self->base, dtype, copy);
}

static PyObject *tensor_repr(Tensor *self) {
  PyObject *shape = tensor_shape(self, NULL), *device = shape ? tensor_device(self, NULL) : NULL;
  PyObject *text = device ? PyUnicode_FromFormat(AOTP_MODULE ".Tensor(%s, shape=%R, device=%R)",
                                                 aotp_dtype_name(self->tensor.dtype), shape, device)
                          : NULL;
  Py_XDECREF(shape);
  Py_XDECREF(device);
  return text;
}

static PyGetSetDef properties[] = {
    {"shape", (getter)tensor_shape, NULL, "The sizes, as a tuple.", NULL},
    {"strides", (getter)tensor_strides, NULL, "In elements.", NULL},
    {"dtype", (getter)tensor_dtype, NULL, "PyTorch's name for the type, such as 'bfloat16'.", NULL},
    {"device", (getter)tensor_device, NULL, "The GPU's number, or None on the host.", NULL},
    {"_address", (getter)tensor_address, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"__dlpack__", AOTP_METHOD(aotp_tensor_dlpack), METH_VARARGS | METH_KEYWORDS,
     "__dlpack__($self, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"},
    {"__dlpack_device__", AOTP_METHOD(tensor_dlpack_device), METH_NOARGS, NULL},
    {"__array__", AOTP_METHOD(tensor_array), METH_VARARGS | METH_KEYWORDS,
     "__array__($self, dtype=None, copy=None)\n--\n\nTypes that NumPy lacks become float32."},
    {"to_host", AOTP_METHOD(tensor_to_host), METH_NOARGS,
     "to_host($self)\n--\n\nA Tensor on the host with the same type, shape and strides."},
    {"tobytes", AOTP_METHOD(tensor_tobytes), METH_NOARGS,
     "tobytes($self)\n--\n\nThe elements in row-major order."},
    {"tolist", AOTP_METHOD(tensor_tolist), METH_NOARGS,
     "tolist($self)\n--\n\nThe elements as nested lists of Python's numbers."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A result. Any library takes it with its from_dlpack, without a copy."},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    AOTP_SLOT(Py_tp_repr, tensor_repr),
    AOTP_SLOT(Py_tp_dealloc, tensor_free),
    {0},
};

PyType_Spec aotp_tensor_spec = {
    .name = AOTP_MODULE ".Tensor",
    .basicsize = sizeof(Tensor),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
