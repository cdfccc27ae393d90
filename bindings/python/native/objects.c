/* Between the objects of the public API and Python's. */
#include "bindings/python/native/native.h"

static PyObject *convert(const shoal_object *object, PyObject *makers, bool is_key);

/* Steals `content`. */
static PyObject *make(PyObject *makers, shoal_object_type type, PyObject *content, bool is_key) {
    PyObject *maker = content ? PyTuple_GetItem(makers, type) : NULL;
    PyObject *made =
        maker ? PyObject_CallFunctionObjArgs(maker, content, is_key ? Py_True : Py_False, NULL)
              : NULL;
    Py_XDECREF(content);
    return made;
}

/* What a dict or a set holds as a key must be hashable, and so must all that is within it. */
static PyObject *convert_items(const shoal_object *object, PyObject *makers, bool is_key) {
    PyObject *items = PyList_New((Py_ssize_t)object->length);
    for (size_t i = 0; items && i < object->length; i++) {
        bool is_hashed = is_key || object->type == SHOAL_OBJECT_SET ||
                         (object->type == SHOAL_OBJECT_MAP && i % 2 == 0);
        PyObject *item = convert(&object->items[i], makers, is_hashed);
        if (!item || PyList_SetItem(items, (Py_ssize_t)i, item) < 0) {
            Py_CLEAR(items);
        }
    }
    return items;
}

static bool has_text_keys(const shoal_object *map) {
    for (size_t i = 0; i < map->length; i += 2) {
        if (map->items[i].type != SHOAL_OBJECT_TEXT) {
            return false;
        }
    }
    return true;
}

/* Converts a map with text keys without calling Python code, since each row of a table is one. */
static PyObject *convert_record(const shoal_object *map, PyObject *makers) {
    PyObject *record = PyDict_New();
    for (size_t i = 0; record && i < map->length; i += 2) {
        PyObject *key = convert(&map->items[i], makers, true);
        PyObject *value = key ? convert(&map->items[i + 1], makers, false) : NULL;
        if (!value || PyDict_SetItem(record, key, value) < 0) {
            Py_CLEAR(record);
        }
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return record;
}

static PyObject *convert(const shoal_object *object, PyObject *makers, bool is_key) {
    switch (object->type) {
    case SHOAL_OBJECT_NULL:
        return Py_NewRef(Py_None);
    case SHOAL_OBJECT_BOOL:
        return PyBool_FromLong(object->integer);
    case SHOAL_OBJECT_INTEGER:
        return PyLong_FromLong(object->integer);
    case SHOAL_OBJECT_REAL:
        return PyFloat_FromDouble(object->real);
    case SHOAL_OBJECT_TEXT:
        return PyUnicode_FromStringAndSize(object->text, (Py_ssize_t)object->length);
    default:
        break;
    }
    if (object->type == SHOAL_OBJECT_MAP && !is_key && has_text_keys(object)) {
        return convert_record(object, makers);
    }
    PyObject *content =
        object->type < SHOAL_OBJECT_TEXT
            ? Py_BuildValue("(lki)", object->integer, object->nanoseconds, object->offset)
        : object->type < SHOAL_OBJECT_LIST
            ? PyUnicode_FromStringAndSize(object->text, (Py_ssize_t)object->length)
            : convert_items(object, makers, is_key);
    return make(makers, object->type, content, is_key);
}

PyObject *object_to_python(const shoal_object *object, PyObject *makers) {
    return convert(object, makers, false);
}

static bool items_from_python(PyObject *tuple, shoal_object *object) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) {
        return false;
    }
    shoal_object *items = PyMem_Calloc((size_t)count, sizeof *items);
    if (!items) {
        return PyErr_NoMemory();
    }
    object->items = items;
    while (object->length < (size_t)count) {
        size_t i = object->length++;
        if (!object_from_python(PyTuple_GetItem(tuple, (Py_ssize_t)i), &items[i])) {
            return false;
        }
    }
    return true;
}

bool object_from_python(PyObject *encoded, shoal_object *object) {
    int type = 0;
    PyObject *content;
    bool parsed = PyArg_ParseTuple(encoded, "iO", &type, &content);
    *object = (shoal_object){(shoal_object_type)type};
    if (!parsed || type == SHOAL_OBJECT_NULL) {
        return parsed;
    }
    if (type == SHOAL_OBJECT_BOOL || type == SHOAL_OBJECT_INTEGER) {
        return PyArg_Parse(content, "l", &object->integer);
    }
    if (type == SHOAL_OBJECT_REAL) {
        return PyArg_Parse(content, "d", &object->real);
    }
    if (type < SHOAL_OBJECT_TEXT) {
        return PyArg_ParseTuple(content, "lki", &object->integer, &object->nanoseconds,
                                &object->offset);
    }
    return type < SHOAL_OBJECT_LIST ? PyArg_Parse(content, "s#", &object->text, &object->length)
                                    : items_from_python(content, object);
}

void object_free(shoal_object *object) {
    if (object->type >= SHOAL_OBJECT_LIST) {
        shoal_object *items = (shoal_object *)object->items;
        for (size_t i = 0; i < object->length; i++) {
            object_free(&items[i]);
        }
        PyMem_Free(items);
    }
}
