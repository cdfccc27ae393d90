#include "server/metrics.h"

#include <inttypes.h>

static const double BOUNDS[HISTOGRAM_BOUNDS] = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03,
                                                0.1,    0.3,    1,     10,    60,   600};

void metrics_observe(DurationHistogram *histogram, double seconds) {
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && seconds > BOUNDS[bucket]) {
        bucket++;
    }
    histogram->counts[bucket]++;
    histogram->nanoseconds += (uint64_t)(seconds * 1e9);
}

static bool introduce(Buffer *text, const char *name, const char *type, const char *help) {
    return buffer_format(text, "# HELP shoal_%s %s\n# TYPE shoal_%s %s\n", name, help, name, type);
}

static bool add_histogram(Buffer *text, const char *name, const char *help,
                          const DurationHistogram *histogram) {
    uint64_t total = 0;
    TRY(introduce(text, name, "histogram", help));
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        total += histogram->counts[i];
        TRY(buffer_format(text, "shoal_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, BOUNDS[i],
                          total));
    }
    total += histogram->counts[HISTOGRAM_BOUNDS];
    return buffer_format(text, "shoal_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, total) &&
           buffer_format(text, "shoal_%s_sum %.6f\nshoal_%s_count %" PRIu64 "\n", name,
                         (double)histogram->nanoseconds / 1e9, name, total);
}

bool metrics_describe(Buffer *text, const Metrics *metrics, const Memory *memory) {
    const struct {
        const char *name;
        const char *help;
        int64_t value;
    } numbers[] = {
        {"results_total", "Results that were sent.", (int64_t)metrics->results},
        {"connections", "Open connections.", metrics->connections},
        {"sessions", "Open sessions.", metrics->sessions},
        {"transactions", "Transactions that hold the writer's lock.", metrics->transactions},
        {"queued_requests", "Requests that wait to run.", metrics->queued},
        {"running_requests", "Requests that are running.", metrics->running},
        {"buffered_bytes", "Responses that wait for their clients.", metrics->buffered_bytes},
        {"memory_bytes", "Rank 0's projections and statements.", (int64_t)memory->charged},
        {"memory_limit_bytes", "The most that those may take.", (int64_t)memory->limit},
    };
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        const char *name = numbers[i].name;
        TRY(introduce(text, name, strstr(name, "_total") ? "counter" : "gauge", numbers[i].help) &&
            buffer_format(text, "shoal_%s %" PRId64 "\n", name, numbers[i].value));
    }

    TRY(introduce(text, "requests_total", "counter", "Requests that have ended, by status."));
    for (int status = 0; status < STATUS_END; status++) {
        uint64_t count = metrics->responses[status];
        TRY(!count || buffer_format(text, "shoal_requests_total{status=\"%d\"} %" PRIu64 "\n",
                                    status, count));
    }
    return add_histogram(text, "queue_wait_seconds", "How long requests waited to run.",
                         &metrics->waits) &&
           add_histogram(text, "run_seconds", "How long requests ran.", &metrics->runs);
}
