// The class Model.
#include "module.h"

#include "runtime/dtype.h"

#include <string.h>

typedef struct {
  PyObject base;
  Engine engine;
} Model;

// ---- Creating ----

PyObject *aotp_model_names(void) {
  PyObject *names = PyTuple_New((Py_ssize_t)aotp_library_count);
  for (size_t i = 0; names && i < aotp_library_count; i++) {
    PyObject *name = PyUnicode_FromFormat("%s", aotp_libraries[i].name);
    if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) != 0)
      Py_CLEAR(names);
  }
  return names;
}

static const aotp_library *library_choose(const char *name) {
  for (size_t i = 0; i < aotp_library_count; i++)
    if (name ? strcmp(name, aotp_libraries[i].name) == 0 : aotp_library_count == 1)
      return &aotp_libraries[i];
  PyObject *names = aotp_model_names();
  if (names)
    PyErr_Format(PyExc_ValueError, AOTP_MODULE ": `name` must be one of %R", names);
  Py_XDECREF(names);
  return NULL;
}

static void model_free(Model *self) {
  PyObject *type = (PyObject *)Py_TYPE(&self->base);
  PyThreadState *thread = PyEval_SaveThread();
  aotp_engine_close(&self->engine);
  PyEval_RestoreThread(thread);
  PyObject_Free(self);
  Py_DECREF(type);
}

static PyObject *model_open(PyTypeObject *type, const aotp_library *library,
                            const aotp_model_options *options) {
  Model *self = (Model *)PyType_GenericAlloc(type, 0);
  if (!self)
    return NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_engine_open(&self->engine, library, options, &session);
  PyEval_RestoreThread(thread);
  if (ok)
    return &self->base;
  Py_DECREF(self);
  return aotp_raise(library->describe()->name, &session);
}

static PyObject *model_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  static char *names[] = {"device", "name", "weights", NULL};
  aotp_model_options options = {.size = sizeof options};
  const char *name = NULL;
  PyObject *weights = Py_None, *path = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|i$zO:" AOTP_MODULE ".Model", names,
                                   &options.device, &name, &weights))
    return NULL;
  const aotp_library *library = library_choose(name);
  if (!library || (weights != Py_None && !PyUnicode_FSConverter(weights, &path)))
    return NULL;
  options.weights_path = path ? PyBytes_AsString(path) : NULL;
  PyObject *self = model_open(type, library, &options);
  Py_XDECREF(path);
  return self;
}

// ---- Calling ----

// The results take their blocks out of the call.
static PyObject *results_make(Call *call) {
  const aotp_signature *signature = call->engine->signature;
  PyObject *results = PyTuple_New((Py_ssize_t)signature->output_count);
  for (size_t i = 0; results && i < signature->output_count; i++) {
    const size_t index = signature->input_count + i;
    PyObject *result = aotp_tensor_new(&call->tensors[index], call->blocks[index]);
    call->blocks[index] = NULL;
    if (!result || PyTuple_SetItem(results, (Py_ssize_t)i, result) != 0)
      Py_CLEAR(results);
  }
  return results;
}

static PyObject *call_perform(Call *call, PyObject *args) {
  if (!aotp_inputs_import(call, args))
    return NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_call_plan(call, &session) && aotp_call_run(call, &session);
  PyEval_RestoreThread(thread);
  return ok ? results_make(call) : aotp_raise(call->engine->signature->name, &session);
}

// A DLPack deleter may run Python code, which must not see our exception. Blocks go back last
// first, so that the next call finds each in the same role, and its graph needs no patch.
static void call_release(Call *call) {
  const aotp_signature *signature = call->engine->signature;
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  for (size_t i = signature->input_count + signature->output_count; i-- > 0;)
    aotp_block_drop(call->blocks[i]);
  for (size_t i = 0; i < signature->input_count; i++) {
    aotp_block_drop(call->inputs[i].packed);
    aotp_input_release(&call->inputs[i]);
  }
  PyErr_Restore(type, error, traceback);
}

static PyObject *call_by_position(Model *self, PyObject *args) {
  const aotp_signature *signature = self->engine.signature;
  const size_t inputs = signature->input_count, tensors = inputs + signature->output_count;
  Call call = {.engine = &self->engine,
               .inputs = PyMem_Calloc(inputs, sizeof(Input)),
               .tensors = PyMem_Calloc(tensors, sizeof(aotp_tensor)),
               .blocks = PyMem_Calloc(tensors, sizeof(Block *))};
  PyObject *results = NULL;
  if (call.inputs && call.tensors && call.blocks) {
    results = call_perform(&call, args);
    call_release(&call);
  } else {
    PyErr_NoMemory();
  }
  PyMem_Free(call.inputs);
  PyMem_Free(call.tensors);
  PyMem_Free(call.blocks);
  return results;
}

// With the right count, a keyword that is unknown or repeats a position leaves an input missing.
static PyObject *inputs_order(const aotp_signature *signature, PyObject *args, PyObject *keywords) {
  PyObject *all = PyTuple_New((Py_ssize_t)signature->input_count);
  for (Py_ssize_t i = 0; all && i < (Py_ssize_t)signature->input_count; i++) {
    const char *name = signature->inputs[i].name;
    PyObject *input =
        i < PyTuple_Size(args) ? PyTuple_GetItem(args, i) : PyDict_GetItemString(keywords, name);
    if (!input)
      PyErr_Format(PyExc_TypeError, "%s: input %zd (%s) is missing", signature->name, i, name);
    if (!input || PyTuple_SetItem(all, i, Py_NewRef(input)) != 0)
      Py_CLEAR(all);
  }
  return all;
}

static PyObject *model_call(Model *self, PyObject *args, PyObject *keywords) {
  const aotp_signature *signature = self->engine.signature;
  const Py_ssize_t named = keywords ? PyDict_Size(keywords) : 0, given = PyTuple_Size(args) + named;
  if ((size_t)given != signature->input_count)
    return PyErr_Format(PyExc_TypeError, "%s takes %zu input%s, not %zd", signature->name,
                        signature->input_count, signature->input_count == 1 ? "" : "s", given);
  PyObject *all = named ? inputs_order(signature, args, keywords) : Py_NewRef(args);
  PyObject *results = all ? call_by_position(self, all) : NULL;
  Py_XDECREF(all);
  return results;
}

static PyObject *model_reset(Model *self, PyObject *Py_UNUSED(args)) {
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_engine_reset(&self->engine, &session);
  PyEval_RestoreThread(thread);
  return ok ? Py_NewRef(Py_None) : aotp_raise(self->engine.signature->name, &session);
}

static PyObject *model_seed(Model *self, PyObject *given) {
  PyObject *number = PyNumber_Index(given);
  uint64_t seed = number ? PyLong_AsUnsignedLongLong(number) : 0;
  Py_XDECREF(number);
  if (PyErr_Occurred())
    return NULL;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_engine_seed(&self->engine, seed, &session);
  PyEval_RestoreThread(thread);
  return ok ? Py_NewRef(Py_None) : aotp_raise(self->engine.signature->name, &session);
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

static PyObject *infos_tuple(const aotp_tensor_info *infos, size_t count) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *info = info_new(&infos[i]);
    if (!info || PyTuple_SetItem(tuple, (Py_ssize_t)i, info) != 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

static PyObject *model_inputs(Model *self, void *Py_UNUSED(closure)) {
  return infos_tuple(self->engine.signature->inputs, self->engine.signature->input_count);
}

static PyObject *model_outputs(Model *self, void *Py_UNUSED(closure)) {
  return infos_tuple(self->engine.signature->outputs, self->engine.signature->output_count);
}

static PyObject *model_device(Model *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(aotp_pool_device(self->engine.pool)->ordinal);
}

static PyObject *model_architectures(Model *self, void *Py_UNUSED(closure)) {
  return PyUnicode_FromString(self->engine.signature->architectures);
}

static PyGetSetDef properties[] = {
    {"inputs", (getter)model_inputs, NULL, "A TensorInfo for each input.", NULL},
    {"outputs", (getter)model_outputs, NULL, "A TensorInfo for each output.", NULL},
    {"device", (getter)model_device, NULL, "The GPU's number.", NULL},
    {"architectures", (getter)model_architectures, NULL, "As built, such as '80 87 90a'.", NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"reset", AOTP_METHOD(model_reset), METH_NOARGS,
     "reset($self)\n--\n\nSets the state that the model keeps between calls back to its start."},
    {"seed", AOTP_METHOD(model_seed), METH_O,
     "seed($self, seed, /)\n--\n\nStarts the model's random numbers anew, from 0 to 2**64 - 1."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Model(device=0, *, name=None, weights=None)\n--\n\n"
                "The model on one GPU. A call takes arrays with __dlpack__, on that GPU or the\n"
                "host, by position or by name, and returns a tuple of Tensors once they are\n"
                "computed.\n\n"
                "`name` picks one of `models`. `weights` is the path of another weights file."},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    AOTP_SLOT(Py_tp_new, model_new),
    AOTP_SLOT(Py_tp_call, model_call),
    AOTP_SLOT(Py_tp_dealloc, model_free),
    {0},
};

PyType_Spec aotp_model_spec = {
    .name = AOTP_MODULE ".Model",
    .basicsize = sizeof(Model),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
