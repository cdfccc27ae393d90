#include "command/report.h"

#include "base/atomic_file.h"
#include "base/cluster.h"
#include "base/host.h"
#include "loader/output_guard.h"

#include <yajl/yajl_gen.h>

struct Report {
    Arena *arena;
    AtomicFile *atomic_file;
    yajl_gen json;
};

typedef struct Cost {
    Meter meter;
    uint64_t peak_memory;
    uint64_t peak_resident;
    uint64_t memory_limit;
} Cost;

static void free_generator(void *json) {
    yajl_gen_free(json);
}

static void add_text(yajl_gen json, Text text) {
    yajl_gen_string(json, (const unsigned char *)text.data, text.length);
}

static void add_key(yajl_gen json, const char *key) {
    add_text(json, text_of(key));
}

Report *report_open(Arena *arena, const char *path) {
    Report *report;
    if (!ALLOCATE(arena, report, 1) || !output_guard_claim(arena, &path)) {
        return NULL;
    }
    *report = (Report){arena, atomic_file_open(arena, path), yajl_gen_alloc(NULL)};
    if (!report->json) {
        fail(arena_context(arena), ERROR_LIMIT, "out of memory");
        return NULL;
    }
    if (!arena_defer(arena, free_generator, report->json) || !report->atomic_file) {
        return NULL;
    }
    yajl_gen_config(report->json, yajl_gen_beautify, 1);
    yajl_gen_map_open(report->json);
    add_key(report->json, "ranks");
    yajl_gen_integer(report->json, arena_context(arena)->ranks);
    add_key(report->json, "threads");
    yajl_gen_integer(report->json, arena_context(arena)->threads);
    Network network = cluster_network(arena_context(arena));
    add_key(report->json, "hosts");
    yajl_gen_integer(report->json, network.hosts);
    add_key(report->json, "link_speed");
    yajl_gen_integer(report->json, (long long)network.link_speed);
    add_key(report->json, "statements");
    yajl_gen_array_open(report->json);
    return report;
}

/* The word at `offset` in a rank's cost. */
static uint64_t figure_of(const Cost *cost, size_t offset) {
    return *(const uint64_t *)((const char *)cost + offset);
}

static void add_sum(yajl_gen json, const char *key, const Cost *costs, int ranks, size_t offset) {
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++) {
        sum += figure_of(&costs[rank], offset);
    }
    add_key(json, key);
    yajl_gen_integer(json, (long long)sum);
}

static void add_each(yajl_gen json, const char *key, const Cost *costs, int ranks, size_t offset) {
    add_key(json, key);
    yajl_gen_array_open(json);
    for (int rank = 0; rank < ranks; rank++) {
        yajl_gen_integer(json, (long long)figure_of(&costs[rank], offset));
    }
    yajl_gen_array_close(json);
}

const char *const PHASE_NAMES[PHASE_COUNT] = {"load", "project", "compute", "write"};

static void add_costs(yajl_gen json, const Cost *costs, int ranks) {
    add_key(json, "seconds");
    yajl_gen_map_open(json);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        double slowest = 0;
        for (int rank = 0; rank < ranks; rank++) {
            slowest = LARGER(slowest, costs[rank].meter.seconds[phase]);
        }
        add_key(json, PHASE_NAMES[phase]);
        yajl_gen_double(json, slowest);
    }
    yajl_gen_map_close(json);

    add_key(json, "supersteps");
    yajl_gen_integer(json, (long long)costs[0].meter.supersteps);
    add_sum(json, "bytes_sent", costs, ranks, offsetof(Cost, meter.bytes_sent));
    add_sum(json, "bytes_spilled", costs, ranks, offsetof(Cost, meter.bytes_spilled));
    add_each(json, "peak_memory", costs, ranks, offsetof(Cost, peak_memory));
    add_each(json, "peak_resident", costs, ranks, offsetof(Cost, peak_resident));
    add_each(json, "memory_limit", costs, ranks, offsetof(Cost, memory_limit));
}

bool report_add(Report *report, Text statement) {
    if (!report) {
        return true;
    }
    Context *context = arena_context(report->arena);
    meter_enter(context, PHASE_COMPUTE);
    Cost mine = {context->meter, context->budget.peak, host_peak_resident(), context->budget.limit};
    Cost *costs;
    TRY(ALLOCATE(report->arena, costs, (size_t)context->ranks));
    TRY(cluster_gather_fixed(context, &mine, sizeof mine, costs));

    Text excerpt = text_excerpt(statement);
    excerpt.length = text_valid_length(excerpt); /* A path need not be UTF-8, and JSON must. */
    yajl_gen_map_open(report->json);
    add_key(report->json, "text");
    add_text(report->json, excerpt);
    add_costs(report->json, costs, context->ranks);
    yajl_gen_map_close(report->json);
    return true;
}

bool report_publish(Report *report) {
    if (!report) {
        return true;
    }
    const unsigned char *bytes;
    size_t size;
    yajl_gen_array_close(report->json);
    yajl_gen_map_close(report->json);
    yajl_gen_get_buf(report->json, &bytes, &size);
    bool writes = arena_context(report->arena)->rank == 0;
    return atomic_file_append(report->atomic_file,
                              (Text){(const char *)bytes, writes ? size : 0}) &&
           atomic_file_publish(report->atomic_file);
}
