/* Ending work early: on SIGINT or SIGTERM, at its deadline, or when another thread or process
 * asks.
 *
 * Being stopped is an error like any other, of kind ERROR_STOPPED, so it reaches the other ranks in
 * the next agreement. Every agreement polls, and so does threads_run before each task; only a loop
 * that runs long without either has to poll for itself. Everything here is local. */
#pragma once

#include "base/context.h"
#include "base/value.h"

#include <signal.h>

enum {
    POLL_ROWS = 64,
    POLL_LENGTH = 4096, /* In items or bytes. */

    /* Sent only to interrupt a system call. A program without a handler ignores it. */
    WAKE_SIGNAL = SIGURG,
};

/* Installs handlers for SIGINT and SIGTERM that only set a flag, for cancellation_poll to see. */
void cancellation_catch_signals(void);

/* Begins a statement: gives it its id, makes it cancellable, and starts its timeout. */
void cancellation_begin(Context *context);

/* From the main thread. Leaves the statement at most `seconds` more, for Gremlin's
 * evaluationTimeout. */
void cancellation_shorten(Context *context, double seconds);

/* What is left of the statement cannot be stopped. See also cluster_agree_to_finish. */
void cancellation_end(Context *context);

/* From any thread. The id of the statement that can be stopped now, or 0. */
uint64_t cancellation_running(const Process *process);

/* From any thread. Has that statement stop at its next poll, if it has one. False if it is not
 * running, or can no longer be stopped. A request on one rank is enough. */
bool cancellation_request(Process *process, uint64_t id);

/* From any thread. Fails if the statement is to stop, and is false if the rank has failed in any
 * way. A few times a second it also shows progress and calls the hook. */
MUST_CHECK bool cancellation_poll(Context *context);

/* For a loop over a batch, whose rows may each take milliseconds, as to sort a list. It polls at
 * every few rows, and at every long value. */
MUST_CHECK static inline bool cancellation_poll_row(Context *context, size_t row, Value value) {
    bool is_long = value.length >= POLL_LENGTH && (value_has_items(value) || value_has_text(value));
    return (!is_long && (row + 1) % POLL_ROWS) || cancellation_poll(context);
}

/* Whether to give up waiting on a pipe, because the statement was stopped or its time is up. A
 * Ctrl-C that ends only the statement does not count. It also works after cancellation_end. */
bool cancellation_is_due(Context *context);

/* Fails with the cause that cancellation_is_due found. */
MUST_CHECK bool cancellation_fail(Context *context);

/* Fails if the process has to end, and not just a statement: a signal has asked for that, or its
 * output has been cut off. */
MUST_CHECK bool cancellation_process_goes_on(Context *context);

/* Sleeps a moment, and polls. For waiting on another process. */
MUST_CHECK bool cancellation_pause(Context *context);
