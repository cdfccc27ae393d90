#include "base/cancellation.h"
#include "base/progress.h"
#include "base/threads.h"
#include "tests/unit.h"

#include <signal.h>

static bool interrupt_at_the_third(void *job, size_t index, int thread) {
    (void)thread;
    ++*(size_t *)job;
    return index != 2 || raise(SIGINT) == 0;
}

static void a_signal_ends_local_work_and_spares_the_next_statement(void **state) {
    Context *context = arena_context(*state);
    size_t done = 0;
    context->threads = 1;
    context->process->outlives_interrupt = true;
    cancellation_catch_signals();
    cancellation_begin(context);
    assert_false(threads_run(context, 100, interrupt_at_the_third, &done));
    assert_int_equal(done, 3);
    expect_error(ERROR_STOPPED, "SIGINT");

    cancellation_begin(context);
    assert_true(cluster_agree_to_finish(context));
    raise(SIGINT);
    assert_true(cluster_agree(context));
}

static void expect_progress(Context *context, double seconds, const char *expected) {
    char text[PROGRESS_TEXT_SIZE];
    context->progress.stage_began = clock_seconds() - seconds;
    progress_describe(context, text);
    assert_string_equal(text, expected);
}

static void progress_has_its_rate_and_the_time_left(void **state) {
    Context *context = arena_context(*state);
    progress_begin(context, "reading", PROGRESS_BYTES, 100000000000);
    progress_add(context, 25000000000);
    expect_progress(context, 1000, "reading: 25%, 25000 MB, 25 MB/s, 50 min left");
    progress_begin(context, "storing", PROGRESS_SHARE, 4);
    progress_add(context, 2);
    expect_progress(context, 30.1, "storing: 50%, 31 s left");
    progress_begin_with_rate(context, "projecting", 8, 2000000000, "edges");
    progress_add(context, 2);
    expect_progress(context, 200, "projecting: 25%, 2.5 million edges a second, 10 min left");
    progress_end(context);
    context->meter.supersteps += 50;
    expect_progress(context, 100, "computing: superstep 50, 0.5 a second, 100 s so far");
}

UNIT_MAIN(UNIT(a_signal_ends_local_work_and_spares_the_next_statement),
          UNIT(progress_has_its_rate_and_the_time_left))
