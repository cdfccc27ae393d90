#include "base/blocking_io.h"

#include "base/cancellation.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    WAKE_MILLISECONDS = 100,
    GRACE_SECONDS = 1,
};

/* The timer interrupts this thread's calls. O_NONBLOCK would also change a descriptor for the other
 * processes that share it, and poll(2) does not say how much can be written. */
static bool start_timer(const File *file, timer_t *timer) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL};
    event._sigev_un._tid = gettid();
    TRY(timer_create(CLOCK_MONOTONIC, &event, timer) == 0 ||
        fail_system(file->context, "wait for", file->path));
    struct timespec period = {.tv_nsec = WAKE_MILLISECONDS * 1000000L};
    timer_settime(*timer, 0, &(struct itimerspec){period, period}, NULL);
    return true;
}

/* Retries a non-blocking open, since an embedding program ignores the timer's signal. Opening for
 * reading succeeds at once, which is harmless: poll(2) reports nothing until a writer has come. */
bool blocking_open(File *file, int flags) {
    Context *context = file->context;
    while ((file->descriptor = open(file->path, flags | O_NONBLOCK)) < 0) {
        TRY(errno == ENXIO || fail_system(context, "open", file->path));
        TRY(cancellation_pause(context) &&
            (!cancellation_is_due(context) || cancellation_fail(context)));
    }
    fcntl(file->descriptor, F_SETFL, flags);
    return true;
}

static bool write_until_stopped(const File *file, Text bytes) {
    Context *context = file->context;
    for (double last_moment = INFINITY;;) {
        ssize_t put = write(file->descriptor, bytes.data, bytes.length);
        if (put < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){file->descriptor, POLLOUT}, 1, WAKE_MILLISECONDS);
        } else if (put < 0 && errno != EINTR) {
            return fail_system(context, "write", file->path);
        }
        bytes = text_from(bytes, (size_t)LARGER(put, 0));
        if (!bytes.length) {
            return true;
        }

        double now = clock_seconds();
        if (cancellation_is_due(context)) {
            last_moment = SMALLER(last_moment, now + GRACE_SECONDS);
        }
        if (now >= last_moment) {
            context->process->has_cut_output = true;
            return cancellation_fail(context);
        }
    }
}

bool blocking_write(const File *file, Text bytes) {
    if (!bytes.length) {
        return true;
    }
    timer_t timer;
    TRY(!file->context->process->has_cut_output || cancellation_process_goes_on(file->context));
    TRY(start_timer(file, &timer));
    bool written = write_until_stopped(file, bytes);
    timer_delete(timer);
    return written;
}
