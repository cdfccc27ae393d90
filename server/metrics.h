/* What rank 0 counts, for Prometheus. Any thread may update or read it. Begin with `{0}`. */
#pragma once

#include "server/protocol/response.h"

enum {
    HISTOGRAM_BOUNDS = 12
};

typedef struct DurationHistogram {
    _Atomic uint64_t counts[HISTOGRAM_BOUNDS + 1];
    _Atomic uint64_t nanoseconds;
} DurationHistogram;

typedef struct Metrics {
    _Atomic uint64_t responses[STATUS_END]; /* The responses that end a request, by status. */
    _Atomic uint64_t results;
    _Atomic int64_t connections;
    _Atomic int64_t sessions;
    _Atomic int64_t transactions;
    _Atomic int64_t queued;
    _Atomic int64_t running;
    _Atomic int64_t buffered_bytes;
    DurationHistogram waits;
    DurationHistogram runs;
} Metrics;

void metrics_observe(DurationHistogram *histogram, double seconds);

/* In Prometheus's text format. `memory` is that of the statements. */
MUST_CHECK bool metrics_describe(Buffer *text, const Metrics *metrics, const Memory *memory);
