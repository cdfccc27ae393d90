/* Arrow's PyCapsule interface, which fixes the capsules' names. */
#include "bindings/python/native/native.h"

#define SCHEMA "arrow_schema"
#define ARRAY "arrow_array"
#define STREAM "arrow_array_stream"

static void free_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA);
    if (schema->release) {
        schema->release(schema);
    }
    free(schema);
}

static void free_array(PyObject *capsule) {
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY);
    if (array->release) {
        array->release(array);
    }
    free(array);
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream->release) {
        stream->release(stream);
    }
    free(stream);
}

static PyObject *enclose(void *memory, const char *name, PyCapsule_Destructor destructor) {
    PyObject *capsule = memory ? PyCapsule_New(memory, name, destructor) : PyErr_NoMemory();
    if (!capsule) {
        free(memory);
    }
    return capsule;
}

PyObject *capsule_for_schema(struct ArrowSchema **schema) {
    return enclose(*schema = calloc(1, sizeof **schema), SCHEMA, free_schema);
}

PyObject *capsule_for_array(struct ArrowArray **array) {
    return enclose(*array = calloc(1, sizeof **array), ARRAY, free_array);
}

PyObject *capsule_for_stream(struct ArrowArrayStream **stream) {
    return enclose(*stream = calloc(1, sizeof **stream), STREAM, free_stream);
}

bool capsule_take_schema(PyObject *capsule, struct ArrowSchema *schema) {
    struct ArrowSchema *held = PyCapsule_GetPointer(capsule, SCHEMA);
    if (held) {
        *schema = *held;
        held->release = NULL;
    }
    return held;
}

bool capsule_take_array(PyObject *capsule, struct ArrowArray *array) {
    struct ArrowArray *held = PyCapsule_GetPointer(capsule, ARRAY);
    if (held) {
        *array = *held;
        held->release = NULL;
    }
    return held;
}

struct ArrowArrayStream *capsule_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream && !stream->release) {
        PyErr_SetString(PyExc_ValueError, "the Arrow stream has already been read");
        return NULL;
    }
    return stream;
}
