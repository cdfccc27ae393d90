/* Waiting on a condition by the clock of clock_seconds. */
#pragma once

#include "base/context.h"

#include <math.h>

/* False once the deadline has passed, which may be infinite. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    if (isinf(deadline)) {
        return pthread_cond_wait(condition, lock) == 0;
    }
    double seconds = floor(fmin(deadline, INT32_MAX));
    struct timespec moment = {(time_t)seconds, (long)(fmod(deadline, 1) * 1e9)};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &moment) == 0;
}
