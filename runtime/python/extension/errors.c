// Turns the runtime's statuses into Python's exceptions.
#include "module.h"

static const char *status_name(aotp_status status) {
  static const char *const names[] = {
      [AOTP_ERROR_NO_DRIVER] = "no_driver",       [AOTP_ERROR_NO_DEVICE] = "no_device",
      [AOTP_ERROR_ARCHITECTURE] = "architecture", [AOTP_ERROR_WEIGHTS] = "weights",
      [AOTP_ERROR_ASSERTION] = "assertion",       [AOTP_ERROR_CAPTURE] = "capture",
      [AOTP_ERROR_CONTEXT_LOST] = "context_lost",
  };
  return (size_t)status < AOTP_COUNT(names) && names[status] ? names[status] : "driver";
}

static void raise_own(PyObject *message, aotp_status status) {
  PyObject *error = PyObject_CallFunctionObjArgs(aotp_python.error_type, message, NULL);
  PyObject *name = error ? PyUnicode_FromString(status_name(status)) : NULL;
  if (name && PyObject_SetAttrString(error, "status", name) == 0)
    PyErr_SetObject(aotp_python.error_type, error);
  Py_XDECREF(name);
  Py_XDECREF(error);
}

PyObject *aotp_raise(const char *who, const aotp_session *session) {
  PyObject *message = PyUnicode_FromFormat("%s: %s", who, session->message);
  if (!message)
    return NULL;
  if (session->status == AOTP_ERROR_ARGUMENT)
    PyErr_SetObject(PyExc_ValueError, message);
  else if (session->status == AOTP_ERROR_OUT_OF_MEMORY)
    PyErr_SetObject(PyExc_MemoryError, message);
  else
    raise_own(message, session->status);
  Py_DECREF(message);
  return NULL;
}

// What `add_note` does from Python 3.11 on.
static void note_add(PyObject *error, PyObject *note) {
  PyObject *notes = PyObject_HasAttrString(error, "__notes__")
                        ? PyObject_GetAttrString(error, "__notes__")
                        : PyList_New(0);
  if (notes && PyList_Append(notes, note) == 0)
    PyObject_SetAttrString(error, "__notes__", notes);
  Py_XDECREF(notes);
}

void aotp_raise_with_note(const char *format, ...) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  va_list args;
  va_start(args, format);
  PyObject *note = PyUnicode_FromFormatV(format, args);
  va_end(args);
  if (error && note)
    note_add(error, note);
  Py_XDECREF(note);
  PyErr_Restore(type, error, traceback); // In place of any failure to add the note.
}
