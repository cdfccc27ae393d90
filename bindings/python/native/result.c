/* shoal/result.h. Results and cursors are capsules. */
#include "bindings/python/native/native.h"

#define RESULT "shoal.result"
#define CURSOR "shoal.cursor"

static void close_result(PyObject *capsule) {
    shoal_result_close(PyCapsule_GetPointer(capsule, RESULT));
}

static void close_cursor(PyObject *capsule) {
    shoal_cursor_close(PyCapsule_GetPointer(capsule, CURSOR));
}

PyObject *result_capsule(shoal_result *result) {
    PyObject *capsule = PyCapsule_New(result, RESULT, close_result);
    if (!capsule) {
        shoal_result_close(result);
    }
    return capsule;
}

static PyObject *count_rows(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const shoal_result *result = PyCapsule_GetPointer(capsule, RESULT);
    return result ? PyLong_FromUnsignedLong(shoal_result_rows(result)) : NULL;
}

static PyObject *open_stream(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct ArrowArrayStream *stream;
    shoal_result *result = PyCapsule_GetPointer(capsule, RESULT);
    PyObject *opened = result ? capsule_for_stream(&stream) : NULL;
    if (opened && !shoal_result_stream(result, stream)) {
        Py_DECREF(opened);
        return PyErr_NoMemory();
    }
    return opened;
}

static PyObject *open_cursor(PyObject *Py_UNUSED(module), PyObject *capsule) {
    shoal_result *result = PyCapsule_GetPointer(capsule, RESULT);
    if (!result) {
        return NULL;
    }
    shoal_cursor *cursor = shoal_cursor_open(result);
    PyObject *opened = cursor ? PyCapsule_New(cursor, CURSOR, close_cursor) : PyErr_NoMemory();
    if (!opened) {
        shoal_cursor_close(cursor);
    }
    return opened;
}

static PyObject *fetch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    PyObject *makers;
    shoal_cursor *cursor;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "OnO", &capsule, &most, &makers) ||
        !(cursor = PyCapsule_GetPointer(capsule, CURSOR))) {
        return NULL;
    }
    PyObject *values = PyList_New(0);
    for (const shoal_object *object;
         values && most-- > 0 && (object = shoal_cursor_next(cursor));) {
        PyObject *value = object_to_python(object, makers);
        if (!value || PyList_Append(values, value) < 0) {
            Py_CLEAR(values);
        }
        Py_XDECREF(value);
    }
    if (values && *shoal_cursor_error(cursor)) {
        Py_DECREF(values);
        return raise_error("io", shoal_cursor_error(cursor));
    }
    return values;
}

PyMethodDef RESULT_FUNCTIONS[] = {
    {"count_rows", count_rows, METH_O},
    {"open_stream", open_stream, METH_O},
    {"open_cursor", open_cursor, METH_O},
    {"fetch", fetch, METH_VARARGS},
    {NULL},
};
