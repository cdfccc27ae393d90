/* A rank first sorts its own edges by target, in two passes that each write to few places at a
 * time: into buckets of targets, then within each bucket. The rows of mirrors then go to their
 * owners. */
#include "projection/transpose.h"

#include "base/cluster.h"
#include "base/sort.h"
#include "base/threads.h"

enum {
    GRANULE_BITS = 6, /* Buckets are made of whole granules of targets. */
    BUCKET_GRANULES = 1 << (16 - GRANULE_BITS),
    BUCKET_EDGES = 1 << 17,
    LINE_BYTES = 64, /* The processor follows too few streams to fetch the next line of each. */
    CHUNKS_PER_THREAD = 2,
    PLACED_AT_ONCE = 256,
    ROWS_AT_ONCE = 1 << 12,
};

typedef struct ItemRows {
    EdgeIndex *starts;
    char *items;
} ItemRows;

typedef struct Transposition {
    const Projection *projection;
    Arena *scratch;
    const char *input; /* NULL for the sources themselves. */
    size_t width;

    size_t chunks; /* Of the out side. */
    size_t granules;
    EdgeIndex *counts; /* By chunk and granule, and then by chunk and bucket. */
    uint32_t *buckets; /* By granule. */
    Words bucket_rows; /* The first target of each bucket, and the end. */
    Words bucket_starts;
    uint16_t *lows; /* Of each edge's target. */
    Buffer *copies; /* By thread. */

    ItemRows local;    /* By local vertex. */
    ItemRows received; /* By shared vertex. */
    ItemRows merged;   /* By owned vertex. */
} Transposition;

static EdgeRange chunk_rows(const Transposition *job, size_t chunk) {
    const Adjacency *out = &job->projection->sides[SIDE_OUT];
    return (EdgeRange){adjacency_cut(out, job->projection->owned, chunk, job->chunks),
                       adjacency_cut(out, job->projection->owned, chunk + 1, job->chunks)};
}

static bool count_chunk(void *untyped, size_t chunk, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    const Adjacency out = job->projection->sides[SIDE_OUT];
    EdgeIndex *counts = job->counts + chunk * job->granules;
    EdgeRange rows = chunk_rows(job, chunk);
    for (EdgeIndex edge = out.starts[rows.begin], end = out.starts[rows.end]; edge < end; edge++) {
        counts[out.neighbours[edge] >> GRANULE_BITS]++;
    }
    return true;
}

/* Also turns the counts into the place where each chunk begins to write in each bucket. */
static bool form_buckets(Transposition *job) {
    EdgeIndex start = 0;
    for (size_t granule = 0; granule < job->granules;) {
        size_t first = granule;
        size_t bucket = job->bucket_rows.count;
        TRY(VECTOR_PUSH(job->scratch, &job->bucket_rows, first << GRANULE_BITS));
        TRY(VECTOR_PUSH(job->scratch, &job->bucket_starts, start));
        for (EdgeIndex edges = 0;
             granule < SMALLER(job->granules, first + BUCKET_GRANULES) && edges < BUCKET_EDGES;
             granule++) {
            job->buckets[granule] = (uint32_t)bucket;
            for (size_t chunk = 0; chunk < job->chunks; chunk++) {
                edges += job->counts[chunk * job->granules + granule];
            }
        }
        for (size_t chunk = 0; chunk < job->chunks; chunk++) {
            EdgeIndex *counts = job->counts + chunk * job->granules;
            EdgeIndex begin = start;
            for (size_t i = first; i < granule; i++) {
                start += counts[i];
            }
            counts[bucket] = begin;
        }
    }
    return VECTOR_PUSH(job->scratch, &job->bucket_rows,
                       mirrors_locals(&job->projection->mirrors)) &&
           VECTOR_PUSH(job->scratch, &job->bucket_starts, start);
}

/* Finding the places and writing to them are two loops, here and in distribute. In one, each
 * look-up would wait until the address of the write before it is known. */
ALWAYS_INLINE void scatter_as(const Transposition *job, size_t chunk, size_t width) {
    const Adjacency out = job->projection->sides[SIDE_OUT];
    const uint32_t *buckets = job->buckets;
    EdgeIndex *next = job->counts + chunk * job->granules;
    uint16_t *lows = job->lows;
    char *items = job->local.items;
    EdgeRange rows = chunk_rows(job, chunk);
    RowWalker walker = {out.starts, (VertexIndex)rows.begin, out.starts[rows.begin]};

    for (EdgeIndex first = walker.edge, end = out.starts[rows.end]; first < end;
         first += PLACED_AT_ONCE) {
        size_t count = SMALLER(end - first, PLACED_AT_ONCE);
        const VertexIndex *targets = out.neighbours + first;
        VertexIndex sources[PLACED_AT_ONCE + ROW_WALKER_SLACK];
        const char *input = job->input ? job->input + first * width : (const char *)sources;
        if (!job->input) {
            row_walker_take(&walker, count, sources);
        }

        EdgeIndex places[PLACED_AT_ONCE];
        for (size_t i = 0; i < count; i++) {
            places[i] = next[buckets[targets[i] >> GRANULE_BITS]]++;
        }
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(lows + places[i] + LINE_BYTES / sizeof *lows, 1, 2);
            __builtin_prefetch(items + places[i] * width + LINE_BYTES, 1, 2);
            lows[places[i]] = (uint16_t)targets[i];
            memcpy(items + places[i] * width, input + i * width, width);
        }
    }
}

static bool scatter_chunk(void *untyped, size_t chunk, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    FOR_WIDTH(job->width, scatter_as, job, chunk);
    return true;
}

ALWAYS_INLINE void distribute(char *items, const char *copy, const uint16_t *lows, size_t count,
                              uint16_t first, EdgeIndex *next, size_t width) {
    for (size_t done = 0; done < count; done += PLACED_AT_ONCE) {
        size_t some = SMALLER(count - done, PLACED_AT_ONCE);
        EdgeIndex places[PLACED_AT_ONCE];
        for (size_t i = 0; i < some; i++) {
            places[i] = next[(uint16_t)(lows[done + i] - first)]++;
        }
        for (size_t i = 0; i < some; i++) {
            memcpy(items + places[i] * width, copy + (done + i) * width, width);
        }
    }
}

static bool sort_bucket(void *untyped, size_t bucket, int thread) {
    const Transposition *job = untyped;
    size_t first = job->bucket_rows.items[bucket];
    EdgeIndex start = job->bucket_starts.items[bucket];
    size_t count = job->bucket_starts.items[bucket + 1] - start;
    const uint16_t *lows = job->lows + start;

    /* Each row's counter begins as its start, and so ends as the start of the next row. */
    EdgeIndex *next = job->local.starts + first + 1;
    for (size_t i = 0; i < count; i++) {
        next[(uint16_t)(lows[i] - first)]++;
    }
    for (size_t row = 0, place = start; row < job->bucket_rows.items[bucket + 1] - first; row++) {
        place += next[row];
        next[row] = place - next[row];
    }

    Buffer *copy = &job->copies[thread];
    copy->count = 0;
    TRY(buffer_append(copy, job->local.items + start * job->width, count * job->width));
    FOR_WIDTH(job->width, distribute, job->local.items, copy->items, lows, count, (uint16_t)first,
              next);
    return true;
}

static bool sort_by_target(Transposition *job, Arena *arena) {
    Context *context = arena_context(arena);
    VertexIndex locals = mirrors_locals(&job->projection->mirrors);
    EdgeIndex edges = projection_edges(job->projection, SIDE_OUT);
    job->chunks = edges < BUCKET_EDGES ? 1 : (size_t)context->threads * CHUNKS_PER_THREAD;
    job->granules = divide_up(locals, 1 << GRANULE_BITS);
    TRY(ALLOCATE_ZEROED(job->scratch, job->counts, job->chunks * job->granules));
    TRY(ALLOCATE(job->scratch, job->buckets, job->granules));
    TRY(threads_run(context, job->chunks, count_chunk, job) && form_buckets(job));

    TRY(ALLOCATE(job->scratch, job->lows, edges));
    TRY(job->copies = buffers_open(job->scratch, (size_t)context->threads));
    TRY(job->local.items = arena_allocate(arena, edges, job->width));
    TRY(ALLOCATE_ZEROED(arena, job->local.starts, (size_t)locals + 1));
    TRY(threads_run(context, job->chunks, scatter_chunk, job));
    TRY(threads_run(context, job->bucket_rows.count - 1, sort_bucket, job));
    arena_release(job->lows);
    return true;
}

static bool send_mirror_rows(Transposition *job) {
    Context *context = arena_context(job->scratch);
    const Mirrors *mirrors = &job->projection->mirrors;
    size_t shared = mirrors_shared_count(mirrors);
    EdgeIndex *lengths;
    TRY(ALLOCATE(job->scratch, lengths, mirrors_locals(mirrors)));
    for (VertexIndex mirror = mirrors->owned; mirror < mirrors_locals(mirrors); mirror++) {
        lengths[mirror] = job->local.starts[mirror + 1] - job->local.starts[mirror];
    }
    TRY(ALLOCATE_ZEROED(job->scratch, job->received.starts, shared + 1));
    TRY(mirrors_collect(context, mirrors, lengths, sizeof *lengths, job->received.starts + 1));
    arena_release(lengths);
    for (size_t i = 0; i < shared; i++) {
        job->received.starts[i + 1] += job->received.starts[i];
    }

    uint64_t *sends;
    uint64_t *receives;
    TRY(ALLOCATE(job->scratch, sends, (size_t)context->ranks + 1));
    TRY(ALLOCATE(job->scratch, receives, (size_t)context->ranks + 1));
    for (int peer = 0; peer <= context->ranks; peer++) {
        sends[peer] = job->local.starts[mirrors->starts[peer]];
        receives[peer] = job->received.starts[mirrors->shared_starts[peer]];
    }
    TRY(job->received.items = arena_allocate(job->scratch, receives[context->ranks], job->width));
    TRY(cluster_transfer(context, job->width, job->local.items, sends, job->received.items,
                         receives));

    /* The rows of the mirrors came last, and are gone. */
    return (job->local.items =
                arena_resize(job->scratch, job->local.items, sends[0], job->width)) &&
           (job->local.starts = arena_resize(job->scratch, job->local.starts,
                                             (size_t)mirrors->owned + 1, sizeof(EdgeIndex)));
}

/* The place in `shared` of the first vertex from `vertex` on that a peer mirrors. */
static size_t seek_shared(const Mirrors *mirrors, int peer, size_t vertex) {
    return indexes_seek(mirrors->shared, mirrors->shared_starts[peer],
                        mirrors->shared_starts[peer + 1], vertex);
}

static void append_row(const Transposition *job, VertexIndex vertex, const ItemRows *from,
                       size_t row, int peer) {
    const Mirrors *mirrors = &job->projection->mirrors;
    size_t count = from->starts[row + 1] - from->starts[row];
    const char *items = from->items + from->starts[row] * job->width;
    char *to = job->merged.items + job->merged.starts[vertex + 1] * job->width;
    job->merged.starts[vertex + 1] += count;
    if (job->input || peer == mirrors->rank) {
        memcpy(to, items, count * job->width);
        return;
    }
    const CountedWord *by_original = mirrors->by_original[peer];
    uint64_t first = mirrors->starts[peer];
    for (size_t i = 0; i < count; i++) {
        ((VertexIndex *)to)[i] =
            (VertexIndex)(first + counted_place(by_original, ((const VertexIndex *)items)[i]));
    }
}

static bool merge_rows(void *untyped, size_t begin, size_t end, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    const Mirrors *mirrors = &job->projection->mirrors;
    for (size_t vertex = begin; vertex < end; vertex++) {
        append_row(job, (VertexIndex)vertex, &job->local, vertex, mirrors->rank);
    }
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        for (size_t i = seek_shared(mirrors, peer, begin), last = seek_shared(mirrors, peer, end);
             i < last; i++) {
            append_row(job, mirrors->shared[i], &job->received, i, peer);
        }
    }
    return true;
}

static bool merge(Transposition *job, Arena *arena) {
    const Mirrors *mirrors = &job->projection->mirrors;
    EdgeIndex *starts;
    TRY(job->merged.starts = ALLOCATE_ZEROED(arena, starts, (size_t)mirrors->owned + 1));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        starts[mirrors->shared[i] + 1] += job->received.starts[i + 1] - job->received.starts[i];
    }
    EdgeIndex edges = 0;
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        EdgeIndex own = job->local.starts[vertex + 1] - job->local.starts[vertex];
        EdgeIndex length = starts[vertex + 1] + own;
        starts[vertex + 1] = edges;
        edges += length;
    }
    TRY(job->merged.items = arena_allocate(arena, edges, job->width));
    return threads_run_ranges(arena_context(arena), mirrors->owned, ROWS_AT_ONCE, merge_rows, job);
}

/* The rows before they are sorted by label. */
static bool transpose(const Projection *projection, Arena *arena, const void *items, size_t width,
                      ItemRows *rows) {
    Transposition job = {projection, .input = items, .width = width};
    TRY(job.scratch = arena_child(arena));
    bool alone = projection->mirrors.ranks == 1;
    TRY(sort_by_target(&job, alone ? arena : job.scratch));
    TRY(alone || (send_mirror_rows(&job) && merge(&job, arena)));
    *rows = alone ? job.local : job.merged;
    arena_close(job.scratch);
    return true;
}

typedef struct Relabelling {
    Arena *arena;
    ItemRows rows;
    size_t width;
    Labelling labels;
} Relabelling;

static bool sort_row_by_label(Relabelling *job, EdgeIndex start, size_t count, Arena *scratch) {
    uint64_t *keys;
    uint32_t *order;
    char *items = job->rows.items + start * job->width;
    char *copy;
    TRY(ALLOCATE(scratch, keys, count) && (order = sort_identity(scratch, count)));
    TRY(copy = arena_copy(scratch, (Text){items, count * job->width}));
    for (size_t i = 0; i < count; i++) {
        keys[i] = labelling_get(&job->labels, start + i);
    }
    TRY(sort_keys(scratch, keys, order, count));
    for (size_t i = 0; i < count; i++) {
        labelling_set(&job->labels, start + i, (uint32_t)keys[i]);
        memcpy(items + i * job->width, copy + order[i] * job->width, job->width);
    }
    return true;
}

static bool sort_rows_by_label(void *untyped, size_t begin, size_t end, int thread) {
    (void)thread;
    Relabelling *job = untyped;
    Arena *scratch;
    TRY(scratch = arena_child(job->arena));
    for (size_t row = begin; row < end; row++) {
        EdgeRange edges = {job->rows.starts[row], job->rows.starts[row + 1]};
        EdgeIndex edge = edges.begin + 1;
        while (edge < edges.end &&
               labelling_get(&job->labels, edge - 1) <= labelling_get(&job->labels, edge)) {
            edge++;
        }
        if (edge < edges.end) {
            TRY(sort_row_by_label(job, edges.begin, edges.end - edges.begin, scratch));
            arena_clear(scratch);
        }
    }
    arena_close(scratch);
    return true;
}

static bool transpose_labelled(const Projection *projection, Relabelling *job, const void *items) {
    TRY(transpose(projection, job->arena, items, job->width, &job->rows));
    job->labels = projection->sides[SIDE_OUT].labels;
    if (job->labels.width == 0) {
        return true;
    }
    ItemRows labels;
    TRY(transpose(projection, job->arena, job->labels.items, job->labels.width, &labels));
    arena_release(labels.starts);
    job->labels.items = labels.items;
    return threads_run_ranges(arena_context(job->arena), projection->owned, ROWS_AT_ONCE,
                              sort_rows_by_label, job);
}

bool transpose_side(const Projection *projection, Arena *arena, Adjacency *in) {
    Relabelling job = {arena, .width = sizeof(VertexIndex)};
    TRY(transpose_labelled(projection, &job, NULL));
    *in = (Adjacency){job.rows.starts, (VertexIndex *)job.rows.items, job.labels};
    return true;
}

void *transpose_items(const Projection *projection, Arena *arena, const void *items, size_t width) {
    Relabelling job = {arena, .width = width};
    if (!transpose_labelled(projection, &job, items)) {
        return NULL;
    }
    arena_release(job.rows.starts);
    arena_release(job.labels.width ? job.labels.items : NULL);
    return job.rows.items;
}
