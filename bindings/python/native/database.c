/* shoal/embed.h. A database is a capsule. */
#include "bindings/python/native/native.h"

#define DATABASE "shoal.database"

typedef struct Handle {
    shoal_database *database; /* NULL once it is being closed. The GIL guards it. */
    PyObject *listener;
} Handle;

static void take_message(void *data, shoal_message_kind kind, const char *text) {
    const Handle *handle = data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *returned = PyObject_CallFunction(handle->listener, "iy", kind, text);
    if (!returned) {
        PyErr_WriteUnraisable(handle->listener);
    }
    Py_XDECREF(returned);
    PyGILState_Release(gil);
}

static void close_handle(Handle *handle) {
    shoal_database *database = handle->database;
    handle->database = NULL;
    WITHOUT_GIL(shoal_close(database));
    Py_CLEAR(handle->listener);
}

/* A handle that is still open is leaked: a thread may be using it, or it may belong to the parent
 * of a forked process. */
static void free_handle(PyObject *capsule) {
    Handle *handle = PyCapsule_GetPointer(capsule, DATABASE);
    if (!handle->database) {
        free(handle);
    }
}

/* A converter for "O&". */
static int to_database(PyObject *capsule, void *database) {
    const Handle *handle = PyCapsule_GetPointer(capsule, DATABASE);
    if (handle && !handle->database) {
        raise_error("invalid", "the database is closed");
    }
    return handle && (*(shoal_database **)database = handle->database);
}

static PyObject *raise_last_error(const shoal_database *database) {
    return raise_error(shoal_error_kind(database), shoal_error(database));
}

static PyObject *open_database(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *communicator;
    PyObject *listener;
    const char *path;
    int is_temporary;
    int is_whole_job;
    int uses_pyarrow;
    shoal_options options = {.listener = take_message};
    MPI_Fint number = 0;
    if (!PyArg_ParseTuple(arguments, "OyindpppO", &communicator, &path, &options.threads,
                          &options.memory, &options.timeout, &is_temporary, &is_whole_job,
                          &uses_pyarrow, &listener) ||
        (communicator != Py_None && !PyArg_Parse(communicator, "i", &number))) {
        return NULL;
    }
    Handle *handle = calloc(1, sizeof *handle);
    PyObject *capsule = handle ? PyCapsule_New(handle, DATABASE, free_handle) : PyErr_NoMemory();
    if (!handle || !capsule) {
        free(handle);
        return NULL;
    }
    handle->listener = Py_NewRef(listener);
    options.listener_data = handle;
    options.is_temporary = is_temporary;
    options.is_whole_job = is_whole_job;

    bool opened;
    MPI_Comm ranks = communicator == Py_None ? MPI_COMM_NULL : MPI_Comm_f2c(number);
    WITHOUT_GIL(opened = shoal_open(ranks, path, &options, &handle->database));
    if (!opened) {
        raise_last_error(handle->database);
        close_handle(handle);
        Py_CLEAR(capsule);
    } else if (uses_pyarrow) {
        shoal_use_arrow_files(handle->database, &PYARROW_FILES);
    }
    return capsule;
}

static PyObject *close_database(PyObject *Py_UNUSED(module), PyObject *capsule) {
    Handle *handle = PyCapsule_GetPointer(capsule, DATABASE);
    if (!handle) {
        return NULL;
    }
    close_handle(handle);
    Py_RETURN_NONE;
}

static PyObject *cancel(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, DATABASE)) {
        const Handle *handle = PyCapsule_GetPointer(capsule, DATABASE);
        shoal_cancel(handle->database, shoal_running(handle->database));
    }
    Py_RETURN_NONE;
}

static PyObject *roll_back(PyObject *Py_UNUSED(module), PyObject *capsule) {
    shoal_database *database;
    if (!to_database(capsule, &database)) {
        return NULL;
    }
    WITHOUT_GIL(shoal_roll_back(database));
    Py_RETURN_NONE;
}

static PyObject *add_plugin(PyObject *Py_UNUSED(module), PyObject *arguments) {
    shoal_database *database;
    const char *path;
    bool added;
    if (!PyArg_ParseTuple(arguments, "O&y", to_database, &database, &path)) {
        return NULL;
    }
    WITHOUT_GIL(added = shoal_add_plugin(database, path));
    return added ? Py_NewRef(Py_None) : raise_last_error(database);
}

/* Allocates a zeroed array with an item for each of the list's, and one more. */
static void *allocate_for(PyObject *list, size_t size, size_t *count) {
    *count = (size_t)PyList_Size(list);
    void *items = PyMem_Calloc(*count + 1, size);
    return items ? items : PyErr_NoMemory();
}

/* A list of bytes as C strings, which point into it. */
static const char **words_of(PyObject *list, size_t *count) {
    const char **words = allocate_for(list, sizeof *words, count);
    for (size_t i = 0; words && i < *count; i++) {
        if (!PyArg_Parse(PyList_GetItem(list, (Py_ssize_t)i), "y", &words[i])) {
            PyMem_Free(words);
            return NULL;
        }
    }
    return words;
}

static PyObject *result_or_error(const shoal_database *database, shoal_result *result) {
    if (!result) {
        return raise_last_error(database);
    }
    return Py_BuildValue(
        "(N{sdsdsdsd})", result_capsule(result), "load", shoal_seconds(database, "load"), "project",
        shoal_seconds(database, "project"), "compute", shoal_seconds(database, "compute"), "write",
        shoal_seconds(database, "write"));
}

static PyObject *query(PyObject *Py_UNUSED(module), PyObject *arguments) {
    shoal_database *database;
    const char *script;
    PyObject *list;
    int placement;
    shoal_binding *parameters;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&sO!i", to_database, &database, &script, &PyList_Type, &list,
                          &placement) ||
        !(parameters = allocate_for(list, sizeof *parameters, &count))) {
        return NULL;
    }
    bool is_ready = true;
    for (size_t i = 0; is_ready && i < count; i++) {
        PyObject *encoded;
        is_ready = PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)i), "sO", &parameters[i].name,
                                    &encoded) &&
                   object_from_python(encoded, &parameters[i].object);
    }
    shoal_result *result = NULL;
    if (is_ready) {
        WITHOUT_GIL(shoal_query_with(database, script, parameters, count, placement, &result));
    }
    for (size_t i = 0; i < count; i++) {
        object_free(&parameters[i].object);
    }
    PyMem_Free(parameters);
    return is_ready ? result_or_error(database, result) : NULL;
}

static PyObject *cell_to_python(shoal_value cell) {
    return cell.type == SHOAL_TEXT ? PyUnicode_FromStringAndSize(cell.text, (Py_ssize_t)cell.length)
                                   : PyLong_FromLong(cell.integer);
}

/* Adds a dict to the list. It runs on the thread of the call, so an exception stays set. */
static bool take_account(void *list, const shoal_row *row) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *record = PyDict_New();
    bool taken = record && PyList_Append(list, record) == 0;
    for (size_t i = 0; taken && i < row->count; i++) {
        PyObject *cell = cell_to_python(row->cells[i]);
        taken = cell && PyDict_SetItemString(record, row->columns[i], cell) == 0;
        Py_XDECREF(cell);
    }
    Py_XDECREF(record);
    PyGILState_Release(gil);
    return taken;
}

/* The streams stay in their capsules, which release them. */
static shoal_table *tables_of(PyObject *list, bool may_be_copies, size_t *count) {
    shoal_table *tables = allocate_for(list, sizeof *tables, count);
    for (size_t i = 0; tables && i < *count; i++) {
        PyObject *capsule;
        tables[i].may_be_copy = may_be_copies;
        if (!PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)i), "sO", &tables[i].name,
                              &capsule) ||
            (capsule != Py_None && !(tables[i].stream = capsule_stream(capsule)))) {
            PyMem_Free(tables);
            return NULL;
        }
    }
    return tables;
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    shoal_database *database;
    PyObject *word_list;
    PyObject *table_list;
    int may_be_copies;
    if (!PyArg_ParseTuple(arguments, "O&O!O!p", to_database, &database, &PyList_Type, &word_list,
                          &PyList_Type, &table_list, &may_be_copies)) {
        return NULL;
    }
    size_t count;
    size_t table_count = 0;
    const char **words = words_of(word_list, &count);
    shoal_table *tables = words ? tables_of(table_list, may_be_copies, &table_count) : NULL;
    PyObject *account = tables ? PyList_New(0) : NULL;
    bool loaded = false;
    if (account) {
        WITHOUT_GIL(loaded = shoal_import(database, words, count, tables, table_count, take_account,
                                          account));
    }
    PyMem_Free(words);
    PyMem_Free(tables);
    if (!loaded) {
        Py_XDECREF(account);
        return PyErr_Occurred() ? NULL : raise_last_error(database);
    }
    return account;
}

static PyObject *export(PyObject *Py_UNUSED(module), PyObject *arguments) {
    shoal_database *database;
    PyObject *list;
    const char **words;
    size_t count;
    bool exported;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_database, &database, &PyList_Type, &list) ||
        !(words = words_of(list, &count))) {
        return NULL;
    }
    WITHOUT_GIL(exported = shoal_export(database, words, count));
    PyMem_Free(words);
    return exported ? Py_NewRef(Py_None) : raise_last_error(database);
}

static PyObject *run_command(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *list;
    int uses_pyarrow;
    const char **words;
    size_t count;
    int status;
    if (!PyArg_ParseTuple(arguments, "O!p", &PyList_Type, &list, &uses_pyarrow) ||
        !(words = words_of(list, &count))) {
        return NULL;
    }
    WITHOUT_GIL(status = shoal_main(words, uses_pyarrow ? &PYARROW_FILES : NULL));
    PyMem_Free(words);
    return PyLong_FromLong(status);
}

PyMethodDef DATABASE_FUNCTIONS[] = {
    {"open", open_database, METH_VARARGS},
    {"close", close_database, METH_O},
    {"cancel", cancel, METH_O},
    {"roll_back", roll_back, METH_O},
    {"add_plugin", add_plugin, METH_VARARGS},
    {"query", query, METH_VARARGS},
    {"load", load, METH_VARARGS},
    {"export", export, METH_VARARGS},
    {"main", run_command, METH_VARARGS},
    {NULL},
};
