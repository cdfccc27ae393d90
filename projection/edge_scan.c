#include "projection/edge_scan.h"

#include "base/threads.h"
#include "projection/uuid_index.h"

enum {
    PORTIONS_PER_THREAD = 8 /* In one wave. */
};

typedef struct EdgeScan {
    const Projection *projection;
    const Wanted *wanted;
    PortionVisitor *visitor;
    void *job;
    UuidIndex sources;
    EdgeIndex *next; /* By owned vertex, the first edge of its row that has not been met. */

    Arena *wave;
    Portion *portions;
    EdgeIndex **firsts; /* By portion and run. */
} EdgeScan;

/* Reads a portion, and replaces the uuid of each run's source by its vertex index. */
static bool read_portion(void *untyped, size_t index, int thread) {
    (void)thread;
    const EdgeScan *scan = untyped;
    Portion *portion = &scan->portions[index];
    Arena *arena;
    TRY((arena = arena_child(scan->wave)) &&
        share_read(scan->projection, portion, scan->wanted, arena, arena));

    VECTOR_EACH(run, &portion->runs) {
        run->source = uuid_index_find(&scan->sources, run->source);
    }
    return ALLOCATE(arena, scan->firsts[index], portion->runs.count);
}

static bool visit_portion(void *untyped, size_t index, int thread) {
    const EdgeScan *scan = untyped;
    return scan->visitor(scan->job, &scan->portions[index], scan->firsts[index], thread);
}

/* Reads and visits `count` portions. A row of the out side holds its edges in the order of the
 * portions, so a cursor for each row gives the place of each run. */
static bool scan_wave(EdgeScan *scan, size_t count) {
    Context *context = arena_context(scan->wave);
    TRY(ALLOCATE(scan->wave, scan->firsts, count) &&
        threads_run(context, count, read_portion, scan));
    for (size_t i = 0; i < count; i++) {
        EdgeIndex *first = scan->firsts[i];
        VECTOR_EACH(run, &scan->portions[i].runs) {
            *first++ = scan->next[run->source];
            scan->next[run->source] += run->count;
        }
    }
    TRY(threads_run(context, count, visit_portion, scan));
    arena_clear(scan->wave);
    return true;
}

bool edge_scan(const Projection *projection, const Wanted *wanted, PortionVisitor *visitor,
               void *job, const atomic_bool *is_done) {
    EdgeScan scan = {projection, wanted, visitor, job};
    Portions portions;
    Arena *scratch = arena_child(projection->arena);
    bool scanned = scratch && (scan.wave = arena_child(scratch)) &&
                   uuid_index_open(scratch, projection, &scan.sources) &&
                   ALLOCATE(scratch, scan.next, projection->owned) &&
                   share_list(projection, KIND_EDGE, scratch, &portions);
    if (scanned) {
        memcpy(scan.next, projection->sides[SIDE_OUT].starts,
               projection->owned * sizeof *scan.next);
    }
    size_t most = (size_t)arena_context(projection->arena)->threads * PORTIONS_PER_THREAD;
    for (size_t done = 0; scanned && done < portions.count && !*is_done; done += most) {
        scan.portions = portions.items + done;
        scanned = scan_wave(&scan, SMALLER(most, portions.count - done));
    }
    arena_close(scratch);
    return scanned;
}
