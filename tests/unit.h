/* What the cmocka programs share. Each test finds a fresh arena in `*state`, and must leave nothing
 * charged to the budget once that is closed. */
#pragma once

#include "base/budget.h"
#include "base/cluster.h"
#include "base/hash_table.h"

#include <setjmp.h>
#include <stdarg.h>

/* cmocka has a `fail` of its own, which its other macros use. Tests record errors with fail_at. */
#undef fail
#include <cmocka.h>

/* Like assert_true, and the static analyser knows that nothing runs after a failure. */
#define require(condition)              \
    do {                                \
        if (!(condition)) {             \
            fail_msg("%s", #condition); \
            __builtin_unreachable();    \
        }                               \
    } while (0)

static inline Context *unit_context(void) {
    static Process process;
    return process.context.process ? &process.context : process_init(&process);
}

static inline int unit_open(void **state) {
    Context *context = unit_context();
    context_recover(context);
    meter_restart(context);
    context->budget.limit = SIZE_MAX;
    return !(*state = arena_open(context));
}

static inline int unit_close(void **state) {
    arena_close(*state);
    return unit_context()->process->memory.charged != 0;
}

#define UNIT(test) cmocka_unit_test_setup_teardown(test, unit_open, unit_close)

/* The program's `main`, for a list of UNITs. */
#define UNIT_MAIN(...)                                            \
    int main(void) {                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};          \
        if (!cluster_join(unit_context())) {                      \
            return 1;                                             \
        }                                                         \
        int failures = cmocka_run_group_tests(tests, NULL, NULL); \
        cluster_leave(unit_context());                            \
        return failures != 0;                                     \
    }

/* Checks the error that was recorded, and forgets it. */
static inline void expect_error(ErrorKind kind, const char *words) {
    Context *context = unit_context();
    assert_true(context->failed);
    if (context->error.kind != kind || !strstr(context->error.message, words)) {
        fail_msg("got the %s error \"%s\"", error_kind_name(context->error.kind),
                 context->error.message);
    }
    context_recover(context);
}

static inline void expect_text(Text text, const char *expected) {
    if (!text_is(text, expected)) {
        fail_msg("\"%.*s\" is not \"%s\"", TEXT_ARGUMENTS(text), expected);
    }
}

/* SplitMix64. */
static inline uint64_t random_word(uint64_t *seed) {
    return hash_mix(*seed += 0x9E3779B97F4A7C15U);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    return random_word(seed) % limit;
}
