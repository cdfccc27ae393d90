/* The threads of one rank. Only the thread that began the rank calls collective functions. */
#pragma once

#include "base/context.h"

/* One of a number of tasks. `thread` is below context->threads, and indexes per-thread state. */
typedef bool Task(void *job, size_t index, int thread);

/* Local. Runs tasks 0 to count - 1, handing them out in order as threads come free, and stops
 * handing them out once the rank has failed or is stopped. A lone task runs without waking any
 * thread. A task does not start tasks of its own. */
MUST_CHECK bool threads_run(Context *context, size_t count, Task *task, void *job);

/* A task over the items from `begin` up to `end`. */
typedef bool RangeTask(void *job, size_t begin, size_t end, int thread);

/* Local. Like threads_run, over `count` items, `stride` at a time. */
MUST_CHECK bool threads_run_ranges(Context *context, size_t count, size_t stride, RangeTask *task,
                                   void *job);

/* Local. Like threads_run_ranges, but each thread begins with its own stretch of the items, in the
 * order of the threads, and only then helps the others. Work that a thread made thus stays in its
 * caches. */
MUST_CHECK bool threads_run_shares(Context *context, size_t count, size_t stride, RangeTask *task,
                                   void *job);
