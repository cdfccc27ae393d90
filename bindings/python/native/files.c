/* shoal/arrow_files.h, by the classes of shoal._files. Shoal's threads call these without the GIL.
 * A file or a writer is a Python object. */
#include "bindings/python/native/native.h"

#define FILES "shoal._files"

static void describe_exception(shoal_problem *problem) {
    PyObject *type;
    PyObject *exception;
    PyObject *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    PyObject *text = PyObject_Str(exception);
    const char *words = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    snprintf(problem->text, sizeof problem->text, "%s", words ? words : "pyarrow has failed");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
}

/* Ends a call: drops what Python returned, and turns an exception into the problem. */
static bool leave(PyGILState_STATE gil, PyObject *returned, shoal_problem *problem) {
    bool failed = PyErr_Occurred();
    if (failed) {
        describe_exception(problem);
    }
    Py_XDECREF(returned);
    PyGILState_Release(gil);
    return !failed;
}

static void *open_file(const char *path, shoal_arrow_format format, struct ArrowSchema *schema,
                       int64_t *groups, shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *opened = package_call(FILES, "open_file", Py_BuildValue("(yi)", path, format));
    PyObject *file = NULL;
    PyObject *capsule;
    if (opened && PyArg_ParseTuple(opened, "OOl", &file, &capsule, groups) &&
        capsule_take_schema(capsule, schema)) {
        Py_INCREF(file);
    }
    return leave(gil, opened, problem) ? file : NULL;
}

static bool count_rows(void *file, int64_t group, int64_t *rows, shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *count = PyObject_CallMethod(file, "count_rows", "l", group);
    *rows = count ? PyLong_AsLong(count) : 0;
    return leave(gil, count, problem);
}

/* An Arrow stream over a shoal._files.Batches. pyarrow's own would put a traceback into its
 * errors. */
typedef struct Batches {
    PyObject *object;
    shoal_problem problem;
} Batches;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    Batches *batches = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *capsule = PyObject_CallMethod(batches->object, "export_schema", NULL);
    if (capsule) {
        capsule_take_schema(capsule, schema);
    }
    return leave(gil, capsule, &batches->problem) ? 0 : EIO;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    Batches *batches = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *capsule = PyObject_CallMethod(batches->object, "export_next", NULL);
    batch->release = NULL;
    if (capsule && capsule != Py_None) {
        capsule_take_array(capsule, batch);
    }
    return leave(gil, capsule, &batches->problem) ? 0 : EIO;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((Batches *)stream->private_data)->problem.text;
}

static void drop_object(void *object) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(object);
    PyGILState_Release(gil);
}

static void release_batches(struct ArrowArrayStream *stream) {
    Batches *batches = stream->private_data;
    drop_object(batches->object);
    free(batches);
    stream->release = NULL;
}

static bool read_group(void *file, int64_t group, struct ArrowArrayStream *stream,
                       shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Batches *batches = malloc(sizeof *batches);
    PyObject *object = batches ? PyObject_CallMethod(file, "read", "l", group) : PyErr_NoMemory();
    if (batches && object) {
        *batches = (Batches){object};
        *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_batches,
                                            batches};
    } else {
        free(batches);
    }
    return leave(gil, NULL, problem);
}

static void *create_file(const char *path, shoal_arrow_format format, struct ArrowSchema *schema,
                         shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    struct ArrowSchema *moved;
    PyObject *capsule = capsule_for_schema(&moved);
    PyObject *writer = NULL;
    if (capsule) {
        *moved = *schema;
        schema->release = NULL;
        writer = package_call(FILES, "Writer", Py_BuildValue("(yiO)", path, format, capsule));
    } else {
        schema->release(schema);
    }
    leave(gil, capsule, problem);
    return writer;
}

static bool append_batch(void *writer, struct ArrowArray *batch, shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    struct ArrowArray *moved;
    PyObject *capsule = capsule_for_array(&moved);
    if (capsule) {
        *moved = *batch;
        batch->release = NULL;
        Py_XDECREF(PyObject_CallMethod(writer, "append", "O", capsule));
    } else {
        batch->release(batch);
    }
    return leave(gil, capsule, problem);
}

static bool finish_file(void *writer, shoal_problem *problem) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallMethod(writer, "finish", NULL));
    return leave(gil, writer, problem);
}

const shoal_arrow_files PYARROW_FILES = {
    open_file, count_rows, read_group, drop_object, create_file, append_batch, finish_file,
};
