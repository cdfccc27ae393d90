/* What shoal._ranks needs of MPI. A communicator is its Fortran handle, as mpi4py's py2f() gives.
 */
#include "bindings/python/native/native.h"

#include <time.h>

#define GATHER "shoal.gather"

enum {
    LONGEST_PAUSE_NANOSECONDS = 10 * 1000 * 1000,
    SPINS = 2000,
    GRACE_SECONDS = 2,
};

/* A non-blocking allgather. MPI uses its bytes until it is complete, so one that never completes is
 * never freed. */
typedef struct Gather {
    MPI_Request request;
    Py_ssize_t size;
    char bytes[];
} Gather;

static PyObject *is_launched(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(shoal_is_launched());
}

static PyObject *state(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int started;
    int ended;
    int threads = MPI_THREAD_MULTIPLE;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started && !ended) {
        MPI_Query_thread(&threads);
    }
    return PyUnicode_FromString(!started                          ? "unstarted"
                                : ended                           ? "ended"
                                : threads < MPI_THREAD_SERIALIZED ? "for one thread"
                                                                  : "running");
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int threads;
    int status;
    WITHOUT_GIL(status = MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threads));
    return status == MPI_SUCCESS ? Py_NewRef(Py_None)
                                 : raise_error("internal", "MPI did not start");
}

static PyObject *abort_job(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    MPI_Abort(MPI_COMM_WORLD, 1);
    Py_RETURN_NONE;
}

static PyObject *world(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(MPI_Comm_c2f(MPI_COMM_WORLD));
}

static PyObject *duplicate(PyObject *Py_UNUSED(module), PyObject *handle) {
    MPI_Fint given;
    if (!PyArg_Parse(handle, "i", &given)) {
        return NULL;
    }
    MPI_Comm communicator = MPI_Comm_f2c(given);
    int is_intercommunicator = false;
    if (communicator != MPI_COMM_NULL) {
        MPI_Comm_test_inter(communicator, &is_intercommunicator);
    }
    if (communicator == MPI_COMM_NULL || is_intercommunicator) {
        return raise_error("invalid", "comm must be an intracommunicator that has this rank");
    }
    int rank;
    int ranks;
    WITHOUT_GIL(MPI_Comm_dup(communicator, &communicator));
    MPI_Comm_set_errhandler(communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
    return Py_BuildValue("(iii)", MPI_Comm_c2f(communicator), rank, ranks);
}

static PyObject *free_communicator(PyObject *Py_UNUSED(module), PyObject *handle) {
    MPI_Fint given;
    if (!PyArg_Parse(handle, "i", &given)) {
        return NULL;
    }
    MPI_Comm communicator = MPI_Comm_f2c(given);
    MPI_Comm_free(&communicator);
    Py_RETURN_NONE;
}

static void free_gather(PyObject *capsule) {
    Gather *gather = PyCapsule_GetPointer(capsule, GATHER);
    if (gather->request == MPI_REQUEST_NULL) {
        free(gather);
    }
}

static PyObject *begin_gather(PyObject *Py_UNUSED(module), PyObject *arguments) {
    MPI_Fint handle;
    const char *mine;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "iy#", &handle, &mine, &size)) {
        return NULL;
    }
    MPI_Comm communicator = MPI_Comm_f2c(handle);
    int rank;
    int ranks;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
    Gather *gather = malloc(sizeof *gather + (size_t)(size * ranks));
    if (!gather) {
        return PyErr_NoMemory();
    }
    gather->size = size * ranks;
    memcpy(gather->bytes + size * rank, mine, (size_t)size);
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, gather->bytes, (int)size, MPI_BYTE, communicator,
                   &gather->request);
    return PyCapsule_New(gather, GATHER, free_gather);
}

/* Tests the gather, or `waits` for it. It sleeps between tests, since the other ranks may be busy
 * in Python for long and need the cores. */
static bool complete(Gather *gather, bool waits) {
    for (long tries = 0;; tries++) {
        int done;
        MPI_Test(&gather->request, &done, MPI_STATUS_IGNORE);
        if (done || !waits) {
            return done;
        }
        if (tries > SPINS) {
            long pause = (tries - SPINS) * 10000;
            pause = pause < LONGEST_PAUSE_NANOSECONDS ? pause : LONGEST_PAUSE_NANOSECONDS;
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        }
    }
}

static PyObject *end_gather(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    Gather *gather;
    int waits;
    bool done;
    if (!PyArg_ParseTuple(arguments, "Op", &capsule, &waits) ||
        !(gather = PyCapsule_GetPointer(capsule, GATHER))) {
        return NULL;
    }
    WITHOUT_GIL(done = complete(gather, waits));
    return PyBytes_FromStringAndSize(gather->bytes, done ? gather->size : 0);
}

/* An on_exit handler, since Python's atexit functions do not learn the exit status. After a failure
 * the other ranks may never join the gathers. They get a moment, and then the launcher ends them,
 * since this rank has not finalized MPI. */
static void end_mpi(int status, void *last_gathers) {
    Gather **gathers = last_gathers;
    int ended;
    MPI_Finalized(&ended);
    if (ended) {
        return;
    }
    double deadline = MPI_Wtime() + GRACE_SECONDS;
    for (Gather **each = gathers; *each; each++) {
        while (!complete(*each, status == 0) && MPI_Wtime() < deadline) {
            nanosleep(&(struct timespec){.tv_nsec = LONGEST_PAUSE_NANOSECONDS}, NULL);
        }
    }
    free(gathers);
    if (status == 0) {
        MPI_Finalize();
    }
}

static PyObject *end_at_exit(PyObject *Py_UNUSED(module), PyObject *list) {
    Py_ssize_t count = PyList_Size(list);
    Gather **gathers = calloc((size_t)count + 1, sizeof *gathers);
    if (!gathers) {
        return PyErr_NoMemory();
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        gathers[i] = PyCapsule_GetPointer(PyList_GetItem(list, i), GATHER);
    }
    on_exit(end_mpi, gathers);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef MPI_FUNCTIONS[] = {
    {"is_launched", is_launched, METH_NOARGS},
    {"mpi_state", state, METH_NOARGS},
    {"mpi_start", start, METH_NOARGS},
    {"mpi_end_at_exit", end_at_exit, METH_O},
    {"mpi_abort", abort_job, METH_NOARGS},
    {"mpi_world", world, METH_NOARGS},
    {"mpi_duplicate", duplicate, METH_O},
    {"mpi_free", free_communicator, METH_O},
    {"mpi_begin_gather", begin_gather, METH_VARARGS},
    {"mpi_end_gather", end_gather, METH_VARARGS},
    {NULL},
};
