#include "base/cancellation.h"

#include "base/progress.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <time.h>

enum {
    TICK_MILLISECONDS = 200,
    PAUSE_MILLISECONDS = 5,
};

/* The one mutable global: a handler is given nothing else to write to. */
static atomic_int caught_signal;

static void catch_signal(int number) {
    if (caught_signal != SIGTERM) {
        caught_signal = number == SIGUSR1 ? SIGINT : number;
    }
}

static void wake(int number) {
    (void)number;
}

void cancellation_catch_signals(void) {
    /* Without SA_RESTART, so that opening a pipe that nobody else opens can be given up. */
    struct sigaction action = {.sa_handler = catch_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL); /* A SIGINT that mpirun passes on without ending the job. */
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL);
}

static double tick_seconds(const Context *context) {
    return (double)SMALLER(TICK_MILLISECONDS, context->chunk_sizes.progress_milliseconds) / 1000;
}

/* Process.running is the id of the statement that can be cancelled, or 0, and this bit in it asks
 * that statement to stop. They share a word so that a late request cannot reach the next
 * statement. */
#define CANCELLED (UINT64_C(1) << 63)

void cancellation_begin(Context *context) {
    Process *process = context->process;
    Cancellation *cancellation = &context->cancellation;
    if (process->outlives_interrupt) {
        atomic_compare_exchange_strong(&caught_signal, &(int){SIGINT}, 0);
    }
    double now = clock_seconds();
    cancellation->deadline = cancellation->timeout > 0 ? now + cancellation->timeout : INFINITY;
    cancellation->next_tick = now + tick_seconds(context);
    cancellation->armed = true;
    process->running = context->id = ++process->statements;
    progress_restart(context);
}

void cancellation_shorten(Context *context, double seconds) {
    Cancellation *cancellation = &context->cancellation;
    double deadline = clock_seconds() + seconds;
    if (deadline < cancellation->deadline) {
        cancellation->deadline = deadline;
        cancellation->timeout = seconds;
        cancellation->is_shortened = true;
    }
}

void cancellation_end(Context *context) {
    context->cancellation.armed = false;
    context->process->running = 0;
    progress_hide(context);
}

uint64_t cancellation_running(const Process *process) {
    return process->running & ~CANCELLED;
}

bool cancellation_request(Process *process, uint64_t id) {
    uint64_t seen = id;
    TRY(id && id < CANCELLED);
    return atomic_compare_exchange_strong(&process->running, &seen, id | CANCELLED) ||
           seen == (id | CANCELLED);
}

static bool fail_signalled(Context *context, int number) {
    return fail(context, ERROR_STOPPED, "stopped by %s", number == SIGINT ? "SIGINT" : "SIGTERM");
}

static bool fail_timed_out(Context *context) {
    return fail(context, ERROR_STOPPED, "stopped by %s after %g s",
                context->cancellation.is_shortened ? "evaluationTimeout" : "--timeout",
                context->cancellation.timeout);
}

static void tick(Context *context, double now) {
    Cancellation *cancellation = &context->cancellation;
    if (pthread_mutex_trylock(&cancellation->lock) == 0) {
        cancellation->next_tick = now + tick_seconds(context);
        progress_show(context);
        if (cancellation->hook) {
            cancellation->hook(cancellation->hook_data);
        }
        pthread_mutex_unlock(&cancellation->lock);
    }
}

bool cancellation_poll(Context *context) {
    const Cancellation *cancellation = &context->cancellation;
    if (cancellation->armed && !context->failed) {
        int number = caught_signal;
        double now = clock_seconds();
        if (number) {
            return fail_signalled(context, number);
        }
        if (context->process->running & CANCELLED) {
            return fail(context, ERROR_STOPPED, "statement %" PRIu64 " was cancelled", context->id);
        }
        if (now >= cancellation->deadline) {
            return fail_timed_out(context);
        }
        if (now >= cancellation->next_tick) {
            tick(context, now);
        }
    }
    return !context->failed;
}

/* The caught signal if it must end the process, and otherwise 0. */
static int final_signal(const Context *context) {
    int number = caught_signal;
    return number == SIGINT && context->process->outlives_interrupt ? 0 : number;
}

static bool has_timed_out(const Cancellation *cancellation) {
    return cancellation->timeout > 0 && clock_seconds() >= cancellation->deadline;
}

bool cancellation_is_due(Context *context) {
    bool is_stopped = !cancellation_poll(context) && context->error.kind == ERROR_STOPPED;
    return (is_stopped && !caught_signal) || final_signal(context) ||
           has_timed_out(&context->cancellation);
}

bool cancellation_fail(Context *context) {
    int number = final_signal(context);
    return number ? fail_signalled(context, number) : fail_timed_out(context);
}

bool cancellation_process_goes_on(Context *context) {
    int number = final_signal(context);
    if (number) {
        return fail_signalled(context, number);
    }
    return !context->process->has_cut_output ||
           fail(context, ERROR_STOPPED, "stopped, since nothing reads the results");
}

bool cancellation_pause(Context *context) {
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_MILLISECONDS * 1000000L}, NULL);
    return cancellation_poll(context);
}
