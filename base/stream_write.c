#include "base/stream_write.h"

#include "base/cancellation.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    WAKE_MILLISECONDS = 100,
    GRACE_SECONDS = 1,
};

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
            return cancellation_abandon_output(context);
        }
    }
}

/* A timer interrupts the write. O_NONBLOCK would also change the descriptor for the other processes
 * that share it, and poll(2) does not say how much can be written. */
bool stream_write(const File *file, Text bytes) {
    if (!bytes.length) {
        return true;
    }
    TRY(!file->context->cancellation.has_cut_output || cancellation_process_goes_on(file->context));
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL};
    event._sigev_un._tid = gettid();
    timer_t timer;
    TRY(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 ||
        fail_system(file->context, "write", file->path));
    struct timespec period = {.tv_nsec = WAKE_MILLISECONDS * 1000000L};
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    bool written = write_until_stopped(file, bytes);
    timer_delete(timer);
    return written;
}
