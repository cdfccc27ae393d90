/* Users' vertex programs, as algorithms. */
#pragma once

#include "programs/algorithm.h"
#include "shoal/program.h"

/* Local. Checks a descriptor, and adds it to those that last as long as `arena`. */
MUST_CHECK bool plugin_add(Arena *arena, const shoal_program *program, Algorithms *added);

/* Local. Calls plugin_add for each program of a shared object. */
MUST_CHECK bool plugin_load(Arena *arena, const char *path, Algorithms *added);

/* Local. The MapReduce that the settings ask for, or NULL. */
const shoal_map_reduce *plugin_map_reduce(const shoal_program *program, const Settings *settings);

/* Collective. The answer has the properties that are results, or the table of a MapReduce. */
MUST_CHECK bool plugin_run(Engine *engine, const shoal_program *program, const Settings *settings,
                           Answer *answer);

static inline Direction plugin_direction(const shoal_program *program) {
    return (Direction)(program->direction + 1);
}

/* How many entries one of a descriptor's lists has. */
#define PLUGIN_COUNT(list) plugin_count(list, sizeof *(list))

static inline size_t plugin_count(const void *list, size_t size) {
    size_t count = 0;
    while (list && *(const char *const *)((const char *)list + count * size)) {
        count++;
    }
    return count;
}
