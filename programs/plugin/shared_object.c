#include "programs/plugin/shared_object.h"

#include "loader/output_guard.h"
#include "shoal/value.h"

#include <dlfcn.h>

static void close_object(void *object) {
    dlclose(object);
}

static bool open_object(Arena *arena, const char *path, int binding, void **object) {
    const char *file; /* Without a slash, it would be sought among the system's libraries. */
    TRY(file = arena_format(arena, "%s%s", strchr(path, '/') ? "" : "./", path));
    *object = dlopen(file, binding | RTLD_LOCAL);
    return *object ? arena_defer(arena, close_object, *object)
                   : fail(arena_context(arena), ERROR_IO, "cannot load the plugin %s: %s", path,
                          dlerror());
}

/* It binds lazily, since another version's plugin may call functions that this one lacks. */
static bool check_version(Arena *arena, const char *path, const char *symbol) {
    Context *context = arena_context(arena);
    Arena *scratch;
    void *object;
    TRY((scratch = arena_child(arena)) && open_object(scratch, path, RTLD_LAZY, &object));
    const int *found = dlsym(object, symbol);
    int version = found ? *found : 0;
    arena_close(scratch);
    return version == 0 || version == SHOAL_API_VERSION ||
           fail(context, ERROR_INVALID,
                "the plugin %s was built for API version %d, and this Shoal has version %d; "
                "build it again with this Shoal's headers",
                path, version, SHOAL_API_VERSION);
}

bool shared_object_load(Arena *arena, const char *path, const char *version, const char *name,
                        const void **list) {
    void *object;
    TRY(output_guard_add_input(arena_context(arena), path));
    TRY(check_version(arena, path, version) && open_object(arena, path, RTLD_NOW, &object));
    *list = dlsym(object, version) ? dlsym(object, name) : NULL;
    return true;
}
