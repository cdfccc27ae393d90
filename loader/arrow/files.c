#include "loader/arrow/files.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MODULE_NAME "shoal-parquet.so"

/* A process has room for few namespaces, so all its databases share one copy of the module. */
static struct {
    pthread_once_t once;
    const shoal_arrow_files *files;
    char problem[PATH_MAX];
} module = {PTHREAD_ONCE_INIT};

static bool find_module(char path[PATH_MAX]) {
    const char *given = getenv("SHOAL_PARQUET");
    if (given) {
        snprintf(path, PATH_MAX, "%s", given);
        return *given;
    }
    char program[PATH_MAX] = "";
    TRY(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    const char *folder = dirname(program);
    const char *const places[] = {"", "../lib/shoal/"};
    for (size_t i = 0; i < LENGTH(places); i++) {
        snprintf(path, PATH_MAX, "%s/%s" MODULE_NAME, folder, places[i]);
        if (access(path, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

static void *do_nothing(void *nothing) {
    return nothing;
}

/* Our copy of glibc takes no lock in malloc until it has itself made a thread. It does not see the
 * threads that Arrow's libraries make with theirs, yet the loader calls our malloc on those. */
static bool make_malloc_lock(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

/* Arrow's libraries need a newer libstdc++ and OpenSSL than those that the process may have loaded
 * under the same names, so they get a namespace of their own. */
static void load_module(void) {
    char path[PATH_MAX];
    if (!find_module(path)) {
        snprintf(module.problem, sizeof module.problem, "it is not installed");
        return;
    }
    if (!make_malloc_lock()) {
        snprintf(module.problem, sizeof module.problem, "the system refuses it a thread");
        return;
    }
    void *library = dlmopen(LM_ID_NEWLM, path, RTLD_LAZY);
    if (!library || !(module.files = dlsym(library, SHOAL_ARROW_FILES_SYMBOL))) {
        snprintf(module.problem, sizeof module.problem, "it does not load (%s)", dlerror());
    }
}

const shoal_arrow_files *arrow_files_get(Context *context, const char *path) {
    if (context->process->arrow_files) {
        return context->process->arrow_files;
    }
    pthread_once(&module.once, load_module);
    if (!module.files) {
        fail(context, ERROR_UNSUPPORTED,
             "%s needs the module for Parquet and Arrow files, and %s; to add it, run "
             "scripts/add_parquet in Shoal's source folder, followed by the prefix if Shoal is "
             "installed",
             path, module.problem);
    }
    return module.files;
}

bool arrow_format_of_bytes(Text start, shoal_arrow_format *format) {
    /* Parquet's mark is followed by a structure of Thrift, whose first byte is no letter. A
     * stream's is followed by the length of its schema, a multiple of 8. */
    bool is_parquet = text_starts_with(start, text_of("PAR1\x15"));
    bool is_file = text_starts_with(start, (Text){"ARROW1\0\0", 8});
    bool is_stream = text_starts_with(start, text_of("\xFF\xFF\xFF\xFF")) && start.length > 8 &&
                     start.data[4] % 8 == 0 && start.data[7] == 0;
    *format = is_parquet ? SHOAL_PARQUET : is_file ? SHOAL_ARROW_FILE : SHOAL_ARROW_STREAM;
    return is_parquet || is_file || is_stream;
}

bool arrow_format_named(const char *name, shoal_arrow_format *format) {
    static const struct {
        const char *name;
        shoal_arrow_format format;
    } NAMES[] = {
        {"parquet", SHOAL_PARQUET},    {"pq", SHOAL_PARQUET},     {"arrow", SHOAL_ARROW_FILE},
        {"feather", SHOAL_ARROW_FILE}, {"ipc", SHOAL_ARROW_FILE}, {"arrows", SHOAL_ARROW_STREAM},
    };
    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        if (text_is_any_case(text_of(name), NAMES[i].name)) {
            *format = NAMES[i].format;
            return true;
        }
    }
    return false;
}

bool arrow_format_of_name(const char *path, shoal_arrow_format *format) {
    const char *dot = strrchr(path, '.');
    return dot && arrow_format_named(dot + 1, format);
}
