// The module _native. Importing it touches no driver.
#include "module.h"

Shared aotp_python;

static PyMethodDef functions[] = {
    {"from_bytes", AOTP_METHOD(aotp_tensor_from_bytes), METH_VARARGS | METH_KEYWORDS,
     "from_bytes(data, dtype, shape)\n--\n\nA Tensor on the host, from row-major elements."},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = AOTP_MODULE "._native",
    .m_size = -1,
    .m_methods = functions,
};

static bool shared_make(Shared *shared) {
  return (shared->tensor_type = (PyTypeObject *)PyType_FromSpec(&aotp_tensor_spec)) &&
         (shared->info_type = PyStructSequence_NewType(&aotp_info_description)) &&
         (shared->error_type = PyErr_NewExceptionWithDoc(
              AOTP_MODULE ".Error", "A failure of the GPU, its driver or the model; see `status`.",
              PyExc_RuntimeError, NULL)) &&
         (shared->dlpack = PyUnicode_InternFromString("__dlpack__")) &&
         (shared->dlpack_device = PyUnicode_InternFromString("__dlpack_device__")) &&
         (shared->stream = PyUnicode_InternFromString("stream")) &&
         (shared->max_version = PyUnicode_InternFromString("max_version")) &&
         (shared->requires_grad = PyUnicode_InternFromString("requires_grad")) &&
         (shared->is_neg = PyUnicode_InternFromString("is_neg")) &&
         (shared->is_conj = PyUnicode_InternFromString("is_conj")) &&
         (shared->version = Py_BuildValue("(ii)", DL_MAJOR, DL_MINOR)) &&
         (shared->no_arguments = PyTuple_New(0));
}

// Takes `value` over; it may be NULL, with an exception.
static bool add_new(PyObject *module, const char *name, PyObject *value) {
  bool ok = PyModule_AddObjectRef(module, name, value) == 0;
  Py_XDECREF(value);
  return ok;
}

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (aotp_python.no_arguments || shared_make(&aotp_python)) &&
      add_new(module, "Model", PyType_FromSpec(&aotp_model_spec)) &&
      add_new(module, "models", aotp_model_names()) &&
      PyModule_AddType(module, aotp_python.tensor_type) == 0 &&
      PyModule_AddType(module, aotp_python.info_type) == 0 &&
      PyModule_AddObjectRef(module, "Error", aotp_python.error_type) == 0)
    return module;
  Py_XDECREF(module);
  return NULL;
}
