/* How far a long statement has come. Work names its stage and counts; cancellation_poll does the
 * showing, on rank 0's stderr: a bar on a terminal, and otherwise a plain line now and then.
 * Outside any stage, supersteps are shown. Everything here is local. */
#pragma once

#include "base/context.h"

enum {
    PROGRESS_TEXT_SIZE = 128
};

/* All ranks begin a stage alike, which ends the one before. A `total` of 0 is unknown, and only
 * rank 0's matters. `activity` is a constant, such as "reading". */
void progress_begin(Context *context, const char *activity, ProgressUnit unit, uint64_t total);

/* Begins a stage of PROGRESS_SHARE in which all ranks together process `things` items, named by a
 * `noun` such as "edges". Its rate is shown in those. */
void progress_begin_with_rate(Context *context, const char *activity, uint64_t total,
                              uint64_t things, const char *noun);
void progress_end(Context *context);

/* From any thread. */
static inline void progress_add(Context *context, uint64_t amount) {
    atomic_fetch_add_explicit(&context->progress.done, amount, memory_order_relaxed);
}

/* For a program that knows how many supersteps it will take at most. */
static inline void progress_expect_supersteps(Context *context, uint64_t most) {
    progress_begin(context, "computing", PROGRESS_SUPERSTEPS, most);
}

/* Such as "reading: 42%, 310 MB/s, 12 s left". */
void progress_describe(const Context *context, char text[PROGRESS_TEXT_SIZE]);

/* Takes the bar off the terminal for a while, so that something else can be written there. */
void progress_hide(Context *context);

/* Called by cancellation.c, when a statement begins and when it polls. */
void progress_restart(Context *context);
void progress_show(Context *context);
