// Imports a call's inputs by DLPack, and chooses the stream on which they are ready.
#include "module.h"

#include "runtime/dtype.h"
#include "runtime/layout.h"

// One input, being read.
typedef struct {
  Call *call;
  size_t index;
  PyObject *object;
  Input *input;
} Reader;

// Raises "MODEL: input N (NAME) ...". The format is PyUnicode_FromFormat's.
static bool refuse(const Reader *reader, PyObject *type, const char *format, ...) {
  const aotp_signature *signature = reader->call->method->signature;
  va_list args;
  va_start(args, format);
  PyObject *cause = PyUnicode_FromFormatV(format, args);
  va_end(args);
  if (cause)
    PyErr_Format(type, "%s: input %zu (%s) %U", signature->name, reader->index,
                 signature->inputs[reader->index].name, cause);
  Py_XDECREF(cause);
  return false;
}

static bool pass_on(const Reader *reader) {
  const aotp_signature *signature = reader->call->method->signature;
  aotp_raise_with_note("%s: while reading input %zu (%s)", signature->name, reader->index,
                       signature->inputs[reader->index].name);
  return false;
}

void aotp_input_release(Input *input) {
  if (input->managed && input->managed->deleter)
    input->managed->deleter(input->managed);
  if (input->legacy_managed && input->legacy_managed->deleter)
    input->legacy_managed->deleter(input->legacy_managed);
  input->managed = NULL;
  input->legacy_managed = NULL;
}

// ---- What a tensor must be ----

static bool is_host(DlDevice device) {
  return device.type == DL_CPU || device.type == DL_CUDA_PINNED;
}

static bool device_check(const Reader *reader, DlDevice device) {
  int ordinal = aotp_pool_device(reader->call->engine->pool)->ordinal;
  if (device.type == DL_CUDA && device.id != ordinal)
    return refuse(reader, PyExc_ValueError, "is on GPU %d, and the model on GPU %d", device.id,
                  ordinal);
  return device.type == DL_CUDA || device.type == DL_CUDA_MANAGED || is_host(device) ||
         refuse(reader, PyExc_ValueError,
                "is on a device of DLPack type %d; move it to the host or to GPU %d", device.type,
                ordinal);
}

static bool is_type(DlType type, aotp_dtype dtype) {
  const DlType ours = aotp_dlpack_type(dtype);
  return type.code == ours.code && type.bits == ours.bits && type.lanes == ours.lanes;
}

static bool type_check(const Reader *reader, DlType type, aotp_dtype wanted) {
  if (is_type(type, wanted))
    return true;
  for (aotp_dtype dtype = AOTP_BOOL; dtype <= AOTP_LAST_DTYPE; dtype++)
    if (is_type(type, dtype))
      return refuse(reader, PyExc_TypeError, "has type %s, where it must be %s",
                    aotp_dtype_name(dtype), aotp_dtype_name(wanted));
  return refuse(reader, PyExc_TypeError,
                "has DLPack type %d with %d lanes of %d bits, where it must be %s", type.code,
                type.lanes, type.bits, aotp_dtype_name(wanted));
}

static bool answers_yes(PyObject *object, PyObject *method) {
  PyObject *answer = PyObject_CallMethodObjArgs(object, method, NULL);
  Py_XDECREF(answer);
  PyErr_Clear();
  return answer == Py_True;
}

// PyTorch may leave a negation or a conjugate undone, and DLPack has no way to say so.
static bool values_check(const Reader *reader, DlType type) {
  if (!reader->input->managed && !reader->input->legacy_managed)
    return true;
  if (answers_yes(reader->object, aotp_python.is_neg))
    return refuse(reader, PyExc_BufferError, "has the negative bit set; pass its resolve_neg()");
  return type.code != DL_COMPLEX || !answers_yes(reader->object, aotp_python.is_conj) ||
         refuse(reader, PyExc_BufferError, "has the conjugate bit set; pass its resolve_conj()");
}

static bool accept_tensor(const Reader *reader, const DlTensor *tensor, uint64_t flags) {
  const aotp_tensor_info *info = &reader->call->method->signature->inputs[reader->index];
  if (!device_check(reader, tensor->device) || !type_check(reader, tensor->type, info->dtype) ||
      !values_check(reader, tensor->type))
    return false;
  if (tensor->rank != info->rank)
    return refuse(reader, PyExc_ValueError, "has %d dimensions, where it must have %d",
                  tensor->rank, info->rank);
  aotp_tensor *given = &reader->input->given;
  *given = (aotp_tensor){.data = (void *)((uintptr_t)tensor->data + tensor->offset_bytes),
                         .dtype = info->dtype,
                         .rank = tensor->rank,
                         .strided = 1};
  const size_t bytes = aotp_dtype_bytes(info->dtype);
  for (int dim = 0; dim < tensor->rank; dim++) {
    given->shape[dim] = tensor->shape[dim];
    // CuPy divides a negative stride in bytes as if it were unsigned. This undoes that.
    if (tensor->strides)
      given->strides[dim] = (int64_t)((uint64_t)tensor->strides[dim] * bytes) / (int64_t)bytes;
  }
  if (!tensor->strides)
    aotp_layout_set_row_major(given);
  reader->input->on_host = is_host(tensor->device);
  reader->input->read_only = flags & (DL_READ_ONLY | DL_COPIED);
  return tensor->data || aotp_layout_count(given) == 0 ||
         refuse(reader, PyExc_ValueError, "has no data");
}

static bool read_own(const Reader *reader) {
  Tensor *own = (Tensor *)reader->object;
  const DlTensor tensor = {.data = own->tensor.data,
                           .device = aotp_tensor_device(own),
                           .rank = own->tensor.rank,
                           .type = aotp_dlpack_type(own->tensor.dtype),
                           .shape = own->tensor.shape,
                           .strides = own->tensor.strides};
  return accept_tensor(reader, &tensor, 0);
}

// ---- By the C exchange table, which saves tens of microseconds of PyTorch's Python ----

// A subclass inherits the table, but may mean something else by __dlpack__.
static const DlExchange *exchange_find(PyObject *type) {
  PyObject *members = PyObject_GetAttrString(type, "__dict__");
  PyObject *capsule =
      members ? PyMapping_GetItemString(members, "__dlpack_c_exchange_api__") : NULL;
  const DlExchange *table = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  Py_XDECREF(members);
  PyErr_Clear();
  return table && table->major == DL_MAJOR ? table : NULL;
}

// Remembers the last few classes, and holds them so that no other takes their address.
static const DlExchange *exchange_of(PyObject *object) {
  static struct {
    PyObject *type;
    const DlExchange *table;
  } known[4];
  static size_t turn;
  PyObject *type = (PyObject *)Py_TYPE(object);
  for (size_t i = 0; i < AOTP_COUNT(known); i++)
    if (known[i].type == type)
      return known[i].table;
  const DlExchange *table = exchange_find(type);
  const size_t slot = turn++ % AOTP_COUNT(known);
  PyObject *forgotten = known[slot].type;
  known[slot].type = Py_NewRef(type);
  known[slot].table = table;
  Py_XDECREF(forgotten);
  return table;
}

// PyTorch's table hands out what its __dlpack__ refuses: lazy conjugates, and parts of a graph.
static bool needs_the_method(PyObject *object, const DlTensor *tensor) {
  if (tensor->type.code == DL_COMPLEX)
    return true;
  PyObject *requires_grad = PyObject_GetAttr(object, aotp_python.requires_grad);
  Py_XDECREF(requires_grad);
  PyErr_Clear();
  return requires_grad == Py_True;
}

// The call runs on the library's current stream, unless another input has chosen already.
static bool stream_adopt(Call *call, const DlExchange *table, DlDevice device) {
  void *stream = NULL;
  if (table->current_stream(device.type, device.id, &stream) != 0 ||
      stream == (void *)DL_PER_THREAD_STREAM)
    return false;
  stream = stream ? stream : (void *)DL_DEFAULT_STREAM;
  call->stream = call->stream ? call->stream : stream;
  return call->stream == stream;
}

// Leaves the input unread, with no error, wherever __dlpack__ has to decide.
static bool read_by_table(const Reader *reader) {
  const DlExchange *table = exchange_of(reader->object);
  DlManaged *managed = NULL;
  if (table && table->from_object(reader->object, &managed) == 0) {
    reader->input->managed = managed;
    if (managed->major == DL_MAJOR && !needs_the_method(reader->object, &managed->tensor) &&
        (is_host(managed->tensor.device) ||
         (managed->tensor.device.type == DL_CUDA &&
          stream_adopt(reader->call, table, managed->tensor.device))))
      return accept_tensor(reader, &managed->tensor, managed->flags);
  }
  PyErr_Clear();
  aotp_input_release(reader->input);
  return true;
}

// ---- By __dlpack__ ----

static bool device_ask(const Reader *reader, DlDevice *device) {
  PyObject *pair = PyObject_CallMethodObjArgs(reader->object, aotp_python.dlpack_device, NULL);
  bool ok = pair && PyArg_Parse(pair, "(ii);__dlpack_device__ must return two integers",
                                &device->type, &device->id);
  Py_XDECREF(pair);
  return ok ? device_check(reader, *device) : pass_on(reader);
}

// Libraries work on the default stream unless told otherwise, and then have nothing to order.
static bool stream_request(Call *call, PyObject *keywords) {
  call->stream = call->stream ? call->stream : (void *)DL_DEFAULT_STREAM;
  PyObject *stream = PyLong_FromVoidPtr(call->stream);
  bool ok = stream && PyDict_SetItem(keywords, aotp_python.stream, stream) == 0;
  Py_XDECREF(stream);
  return ok;
}

static PyObject *capsule_ask(Call *call, PyObject *method, bool on_host) {
  PyObject *keywords = PyDict_New(), *capsule = NULL;
  if (keywords && (on_host || stream_request(call, keywords)) &&
      PyDict_SetItem(keywords, aotp_python.max_version, aotp_python.version) == 0) {
    capsule = PyObject_Call(method, aotp_python.no_arguments, keywords);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { // A library from before DLPack 1.0.
      PyErr_Clear();
      if (PyDict_DelItem(keywords, aotp_python.max_version) == 0)
        capsule = PyObject_Call(method, aotp_python.no_arguments, keywords);
    }
  }
  Py_XDECREF(keywords);
  return capsule;
}

static bool capsule_take(const Reader *reader, PyObject *capsule) {
  Input *input = reader->input;
  if (PyCapsule_IsValid(capsule, DL_LEGACY_CAPSULE)) {
    input->legacy_managed = PyCapsule_GetPointer(capsule, DL_LEGACY_CAPSULE);
    PyCapsule_SetName(capsule, "used_" DL_LEGACY_CAPSULE);
    return accept_tensor(reader, &input->legacy_managed->tensor, 0);
  }
  if (!PyCapsule_IsValid(capsule, DL_CAPSULE))
    return refuse(reader, PyExc_TypeError, "gave %R from __dlpack__, not an unused DLPack capsule",
                  capsule);
  input->managed = PyCapsule_GetPointer(capsule, DL_CAPSULE);
  PyCapsule_SetName(capsule, "used_" DL_CAPSULE);
  if (input->managed->major != DL_MAJOR)
    return refuse(reader, PyExc_BufferError, "is in DLPack %u.%u, where version %d was asked for",
                  input->managed->major, input->managed->minor, DL_MAJOR);
  return accept_tensor(reader, &input->managed->tensor, input->managed->flags);
}

// The call's arguments keep the array alive.
static bool accept_array(const Reader *reader, PyObject *description) {
  int64_t shape[AOTP_MAX_RANK], strides[AOTP_MAX_RANK];
  unsigned long long address;
  int read_only;
  const char *dtype;
  PyObject *sizes, *steps;
  if (!PyArg_ParseTuple(description, "KpsOO", &address, &read_only, &dtype, &sizes, &steps))
    return pass_on(reader);
  const DlTensor tensor = {.data = (void *)(uintptr_t)address,
                           .device = {DL_CPU, 0},
                           .rank = (int32_t)PyTuple_Size(sizes),
                           .type = aotp_dlpack_type(aotp_dtype_named(dtype)),
                           .shape = shape,
                           .strides = strides};
  for (int dim = 0; dim < tensor.rank && dim < AOTP_MAX_RANK; dim++) {
    shape[dim] = PyLong_AsLongLong(PyTuple_GetItem(sizes, dim));
    strides[dim] = PyLong_AsLongLong(PyTuple_GetItem(steps, dim));
  }
  return accept_tensor(reader, &tensor, read_only ? DL_READ_ONLY : 0);
}

// After __dlpack__ has failed. The exception stands unless the input is an array of NumPy.
static bool read_as_array(const Reader *reader, bool has_method) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyObject *description = aotp_convert("describe_array", reader->object, NULL, NULL);
  bool ok = false;
  if (description == Py_None && has_method) {
    PyErr_Restore(Py_XNewRef(type), Py_XNewRef(value), Py_XNewRef(traceback));
    pass_on(reader);
  } else if (description == Py_None) {
    refuse(reader, PyExc_TypeError, "is of %R, which has no __dlpack__; pass an array",
           Py_TYPE(reader->object));
  } else {
    ok = description ? accept_array(reader, description) : pass_on(reader);
  }
  Py_XDECREF(description);
  Py_XDECREF(type);
  Py_XDECREF(value);
  Py_XDECREF(traceback);
  return ok;
}

static bool read_by_method(const Reader *reader) {
  PyObject *method = PyObject_GetAttr(reader->object, aotp_python.dlpack);
  if (!method && PyErr_ExceptionMatches(PyExc_AttributeError))
    return read_as_array(reader, false);
  if (!method)
    return pass_on(reader);
  DlDevice device = {0};
  bool ok = device_ask(reader, &device);
  PyObject *capsule = ok ? capsule_ask(reader->call, method, is_host(device)) : NULL;
  ok = ok && (capsule ? capsule_take(reader, capsule) : read_as_array(reader, true));
  Py_XDECREF(capsule);
  Py_DECREF(method);
  return ok;
}

// Libraries with a table go first: they tell us their stream, where the others must be told ours.
bool aotp_inputs_import(Call *call, PyObject *args) {
  const size_t count = call->method->signature->input_count;
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    const Reader reader = {call, i, PyTuple_GetItem(args, (Py_ssize_t)i), &call->inputs[i]};
    ok = Py_TYPE(reader.object) == aotp_python.tensor_type ? read_own(&reader)
                                                           : read_by_table(&reader);
  }
  for (size_t i = 0; ok && i < count; i++) {
    const Reader reader = {call, i, PyTuple_GetItem(args, (Py_ssize_t)i), &call->inputs[i]};
    ok = reader.input->given.strided || read_by_method(&reader);
  }
  return ok;
}
