#include "bindings/python/native/native.h"

#include <dlfcn.h>

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier) */

PyObject *package_call(const char *module, const char *function, PyObject *arguments) {
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *returned = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return returned;
}

PyObject *raise_error(const char *kind, const char *message) {
    Py_XDECREF(package_call("shoal._errors", "raise_error", Py_BuildValue("(sy)", kind, message)));
    return NULL;
}

/* Python loads an extension privately. Plugins must see its public API, and the components of some
 * builds of Open MPI its libmpi. */
static PyObject *share_symbols(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    Dl_info own;
    if (!dladdr(&PYARROW_FILES, &own) ||
        !dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) {
        return PyErr_Format(PyExc_OSError, "cannot share Shoal's symbols: %s", dlerror());
    }
    Py_RETURN_NONE;
}

#define CONSTANT(name) \
    { #name, SHOAL_##name }

static const struct {
    const char *name;
    int value;
} CONSTANTS[] = {
    CONSTANT(OBJECT_NULL),     CONSTANT(OBJECT_BOOL),     CONSTANT(OBJECT_INTEGER),
    CONSTANT(OBJECT_REAL),     CONSTANT(OBJECT_DATETIME), CONSTANT(OBJECT_LOCAL_DATETIME),
    CONSTANT(OBJECT_DATE),     CONSTANT(OBJECT_TEXT),     CONSTANT(OBJECT_BIG_INTEGER),
    CONSTANT(OBJECT_DECIMAL),  CONSTANT(OBJECT_UUID),     CONSTANT(OBJECT_TOKEN),
    CONSTANT(OBJECT_GRAPHSON), CONSTANT(OBJECT_LIST),     CONSTANT(OBJECT_SET),
    CONSTANT(OBJECT_MAP),      CONSTANT(OBJECT_ENTRY),    CONSTANT(OBJECT_PATH),
    CONSTANT(OBJECT_VERTEX),   CONSTANT(OBJECT_EDGE),     CONSTANT(OBJECT_VERTEX_PROPERTY),
    CONSTANT(OBJECT_PROPERTY), CONSTANT(OBJECT_GRAPH),    CONSTANT(ON_ALL_RANKS),
    CONSTANT(ON_RANK_0),       CONSTANT(SPREAD),          CONSTANT(PROGRESS),
    CONSTANT(NOTICE),          CONSTANT(WARNING),         CONSTANT(PARQUET),
    CONSTANT(ARROW_FILE),      CONSTANT(ARROW_STREAM),    {NULL},
};

static int fill_module(PyObject *module) {
    for (size_t i = 0; CONSTANTS[i].name; i++) {
        if (PyModule_AddIntConstant(module, CONSTANTS[i].name, CONSTANTS[i].value) < 0) {
            return -1;
        }
    }
    bool filled = PyModule_AddStringConstant(module, "VERSION", SHOAL_VERSION) == 0 &&
                  PyModule_AddFunctions(module, DATABASE_FUNCTIONS) == 0 &&
                  PyModule_AddFunctions(module, RESULT_FUNCTIONS) == 0 &&
                  PyModule_AddFunctions(module, MPI_FUNCTIONS) == 0;
    return filled ? 0 : -1;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};
    static PyMethodDef functions[] = {{"share_symbols", share_symbols, METH_NOARGS}, {NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "shoal._native", .m_methods = functions,
                                     .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
