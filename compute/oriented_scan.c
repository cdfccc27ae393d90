#include "compute/oriented_scan.h"

#include "base/threads.h"

enum {
    ROUND_BATCHES = 1 << 9, /* A round fetches as many neighbours as so many batches have rows. */
    PIVOTS_AT_ONCE = 16,
    LISTED = 256,
    SLICES = 64, /* With checkpoints, the owned vertices are visited in so many supersteps. */
};

/* A neighbour as it travels: its handle, and in the top bit whether edges lead both ways. */
typedef uint64_t PackedNeighbour;

/* A row that is fetched in this round. */
typedef struct Fetch {
    VertexIndex vertex; /* The mirror at the rank that asks, and its original at the owner. */
    uint64_t start;     /* Among all that the round sends, or receives. */
} Fetch;

typedef VECTOR(Fetch) Fetches;

struct OrientedScan {
    Engine *engine;
    const Orientation *orientation;
    PivotVisitor *visitor;
    void *program;
    uint32_t *lengths; /* Of the row of each local vertex. */
    uint64_t *next;    /* By rank, the first of its mirrors that is yet to be fetched. */
    uint32_t slices;   /* Slices are interleaved, so that each has its share of the hubs. */
    uint32_t slice;

    Arena *round;
    Fetches fetches;
    PackedNeighbour *listed;
    uint32_t *above;
    uint8_t *links;
};

static bool has_lower_neighbour(const Orientation *orientation, VertexIndex vertex) {
    uint32_t position = orientation->positions[vertex];
    return orientation->below[position + 1] > orientation->below[position];
}

/* The vertices that need a visit are listed first, since on a sparse graph a branch on that would
 * be unpredictable. */
static bool visit_owned(void *job, Visit visit) {
    const OrientedScan scan = *(const OrientedScan *)job;
    const Orientation orientation = *scan.orientation;
    const SimpleRows *above = &orientation.above;
    Pivot pivots[LISTED];
    for (size_t next = visit.begin; next < visit.end;) {
        size_t count = 0;
        for (size_t end = SMALLER(visit.end, next + LISTED); next < end; next++) {
            VertexIndex vertex = (VertexIndex)(next * scan.slices + scan.slice);
            EdgeRange row = adjacency_row(&above->rows, vertex);
            pivots[count] = (Pivot){orientation.positions[vertex], row.end - row.begin,
                                    above->rows.neighbours + row.begin, above->links + row.begin};
            count += has_lower_neighbour(&orientation, vertex) & (row.end > row.begin);
        }
        TRY(scan.visitor(scan.program, pivots, count, visit.thread));
    }
    return true;
}

static bool measure_rows(void *job, Visit visit) {
    const OrientedScan scan = *(const OrientedScan *)job;
    const Adjacency rows = scan.orientation->above.rows;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        scan.lengths[vertex] = (uint32_t)adjacency_degree(&rows, (VertexIndex)vertex);
    }
    return true;
}

static bool list_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const OrientedScan *scan = job;
    const Mirrors *mirrors = &scan->engine->projection->mirrors;
    const SimpleRows *above = &scan->orientation->above;
    for (size_t i = begin; i < end; i++) {
        PackedNeighbour *listed = scan->listed + scan->fetches.items[i].start;
        EdgeRange row = adjacency_row(&above->rows, scan->fetches.items[i].vertex);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            VertexIndex neighbour = scan->orientation->vertices[above->rows.neighbours[edge]];
            *listed++ = mirrors_handle(mirrors, neighbour) | (uint64_t)(above->links[edge] - 1)
                                                                 << 63;
        }
    }
    return true;
}

VECTORISED static bool visit_fetched(void *job, size_t begin, size_t end, int thread) {
    const OrientedScan *scan = job;
    const Mirrors *mirrors = &scan->engine->projection->mirrors;
    const uint32_t *positions = scan->orientation->positions;
    for (size_t i = begin; i < end; i++) {
        Fetch fetch = scan->fetches.items[i];
        const PackedNeighbour *listed = scan->listed + fetch.start;
        uint32_t *above = scan->above + fetch.start;
        uint8_t *links = scan->links + fetch.start;
        size_t count = 0;
        for (size_t k = 0; k < scan->lengths[fetch.vertex]; k++) {
            VertexIndex neighbour = mirrors_find(mirrors, listed[k] & INT64_MAX);
            if (neighbour != NOT_FOUND) {
                above[count] = positions[neighbour];
                links[count++] = (uint8_t)(1 + (listed[k] >> 63));
            }
        }
        TRY(scan->visitor(scan->program, &(Pivot){positions[fetch.vertex], count, above, links}, 1,
                          thread));
    }
    return true;
}

/* Asks each rank for the rows of its next mirrors. `starts` tells where its reply will lie. */
static bool choose_fetches(OrientedScan *scan, Fetches *fetches, Buffer *requests,
                           uint64_t *starts) {
    const Mirrors *mirrors = &scan->engine->projection->mirrors;
    uint64_t share =
        scan->engine->context->chunk_sizes.batch_rows * ROUND_BATCHES / (size_t)mirrors->ranks + 1;
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        uint64_t *next = &scan->next[peer];
        uint64_t end = starts[peer];
        for (; *next < mirrors->starts[peer + 1] && end - starts[peer] < share; ++*next) {
            VertexIndex mirror = (VertexIndex)*next;
            if (has_lower_neighbour(scan->orientation, mirror)) {
                TRY(buffer_append(&requests[peer], &mirrors->originals[mirror - mirrors->owned],
                                  sizeof(VertexIndex)));
                TRY(VECTOR_PUSH(scan->round, fetches, (Fetch){mirror, end}));
                end += scan->lengths[mirror];
            }
        }
        starts[peer + 1] = end;
    }
    return true;
}

static bool answer_requests(OrientedScan *scan, const Text *requests, uint64_t *starts) {
    Context *context = scan->engine->context;
    scan->fetches = (Fetches){0};
    for (int peer = 0; peer < context->ranks; peer++) {
        const VertexIndex *vertices = (const VertexIndex *)requests[peer].data;
        starts[peer + 1] = starts[peer];
        for (size_t i = 0; i < requests[peer].length / sizeof *vertices; i++) {
            TRY(VECTOR_PUSH(scan->round, &scan->fetches, (Fetch){vertices[i], starts[peer + 1]}));
            starts[peer + 1] += scan->lengths[vertices[i]];
        }
    }
    return ALLOCATE(scan->round, scan->listed, starts[context->ranks]) &&
           threads_run_ranges(context, scan->fetches.count, PIVOTS_AT_ONCE, list_rows, scan);
}

static bool run_round(OrientedScan *scan, bool *ended) {
    Context *context = scan->engine->context;
    Arena *arena = scan->round;
    size_t ranks = (size_t)context->ranks;
    Fetches fetches = {0};
    Buffer *outgoing;
    uint64_t *sent;
    uint64_t *received;
    TRY((outgoing = buffers_open(arena, ranks)) && ALLOCATE_ZEROED(arena, sent, ranks + 1) &&
        ALLOCATE_ZEROED(arena, received, ranks + 1));
    TRY(choose_fetches(scan, &fetches, outgoing, received));
    Reducer asked = {REDUCE_OR, .word = fetches.count};
    TRY(engine_end_superstep(scan->engine, &asked, 1));
    *ended = !asked.word;

    Text *requests;
    PackedNeighbour *listed;
    TRY(cluster_exchange_buffers(arena, outgoing, &requests) &&
        answer_requests(scan, requests, sent));
    TRY(ALLOCATE(arena, listed, received[ranks]) && ALLOCATE(arena, scan->above, received[ranks]) &&
        ALLOCATE(arena, scan->links, received[ranks]));
    TRY(cluster_transfer(context, sizeof *listed, scan->listed, sent, listed, received));
    scan->fetches = fetches;
    scan->listed = listed;
    return threads_run_ranges(context, fetches.count, PIVOTS_AT_ONCE, visit_fetched, scan);
}

static bool prepare(OrientedScan *scan, Arena *arena, Checkpoint *checkpoint) {
    const Mirrors *mirrors = &scan->engine->projection->mirrors;
    size_t ranks = (size_t)mirrors->ranks;
    TRY((scan->round = arena_child(arena)) &&
        ALLOCATE(arena, scan->lengths, mirrors_locals(mirrors)) &&
        ALLOCATE(arena, scan->next, ranks));
    memcpy(scan->next, mirrors->starts, ranks * sizeof *scan->next);
    TRY(ranks == 1 || engine_visit(scan->engine, mirrors->owned, measure_rows, scan, NULL, 0));
    scan->slices = scan->engine->context->checkpoints ? SLICES : 1;
    return CHECKPOINT_KEEP(checkpoint, scan->next, ranks) &&
           CHECKPOINT_KEEP(checkpoint, &scan->slice, 1) &&
           engine_update_mirrors(scan->engine, scan->lengths, sizeof *scan->lengths);
}

OrientedScan *oriented_scan_begin(Arena *arena, Checkpoint *checkpoint,
                                  const Orientation *orientation, PivotVisitor *visitor,
                                  void *program) {
    OrientedScan *scan;
    if (!ALLOCATE(arena, scan, 1)) {
        return NULL;
    }
    *scan = (OrientedScan){checkpoint->engine, orientation, visitor, program};
    return prepare(scan, arena, checkpoint) ? scan : NULL;
}

bool oriented_scan_advance(OrientedScan *scan, bool *ended) {
    *ended = false;
    if (scan->slice == scan->slices) {
        arena_clear(scan->round);
        return run_round(scan, ended);
    }
    size_t owned = scan->engine->projection->owned;
    size_t count = (owned + scan->slices - 1 - scan->slice) / scan->slices;
    TRY(engine_visit_rows(scan->engine, count, visit_owned, scan, NULL, 0));
    scan->slice++;
    return engine_end_superstep(scan->engine, NULL, 0);
}
