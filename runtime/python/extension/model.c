// The class Model: making one, and calling it.
#include "module.h"

#include <stdio.h>
#include <string.h>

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
  if (self->engine && !self->owner) {
    PyThreadState *thread = PyEval_SaveThread();
    aotp_engine_close(self->engine);
    PyEval_RestoreThread(thread);
    PyMem_Free(self->engine);
  }
  Py_XDECREF(self->owner);
  Py_XDECREF(self->results_type);
  PyObject_Free(self);
  Py_DECREF(type);
}

// With no engine yet.
static Model *model_for(PyTypeObject *type, const char *method, const aotp_signature *signature) {
  PyObject *outputs = aotp_infos_tuple(signature->outputs, signature->output_count);
  PyObject *results_type = outputs ? aotp_convert("results_type", outputs, NULL, NULL) : NULL;
  Py_XDECREF(outputs);
  Model *self = results_type ? (Model *)PyType_GenericAlloc(type, 0) : NULL;
  if (!self) {
    Py_XDECREF(results_type);
    return NULL;
  }
  self->method = (Method){.name = method, .signature = signature};
  self->results_type = results_type;
  return self;
}

static PyObject *model_open(PyTypeObject *type, const aotp_library *library,
                            const aotp_model_options *options) {
  Model *self = model_for(type, NULL, library->describe());
  if (!self)
    return NULL;
  self->engine = PyMem_Malloc(sizeof(Engine));
  if (!self->engine) {
    Py_DECREF(self);
    return PyErr_NoMemory();
  }
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_engine_open(self->engine, library, options, &session);
  PyEval_RestoreThread(thread);
  self->method.instance = self->engine->instance;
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

bool aotp_model_offers(const Model *self, bool offered, const char *what) {
  if (!offered)
    PyErr_Format(PyExc_NotImplementedError,
                 "%s: %s needs a function whose name the package has taken for its own",
                 self->method.signature->name, what);
  return offered;
}

// The library's own copy of the name, which is static.
static const char *method_find(Model *self, PyObject *wanted) {
  const char *text = PyUnicode_AsUTF8AndSize(wanted, NULL), *name;
  for (size_t i = 0; text && (name = self->engine->library->method_name(i)); i++)
    if (strcmp(name, text) == 0)
      return name;
  PyObject *names = text ? PyObject_GetAttrString(&self->base, "methods") : NULL;
  if (names)
    PyErr_Format(PyExc_ValueError, "%s: there is no method %R, only %R",
                 self->method.signature->name, wanted, names);
  Py_XDECREF(names);
  return NULL;
}

PyObject *aotp_model_method(Model *self, PyObject *wanted) {
  const aotp_library *library = self->engine->library;
  const bool offered =
      library->method && library->method_name && library->method_describe && library->method_shapes;
  const char *name = aotp_model_offers(self, offered, "method") ? method_find(self, wanted) : NULL;
  Model *other =
      name ? model_for(Py_TYPE(&self->base), name, library->method_describe(name)) : NULL;
  if (!other)
    return NULL;
  other->owner = Py_NewRef(self->owner ? self->owner : &self->base);
  other->engine = self->engine;
  aotp_session session = {0};
  PyThreadState *thread = PyEval_SaveThread();
  bool ok = aotp_engine_method(other->engine, &other->method, &session);
  PyEval_RestoreThread(thread);
  if (ok)
    return &other->base;
  Py_DECREF(other);
  return aotp_raise(self->method.signature->name, &session);
}

// ---- Calling ----

// The results take their blocks out of the call.
static PyObject *results_make(Call *call) {
  const aotp_signature *signature = call->method->signature;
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
  return ok ? results_make(call) : aotp_raise(call->method->signature->name, &session);
}

// A DLPack deleter may run Python code, which must not see our exception. Blocks go back last
// first, so that the next call finds each in the same role, and its graph needs no patch.
static void call_release(Call *call) {
  const aotp_signature *signature = call->method->signature;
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
  const aotp_signature *signature = self->method.signature;
  const size_t inputs = signature->input_count, tensors = inputs + signature->output_count;
  Call call = {.engine = self->engine,
               .method = &self->method,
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

typedef struct {
  char text[sizeof "input" + 20];
} Numbered;

static Numbered numbered_input(size_t index) {
  Numbered name;
  snprintf(name.text, sizeof name.text, "input%zu", index);
  return name;
}

// Keywords are the model's names, or input0 and so on. A model may well call its first input
// `input1`: then the other keywords show which is meant.
static bool uses_numbers(const aotp_signature *signature, PyObject *keywords) {
  for (size_t i = 0; i < signature->input_count; i++) {
    const Numbered number = numbered_input(i);
    bool is_only_a_number = PyDict_GetItemString(keywords, number.text) != NULL;
    for (size_t other = 0; is_only_a_number && other < signature->input_count; other++)
      is_only_a_number = strcmp(signature->inputs[other].name, number.text) != 0;
    if (is_only_a_number)
      return true;
  }
  return false;
}

// Moves it out of `unused`. With the right count, a keyword that is unknown or repeats a position
// leaves an input missing.
static PyObject *keyword_take(const aotp_signature *signature, size_t index, bool by_number,
                              PyObject *unused) {
  const Numbered number = numbered_input(index);
  const char *name = signature->inputs[index].name;
  const char *key = by_number && PyDict_GetItemString(unused, number.text) ? number.text : name;
  PyObject *input = Py_XNewRef(PyDict_GetItemString(unused, key));
  if (!input)
    return PyErr_Format(PyExc_TypeError, "%s: input %zu (%s) is missing", signature->name, index,
                        name);
  if (PyDict_DelItemString(unused, key) != 0)
    Py_CLEAR(input);
  return input;
}

static PyObject *inputs_order(const aotp_signature *signature, PyObject *args, PyObject *keywords) {
  const bool by_number = uses_numbers(signature, keywords);
  PyObject *unused = PyDict_Copy(keywords);
  PyObject *all = unused ? PyTuple_New((Py_ssize_t)signature->input_count) : NULL;
  for (Py_ssize_t i = 0; all && i < (Py_ssize_t)signature->input_count; i++) {
    PyObject *input = i < PyTuple_Size(args)
                          ? Py_NewRef(PyTuple_GetItem(args, i))
                          : keyword_take(signature, (size_t)i, by_number, unused);
    if (!input || PyTuple_SetItem(all, i, input) != 0)
      Py_CLEAR(all);
  }
  Py_XDECREF(unused);
  return all;
}

static PyObject *model_call(Model *self, PyObject *args, PyObject *keywords) {
  const aotp_signature *signature = self->method.signature;
  const Py_ssize_t named = keywords ? PyDict_Size(keywords) : 0, given = PyTuple_Size(args) + named;
  if ((size_t)given != signature->input_count)
    return PyErr_Format(PyExc_TypeError, "%s takes %zu input%s, not %zd", signature->name,
                        signature->input_count, signature->input_count == 1 ? "" : "s", given);
  PyObject *all = named ? inputs_order(signature, args, keywords) : Py_NewRef(args);
  PyObject *results = all ? call_by_position(self, all) : NULL;
  PyObject *with_names =
      results ? PyObject_CallFunctionObjArgs(self->results_type, results, NULL) : NULL;
  Py_XDECREF(all);
  Py_XDECREF(results);
  return with_names;
}

static PyType_Slot slots[] = {
    {Py_tp_doc, "Model(device=0, *, name=None, weights=None)\n--\n\n"
                "The model on one GPU. A call takes arrays with __dlpack__, on that GPU or the\n"
                "host, by position or by name, and returns a tuple of Tensors once they are\n"
                "computed, which also has them by name.\n\n"
                "`name` picks one of `models`. `weights` is the path of another weights file."},
    {Py_tp_getset, aotp_model_properties},
    {Py_tp_methods, aotp_model_methods},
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
