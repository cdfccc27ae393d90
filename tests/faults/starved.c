/* `shoal`, linked so that it runs out of memory at one allocation after another. It repeats each
 * trial, failing a later allocation every time, until the trial gets through untouched.
 *
 * The trials of `shoal run` are its statements, except for the first: that is the probe, which is
 * run again after each. Any other command is one trial.
 *
 *     STARVED_RANK    whose allocations fail
 *     STARVED_LOG     with the rank appended, gets a line for each trial and probe
 *     STARVED_SAMPLE  0 to fail them all; N for the first at every Nth place in the code
 *
 * The linker sends the calls of a function f to __wrap_f, and those of __real_f to f. */
#include "base/budget.h"
#include "base/cluster.h"
#include "base/script.h"
#include "command/statement.h"

#include <execinfo.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WRAP(function)                                                 \
    __typeof__(function) real_##function __asm__("__real_" #function); \
    __typeof__(function) wrap_##function __asm__("__wrap_" #function)

int main(int count, char **words);

WRAP(main);
WRAP(cluster_join);
WRAP(cluster_leave);
WRAP(script_next);
WRAP(statement_run);
WRAP(fsync);
WRAP(arena_child);
WRAP(arena_allocate);
WRAP(arena_zeroed);
WRAP(arena_resize);
WRAP(arena_copy);
WRAP(arena_format);
WRAP(arena_defer);
WRAP(arena_charge);

enum {
    FRAMES = 5, /* That tell places apart. Up to three are of this file. */
    STACK_SLOTS = 1 << 24,
    MOST_DESCRIPTORS = 64,
};

static struct {
    int rank;
    int sample;
    FILE *log;
    bool by_statement;
    Process joined; /* MPI can start only once, so this lends its cluster to each command. */
    uint64_t stacks[STACK_SLOTS / 64];
    int places;

    const Context *armed;
    uint64_t passed;      /* Allocations that earlier trials have dealt with. */
    uint64_t allocations; /* In this trial. */
    bool struck;

    Passage probe;
    Passage subject;
    bool probing;
    bool again;
} sweep;

static bool is_sampled(void) {
    void *frames[FRAMES];
    int count = backtrace(frames, FRAMES);
    uint64_t hash = hash_text((Text){(const char *)frames, (size_t)count * sizeof *frames});
    return bitmap_claim(sweep.stacks, hash % STACK_SLOTS) && ++sweep.places % sweep.sample == 0;
}

static bool is_refused(Arena *arena) {
    Context *context = arena_context(arena);
    if (context != sweep.armed || sweep.struck || ++sweep.allocations <= sweep.passed ||
        (sweep.sample && !is_sampled())) {
        return false;
    }
    sweep.struck = true;
    return !budget_charge(context, context->budget.limit + 1);
}

static void begin_trial(const Context *context) {
    sweep.armed = context->rank == sweep.rank ? context : NULL;
    sweep.allocations = 0;
}

/* Collective. Logs the outcome, and settles whether there is another trial. */
static void end_trial(const Context *context) {
    Reducer struck = {REDUCE_MAX, .word = sweep.struck ? sweep.allocations : 0};
    sweep.armed = NULL;
    sweep.struck = false;
    if (!cluster_reduce(&sweep.joined.context, &struck, 1)) {
        abort();
    }
    sweep.again = struck.word;
    sweep.passed = struck.word;
    const char *error = context->failed ? context->error.message : "";
    fprintf(sweep.log, "%lu\t%.*s\n", struck.word, (int)strcspn(error, "\n"), error);
    fflush(sweep.log);
}

static void log_holdings(const Context *context) {
    int descriptors = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        descriptors += fcntl(descriptor, F_GETFD) >= 0;
    }
    fprintf(sweep.log, "%zu\t%d\t", (size_t)context->process->memory.charged, descriptors);
}

bool wrap_script_next(Script *script, Arena *arena, Passage *passage) {
    sweep.probing = !sweep.probing;
    Passage *next = sweep.probing ? &sweep.probe : &sweep.subject;
    if (sweep.probing ? !next->text.data : !sweep.again) {
        TRY(real_script_next(script, arena, passage));
        free((char *)next->text.data);
        *next = *passage;
        next->text.data = strndup(passage->text.data, passage->text.length);
    }
    *passage = *next;
    return true;
}

bool wrap_statement_run(Session *session, Arena *arena, const Passage *passage) {
    if (sweep.probing) {
        return real_statement_run(session, arena, passage);
    }
    cache_clear(&session->instance->projections); /* So that each trial has the same work to do. */
    log_holdings(session->context);
    begin_trial(session->context);
    bool succeeded = real_statement_run(session, arena, passage);
    end_trial(session->context);
    return succeeded;
}

bool wrap_cluster_join(Context *context) {
    context->process->cluster = sweep.joined.cluster;
    context->process->rank = sweep.joined.rank;
    context->process->ranks = sweep.joined.ranks;
    context->process->host_ranks = sweep.joined.host_ranks;
    context->process->memory.limit = SIZE_MAX / 2; /* Until the flags are read. */
    context_reset(context);
    if (!sweep.by_statement) {
        begin_trial(context);
    }
    return true;
}

void wrap_cluster_leave(Context *context) {
    if (!sweep.by_statement) {
        log_holdings(context);
        end_trial(context);
    }
}

static int number_setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int wrap_main(int count, char **words) {
    char path[4096];
    if (count < 2 || !getenv("STARVED_LOG") || !real_cluster_join(process_init(&sweep.joined))) {
        return 2;
    }
    snprintf(path, sizeof path, "%s%d", getenv("STARVED_LOG"), sweep.joined.rank);
    sweep.log = fopen(path, "w");
    sweep.rank = number_setting("STARVED_RANK");
    sweep.sample = number_setting("STARVED_SAMPLE");
    sweep.by_statement = strcmp(words[1], "run") == 0;

    int status;
    do {
        status = real_main(count, words);
    } while (sweep.again && !sweep.by_statement);
    real_cluster_leave(&sweep.joined.context);
    return status;
}

/* Thousands of trials need not wait for the disk. */
int wrap_fsync(int descriptor) {
    (void)descriptor;
    return 0;
}

Arena *wrap_arena_child(Arena *parent) {
    return is_refused(parent) ? NULL : real_arena_child(parent);
}

void *wrap_arena_allocate(Arena *arena, size_t count, size_t size) {
    return is_refused(arena) ? NULL : real_arena_allocate(arena, count, size);
}

void *wrap_arena_zeroed(Arena *arena, size_t count, size_t size) {
    return is_refused(arena) ? NULL : real_arena_zeroed(arena, count, size);
}

void *wrap_arena_resize(Arena *arena, void *memory, size_t count, size_t size) {
    return is_refused(arena) ? NULL : real_arena_resize(arena, memory, count, size);
}

char *wrap_arena_copy(Arena *arena, Text text) {
    return is_refused(arena) ? NULL : real_arena_copy(arena, text);
}

char *wrap_arena_format(Arena *arena, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        abort();
    }
    char *copy = wrap_arena_copy(arena, (Text){text, (size_t)length});
    free(text);
    return copy;
}

bool wrap_arena_defer(Arena *arena, void (*dispose)(void *), void *resource) {
    if (is_refused(arena)) {
        dispose(resource);
        return false;
    }
    return real_arena_defer(arena, dispose, resource);
}

bool wrap_arena_charge(Arena *arena, size_t size) {
    return !is_refused(arena) && real_arena_charge(arena, size);
}
