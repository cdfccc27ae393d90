#include "tests/fuzz/fuzz.h"

#include "base/budget.h"
#include "loader/input/input.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MEMORY_LIMIT = 64 << 20
};

static char folder[] = "/dev/shm/shoal-fuzz-XXXXXX";

void fuzz_require(bool holds, const char *promise) {
    if (!holds) {
        fprintf(stderr, "this does not hold: %s\n", promise);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Process process;
    Context *context = process_init(&process);
    context->quiet = true;
    context->budget.limit = MEMORY_LIMIT;
    Arena *arena = arena_open(context);
    bool succeeded = arena && fuzz_target(arena, (Text){(const char *)data, size});
    arena_close(arena);

    if (getenv("FUZZ_OUTCOMES")) {
        printf("%s\n", succeeded ? "accepted" : "refused");
    }
    fuzz_require(succeeded != context->failed, "there is an error exactly if it failed");
    fuzz_require(succeeded || context->error.kind != ERROR_INTERNAL, context->error.message);
    fuzz_require(budget_used(context) == 0, "all memory is given back");
    return 0;
}

static void remove_folder(void) {
    path_remove(folder);
}

static const char *path_of(Arena *arena, const char *name) {
    static bool made;
    if (!made) {
        made = true;
        fuzz_require(mkdtemp(folder) && atexit(remove_folder) == 0, "a folder can be made");
    }
    return arena_format(arena, "%s/%s", folder, name);
}

Database *fuzz_database(Arena *arena) {
    const char *path = path_of(arena, "db");
    return path ? database_open(arena, path, (DatabaseOptions){.create = true, .shards = 1}) : NULL;
}

static bool check_tallies(LoadReport *report) {
    LabelCounts *tallies;
    size_t count;
    int64_t unaccounted = 0;
    TRY(load_report_totals(report, &tallies, &count));
    for (size_t i = 0; i < count; i++) {
        const int64_t *counts = tallies[i].counts;
        unaccounted += counts[OUTCOME_READ] - counts[OUTCOME_ADDED] - counts[OUTCOME_UPDATED] -
                       counts[OUTCOME_UNCHANGED] - counts[OUTCOME_REJECTED];
    }
    fuzz_require(unaccounted == 0, "every record is loaded or rejected");
    return true;
}

bool fuzz_import(Arena *arena, Text input, const char *format) {
    /* The length picks the options, so that an input remains an ordinary file. */
    bool keeps_rejects = input.length & 1;
    if (input.length & 2) {
        arena_context(arena)->chunk_sizes.piece_bytes = 37;
    }

    const char *path;
    Sources sources = {0};
    TRY((path = path_of(arena, "input")) && file_replace(arena, path, input, false));
    TRY(input_find(arena, path, (FileOptions){.format = format}, &sources));

    Database *database;
    LoadReport *report;
    Commit *commit;
    Load *load;
    Names names = {0};
    TRY(VECTOR_PUSH(arena, &names, path) &&
        (report = load_report_open(arena, names, keeps_rejects)));
    TRY((database = fuzz_database(arena)) && (commit = commit_begin(database, arena)));
    TRY(load =
            load_begin(commit, report, (LoadOptions){.repeat_advice = "", .dangling_advice = ""}));
    return input_read(arena, &sources, report, load) && load_finish(load) && check_tallies(report);
}
