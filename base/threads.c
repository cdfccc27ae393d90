#include "base/threads.h"

#include "base/cancellation.h"

#include <omp.h>

static void take_tasks(Context *context, atomic_size_t *next, size_t count, Task *task, void *job,
                       int thread) {
    while (cancellation_poll(context)) {
        size_t index = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
        if (index >= count || !task(job, index, thread)) {
            return;
        }
    }
}

bool threads_run(Context *context, size_t count, Task *task, void *job) {
    atomic_size_t next = 0;
    if (count <= 1 || context->threads == 1) {
        take_tasks(context, &next, count, task, job, 0);
    } else {
#pragma omp parallel num_threads(context->threads)
        take_tasks(context, &next, count, task, job, omp_get_thread_num());
    }
    return !context->failed;
}

typedef struct Ranges {
    size_t count;
    size_t stride;
    RangeTask *task;
    void *job;
} Ranges;

static bool run_range(void *job, size_t index, int thread) {
    const Ranges *ranges = job;
    size_t begin = index * ranges->stride;
    return ranges->task(ranges->job, begin, SMALLER(begin + ranges->stride, ranges->count), thread);
}

bool threads_run_ranges(Context *context, size_t count, size_t stride, RangeTask *task, void *job) {
    Ranges ranges = {count, stride, task, job};
    return threads_run(context, divide_up(count, stride), run_range, &ranges);
}

typedef struct Share {
    _Alignas(128) atomic_size_t next;
    size_t end;
} Share;

static void take_shares(Context *context, Share *shares, Ranges ranges, int thread) {
    for (int i = 0; i < context->threads; i++) {
        Share *share = &shares[(thread + i) % context->threads];
        while (share->next < share->end) {
            size_t begin =
                atomic_fetch_add_explicit(&share->next, ranges.stride, memory_order_relaxed);
            size_t end = SMALLER(begin + ranges.stride, share->end);
            if (!cancellation_poll(context) ||
                (begin < end && !ranges.task(ranges.job, begin, end, thread))) {
                return;
            }
        }
    }
}

bool threads_run_shares(Context *context, size_t count, size_t stride, RangeTask *task, void *job) {
    size_t threads = (size_t)context->threads;
    if (count <= stride || threads == 1) {
        return threads_run_ranges(context, count, stride, task, job);
    }
    Share shares[threads];
    for (size_t i = 0; i < threads; i++) {
        atomic_init(&shares[i].next, count * i / threads);
        shares[i].end = count * (i + 1) / threads;
    }
#pragma omp parallel num_threads(context->threads)
    take_shares(context, shares, (Ranges){count, stride, task, job}, omp_get_thread_num());
    return !context->failed;
}
