// What a Model has besides being called.
#include "module.h"

#include "runtime/dtype.h"

// Takes back the GIL, and gives None or raises.
static PyObject *finish(const Model *self, PyThreadState *thread, bool ok,
                        const aotp_session *session) {
  PyEval_RestoreThread(thread);
  return ok ? Py_NewRef(Py_None) : aotp_raise(self->method.signature->name, session);
}

// ---- State and weights ----

static PyObject *model_reset(Model *self, PyObject *Py_UNUSED(args)) {
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  return finish(self, thread, aotp_engine_reset(self->engine, &session), &session);
}

static PyObject *model_seed(Model *self, PyObject *given) {
  PyObject *number = PyNumber_Index(given);
  uint64_t seed = number ? PyLong_AsUnsignedLongLong(number) : 0;
  Py_XDECREF(number);
  if (PyErr_Occurred())
    return NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  return finish(self, thread, aotp_engine_seed(self->engine, seed, &session), &session);
}

static PyObject *model_save_state(Model *self, PyObject *Py_UNUSED(args)) {
  const aotp_library *library = self->engine->library;
  if (!aotp_model_offers(self, library->save && library->saved_bytes, "save_state"))
    return NULL;
  const size_t bytes = library->saved_bytes();
  PyObject *state = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)bytes);
  if (!state)
    return NULL;
  char *data = PyBytes_AsString(state);
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  PyObject *none =
      finish(self, thread, aotp_engine_save(self->engine, data, bytes, &session), &session);
  if (!none)
    Py_CLEAR(state);
  Py_XDECREF(none);
  return state;
}

static PyObject *model_restore_state(Model *self, PyObject *given) {
  const bool offered = aotp_model_offers(self, self->engine->library->restore, "restore_state");
  PyObject *state = offered ? PyBytes_FromObject(given) : NULL;
  if (!state)
    return NULL;
  const char *data = PyBytes_AsString(state);
  const size_t bytes = (size_t)PyBytes_Size(state);
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  PyObject *none =
      finish(self, thread, aotp_engine_restore(self->engine, data, bytes, &session), &session);
  Py_DECREF(state);
  return none;
}

static PyObject *model_update(Model *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"weights", NULL};
  PyObject *weights = Py_None, *path = NULL;
  if (!aotp_model_offers(self, self->engine->library->update, "update") ||
      !PyArg_ParseTupleAndKeywords(args, keywords, "|O:update", names, &weights) ||
      (weights != Py_None && !PyUnicode_FSConverter(weights, &path)))
    return NULL;
  const char *text = path ? PyBytes_AsString(path) : NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  PyObject *none = finish(self, thread, aotp_engine_update(self->engine, text, &session), &session);
  Py_XDECREF(path);
  return none;
}

// ---- Memory ----

static uint64_t total_of(const aotp_memory *memory) {
  return memory->weights + memory->state + memory->workspace + memory->staging;
}

static PyObject *memory_dict(const aotp_memory *memory) {
  typedef unsigned long long K;
  return Py_BuildValue("{sKsKsKsKsKsKsK}", "weights", (K)memory->weights, "state", (K)memory->state,
                       "workspace", (K)memory->workspace, "staging", (K)memory->staging, "total",
                       (K)total_of(memory), "loading", (K)memory->loading, "peak", (K)memory->peak);
}

// Takes `value` over; it may be NULL, with an exception.
static bool dict_put(PyObject *dict, const char *key, PyObject *value) {
  const bool ok = value && PyDict_SetItemString(dict, key, value) == 0;
  Py_XDECREF(value);
  return ok;
}

static PyObject *model_memory(Model *self, PyObject *Py_UNUSED(args)) {
  if (!aotp_model_offers(self, self->engine->library->memory, "memory"))
    return NULL;
  aotp_memory memory;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  PyObject *none =
      finish(self, thread, aotp_engine_memory(self->engine, &memory, &session), &session);
  if (!none)
    return NULL;
  Py_DECREF(none);
  const uint64_t tensors = aotp_pool_bytes(self->engine->pool), ours = total_of(&memory) + tensors;
  const uint64_t used = memory.gpu_total - memory.gpu_free;
  PyObject *dict = memory_dict(&memory);
  if (dict &&
      !(dict_put(dict, "tensors", PyLong_FromUnsignedLongLong(tensors)) &&
        dict_put(dict, "driver", PyLong_FromUnsignedLongLong(used > ours ? used - ours : 0))))
    Py_CLEAR(dict);
  return dict;
}

static PyObject *model_budget(Model *self, void *Py_UNUSED(closure)) {
  if (!aotp_model_offers(self, self->engine->library->budget, "budget"))
    return NULL;
  const aotp_memory budget = self->engine->library->budget();
  return memory_dict(&budget);
}

static PyObject *model_map(Model *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"buffer", "direct", NULL};
  const aotp_library *library = self->engine->library;
  PyObject *buffer, *direct = Py_None;
  if (!aotp_model_offers(self, library->map && library->unmap && library->gpu, "map") ||
      !PyArg_ParseTupleAndKeywords(args, keywords, "O|$O:map", names, &buffer, &direct))
    return NULL;
  if (direct == Py_None)
    direct = library->gpu(self->engine->model)->integrated ? Py_True : Py_False;
  return aotp_convert("Mapping", &self->base, buffer, direct);
}

static PyObject *model_pin(Model *self, PyObject *args) {
  unsigned long long address, bytes;
  int direct;
  if (!PyArg_ParseTuple(args, "KKp", &address, &bytes, &direct))
    return NULL;
  const Mapping wanted = {.host = (char *)(uintptr_t)address, .bytes = bytes, .is_direct = direct};
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  return finish(self, thread, aotp_engine_map(self->engine, wanted, &session), &session);
}

static PyObject *model_unpin(Model *self, PyObject *address) {
  void *host = PyLong_AsVoidPtr(address);
  if (PyErr_Occurred())
    return NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  return finish(self, thread, aotp_engine_unmap(self->engine, host, &session), &session);
}

// ---- Describing ----

static PyStructSequence_Field info_fields[] = {
    {"name", NULL},
    {"dtype", "PyTorch's name for the type, such as 'bfloat16'."},
    {"shape", "None for each size that calls may vary."},
    {"min_shape", NULL},
    {"max_shape", "None for each size with no upper bound."},
    {"written", "Whether the model changes this input."},
    {0},
};

PyStructSequence_Desc aotp_info_description = {AOTP_MODULE ".TensorInfo",
                                               "What a model declares of an input or output.",
                                               info_fields, AOTP_COUNT(info_fields) - 1};

static PyObject *info_new(const aotp_tensor_info *info) {
  return PyObject_CallFunction(
      (PyObject *)aotp_python.info_type, "((NsNNNN))", PyUnicode_FromFormat("%s", info->name),
      aotp_dtype_name(info->dtype), aotp_sizes_tuple(info->shape, info->rank, AOTP_DYNAMIC),
      aotp_sizes_tuple(info->min, info->rank, INT64_MIN),
      aotp_sizes_tuple(info->max, info->rank, INT64_MAX), PyBool_FromLong(info->written));
}

PyObject *aotp_infos_tuple(const aotp_tensor_info *infos, size_t count) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *info = info_new(&infos[i]);
    if (!info || PyTuple_SetItem(tuple, (Py_ssize_t)i, info) != 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *model_inputs(Model *self, void *Py_UNUSED(closure)) {
  return aotp_infos_tuple(self->method.signature->inputs, self->method.signature->input_count);
}

static PyObject *model_outputs(Model *self, void *Py_UNUSED(closure)) {
  return aotp_infos_tuple(self->method.signature->outputs, self->method.signature->output_count);
}

static PyObject *model_device(Model *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(aotp_pool_device(self->engine->pool)->ordinal);
}

static PyObject *model_architectures(Model *self, void *Py_UNUSED(closure)) {
  return PyUnicode_FromString(self->method.signature->architectures);
}

static PyObject *model_methods(Model *self, void *Py_UNUSED(closure)) {
  const aotp_library *library = self->engine->library;
  size_t count = 0;
  while (library->method_name && library->method_name(count))
    count++;
  PyObject *names = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; names && i < count; i++) {
    PyObject *name = PyUnicode_FromFormat("%s", library->method_name(i));
    if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) != 0)
      Py_CLEAR(names);
  }
  return names;
}

static PyObject *model_metadata(Model *self, void *Py_UNUSED(closure)) {
  const aotp_library *library = self->engine->library;
  PyObject *dict = PyDict_New();
  const char *key;
  for (size_t i = 0;
       dict && library->metadata && library->metadata_key && (key = library->metadata_key(i)); i++)
    if (!dict_put(dict, key, PyUnicode_FromFormat("%s", library->metadata(key))))
      Py_CLEAR(dict);
  return dict;
}

PyGetSetDef aotp_model_properties[] = {
    {"methods", (getter)model_methods, NULL, "The names that `method` takes.", NULL},
    {"metadata", (getter)model_metadata, NULL, "A dict of the package's aot_inductor.metadata.",
     NULL},
    {"budget", (getter)model_budget, NULL, "The most that `memory` can give, in bytes.", NULL},
    {"inputs", (getter)model_inputs, NULL, "A TensorInfo for each input.", NULL},
    {"outputs", (getter)model_outputs, NULL, "A TensorInfo for each output.", NULL},
    {"device", (getter)model_device, NULL, "The GPU's number.", NULL},
    {"architectures", (getter)model_architectures, NULL, "As built, such as '80 87 90a'.", NULL},
    {0},
};

PyMethodDef aotp_model_methods[] = {
    {"method", AOTP_METHOD(aotp_model_method), METH_O,
     "method($self, name, /)\n--\n\nA Model that calls that method, on the same weights and "
     "state."},
    {"save_state", AOTP_METHOD(model_save_state), METH_NOARGS,
     "save_state($self)\n--\n\nThe state that the model keeps between calls, as bytes."},
    {"restore_state", AOTP_METHOD(model_restore_state), METH_O,
     "restore_state($self, state, /)\n--\n\nGoes back to what save_state gave."},
    {"update", AOTP_METHOD(model_update), METH_VARARGS | METH_KEYWORDS,
     "update($self, weights=None)\n--\n\nTakes that weights file, or the packaged weights, and "
     "keeps the state."},
    {"memory", AOTP_METHOD(model_memory), METH_NOARGS,
     "memory($self)\n--\n\nA dict of the GPU memory in use, in bytes."},
    {"map", AOTP_METHOD(model_map), METH_VARARGS | METH_KEYWORDS,
     "map($self, buffer, *, direct=None)\n--\n\nPins host memory until the result is closed. With "
     "`direct`, the default on a Jetson,\ninputs that lie in it are not copied."},
    {"_pin", AOTP_METHOD(model_pin), METH_VARARGS, NULL},
    {"_unpin", AOTP_METHOD(model_unpin), METH_O, NULL},
    {"reset", AOTP_METHOD(model_reset), METH_NOARGS,
     "reset($self)\n--\n\nSets the state that the model keeps between calls back to its start."},
    {"seed", AOTP_METHOD(model_seed), METH_O,
     "seed($self, seed, /)\n--\n\nStarts the model's random numbers anew, from 0 to 2**64 - 1."},
    {0},
};
