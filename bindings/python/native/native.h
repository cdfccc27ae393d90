/* shoal._native: the public API as Python functions, whose types are in _native.pyi. It is written
 * against Python's limited API, so that one build serves every version from 3.11 on.
 *
 * Everything here needs the GIL. A function that fails has set an exception. */
#pragma once

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "shoal/embed.h"
#include "shoal/import.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WITHOUT_GIL(statement)                      \
    do {                                            \
        PyThreadState *saved = PyEval_SaveThread(); \
        statement;                                  \
        PyEval_RestoreThread(saved);                \
    } while (false)

extern PyMethodDef DATABASE_FUNCTIONS[];
extern PyMethodDef RESULT_FUNCTIONS[];
extern PyMethodDef MPI_FUNCTIONS[];

/* Parquet and Arrow files, by shoal._files. */
extern const shoal_arrow_files PYARROW_FILES;

/* Calls a function of one of the package's modules. `arguments` is a tuple, which this steals, or
 * NULL if making it has failed. */
PyObject *package_call(const char *module, const char *function, PyObject *arguments);

/* Raises the exception for a kind of error, and is NULL. */
PyObject *raise_error(const char *kind, const char *message);

/* The capsule of a result, which this takes over. */
PyObject *result_capsule(shoal_result *result);

/* `makers` are those of shoal._values. */
PyObject *object_to_python(const shoal_object *object, PyObject *makers);

/* Converts what shoal._parameters has encoded. The object's text points into that. Call object_free
 * even if this fails. */
bool object_from_python(PyObject *encoded, shoal_object *object);
void object_free(shoal_object *object);

/* The capsules of Arrow's PyCapsule interface. Each has an empty struct to be filled, and releases
 * it unless somebody has moved it out. */
PyObject *capsule_for_schema(struct ArrowSchema **schema);
PyObject *capsule_for_array(struct ArrowArray **array);
PyObject *capsule_for_stream(struct ArrowArrayStream **stream);

/* These move the struct out of a capsule. */
bool capsule_take_schema(PyObject *capsule, struct ArrowSchema *schema);
bool capsule_take_array(PyObject *capsule, struct ArrowArray *array);

/* The stream in a capsule, which still owns it. */
struct ArrowArrayStream *capsule_stream(PyObject *capsule);
