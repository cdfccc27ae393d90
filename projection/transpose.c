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
    LINE_BYTES = 64, /* Of a cache line. */
    CHUNKS_PER_THREAD = 2,
    PLACED_AT_ONCE = 256,
    MOST_PAYLOADS = 3,
    ROWS_AT_ONCE = 1 << 12,
};

/* One of the arrays that move together: the sources, the labels, or the caller's items. */
typedef struct Payload {
    const char *input; /* NULL for the sources themselves. */
    size_t width;
    Arena *arena; /* Of the result. */
    char *items;  /* Sorted by target, and in the end the result. */
    char *received;
    char *merged;
} Payload;

typedef struct Transposition {
    const Projection *projection;
    Arena *arena;
    Arena *scratch;
    Payload payloads[MOST_PAYLOADS];
    size_t payload_count;
    Labelling labels; /* Of the in side. If there are several, they are the last payload. */

    size_t chunks; /* The out side is cut into so many, one for each task. */
    size_t granules;
    EdgeIndex *counts; /* By chunk and granule; after form_buckets, by chunk and bucket. */
    uint32_t *buckets; /* By granule. */
    Words bucket_rows; /* The first target of each bucket, and the end. */
    Words bucket_starts;
    uint16_t *lows; /* The low bits of each edge's target. */
    Buffer *copies; /* By thread and payload. */

    EdgeIndex *starts;          /* By local vertex; in the end, by owned vertex. */
    EdgeIndex *received_starts; /* By shared vertex. */
    EdgeIndex *merged_starts;   /* By owned vertex. */
} Transposition;

#define PAYLOADS_EACH(payload, job)                                 \
    for (__typeof__(&(job)->payloads[0]) payload = (job)->payloads; \
         (payload) < (job)->payloads + (job)->payload_count; (payload)++)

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

/* Groups the granules into buckets of about BUCKET_EDGES edges and at most 2^16 targets, so that
 * `lows` tells a bucket's targets apart. Also turns the counts into the place where each chunk
 * begins to write in each bucket. */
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

/* Copies item `i` of the input to places[i]. With `prefetches` it also fetches the cache line after
 * each place, since the hardware follows fewer streams of writes than there are buckets. */
ALWAYS_INLINE void scatter(char *items, const EdgeIndex *places, const char *input, size_t count,
                           bool prefetches, size_t width) {
    for (size_t i = 0; i < count; i++) {
        if (prefetches) {
            __builtin_prefetch(items + places[i] * width + LINE_BYTES, 1, 2);
        }
        memcpy(items + places[i] * width, input + i * width, width);
    }
}

/* Finding the places and writing to them are separate loops, here and in sort_bucket. In one, each
 * look-up would wait until the address of the write before it is known. */
static bool scatter_chunk(void *untyped, size_t chunk, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    const Adjacency out = job->projection->sides[SIDE_OUT];
    const uint32_t *buckets = job->buckets;
    EdgeIndex *next = job->counts + chunk * job->granules;
    EdgeRange rows = chunk_rows(job, chunk);
    RowWalker walker = {out.starts, (VertexIndex)rows.begin, out.starts[rows.begin]};

    for (EdgeIndex first = walker.edge, end = out.starts[rows.end]; first < end;
         first += PLACED_AT_ONCE) {
        size_t count = SMALLER(end - first, PLACED_AT_ONCE);
        const VertexIndex *targets = out.neighbours + first;
        EdgeIndex places[PLACED_AT_ONCE];
        uint16_t lows[PLACED_AT_ONCE];
        for (size_t i = 0; i < count; i++) {
            lows[i] = (uint16_t)targets[i];
            places[i] = next[buckets[targets[i] >> GRANULE_BITS]]++;
        }
        scatter((char *)job->lows, places, (const char *)lows, count, true, sizeof *lows);

        VertexIndex sources[PLACED_AT_ONCE + ROW_WALKER_SLACK];
        PAYLOADS_EACH(payload, job) {
            if (!payload->input) {
                row_walker_take(&walker, count, sources);
            }
            const char *input =
                payload->input ? payload->input + first * payload->width : (const char *)sources;
            FOR_WIDTH(payload->width, scatter, payload->items, places, input, count, true);
        }
    }
    return true;
}

static bool sort_bucket(void *untyped, size_t bucket, int thread) {
    const Transposition *job = untyped;
    size_t first = job->bucket_rows.items[bucket];
    EdgeIndex start = job->bucket_starts.items[bucket];
    size_t count = job->bucket_starts.items[bucket + 1] - start;
    const uint16_t *lows = job->lows + start;

    /* Each row's counter begins as its start, and so ends as the start of the next row. */
    EdgeIndex *next = job->starts + first + 1;
    for (size_t i = 0; i < count; i++) {
        next[(uint16_t)(lows[i] - first)]++;
    }
    for (size_t row = 0, place = start; row < job->bucket_rows.items[bucket + 1] - first; row++) {
        place += next[row];
        next[row] = place - next[row];
    }

    Buffer *copies = job->copies + (size_t)thread * MOST_PAYLOADS;
    PAYLOADS_EACH(payload, job) {
        Buffer *copy = &copies[payload - job->payloads];
        copy->count = 0;
        TRY(buffer_append(copy, payload->items + start * payload->width, count * payload->width));
    }
    for (size_t done = 0; done < count; done += PLACED_AT_ONCE) {
        size_t some = SMALLER(count - done, PLACED_AT_ONCE);
        EdgeIndex places[PLACED_AT_ONCE];
        for (size_t i = 0; i < some; i++) {
            places[i] = next[(uint16_t)(lows[done + i] - first)]++;
        }
        PAYLOADS_EACH(payload, job) {
            const char *input = copies[payload - job->payloads].items + done * payload->width;
            FOR_WIDTH(payload->width, scatter, payload->items, places, input, some, false);
        }
    }
    return true;
}

/* Sorts the payloads of this rank's edges by target. If the rank is `alone` that is the result, so
 * it is allocated where it is to stay. */
static bool sort_by_target(Transposition *job, bool alone) {
    Context *context = arena_context(job->arena);
    VertexIndex locals = mirrors_locals(&job->projection->mirrors);
    EdgeIndex edges = projection_edges(job->projection, SIDE_OUT);
    job->chunks = edges < BUCKET_EDGES ? 1 : (size_t)context->threads * CHUNKS_PER_THREAD;
    job->granules = divide_up(locals, 1 << GRANULE_BITS);
    TRY(ALLOCATE_ZEROED(job->scratch, job->counts, job->chunks * job->granules));
    TRY(ALLOCATE(job->scratch, job->buckets, job->granules));
    TRY(threads_run(context, job->chunks, count_chunk, job) && form_buckets(job));

    TRY(ALLOCATE(job->scratch, job->lows, edges));
    TRY(job->copies = buffers_open(job->scratch, (size_t)context->threads * MOST_PAYLOADS));
    PAYLOADS_EACH(payload, job) {
        TRY(payload->items =
                arena_allocate(alone ? payload->arena : job->scratch, edges, payload->width));
    }
    TRY(ALLOCATE_ZEROED(alone ? job->arena : job->scratch, job->starts, (size_t)locals + 1));
    TRY(threads_run(context, job->chunks, scatter_chunk, job));
    TRY(threads_run(context, job->bucket_rows.count - 1, sort_bucket, job));
    arena_release(job->lows);
    return true;
}

static bool send_row_lengths(Transposition *job) {
    const Mirrors *mirrors = &job->projection->mirrors;
    size_t shared = mirrors_shared_count(mirrors);
    EdgeIndex *lengths;
    TRY(ALLOCATE(job->scratch, lengths, mirrors_locals(mirrors)));
    for (VertexIndex mirror = mirrors->owned; mirror < mirrors_locals(mirrors); mirror++) {
        lengths[mirror] = job->starts[mirror + 1] - job->starts[mirror];
    }

    TRY(ALLOCATE_ZEROED(job->scratch, job->received_starts, shared + 1));
    TRY(mirrors_collect(arena_context(job->arena), mirrors, lengths, sizeof *lengths,
                        job->received_starts + 1));
    arena_release(lengths);
    for (size_t i = 0; i < shared; i++) {
        job->received_starts[i + 1] += job->received_starts[i];
    }
    return true;
}

/* Sends the rows of the mirrors to their owners. Those rows come last, so the arrays are then cut
 * down to the owned vertices. */
static bool send_mirror_rows(Transposition *job) {
    Context *context = arena_context(job->arena);
    const Mirrors *mirrors = &job->projection->mirrors;
    uint64_t *sends;
    uint64_t *receives;
    TRY(send_row_lengths(job) && ALLOCATE(job->scratch, sends, (size_t)context->ranks + 1) &&
        ALLOCATE(job->scratch, receives, (size_t)context->ranks + 1));
    for (int peer = 0; peer <= context->ranks; peer++) {
        sends[peer] = job->starts[mirrors->starts[peer]];
        receives[peer] = job->received_starts[mirrors->shared_starts[peer]];
    }

    PAYLOADS_EACH(payload, job) {
        TRY(payload->received =
                arena_allocate(job->scratch, receives[context->ranks], payload->width));
        TRY(cluster_transfer(context, payload->width, payload->items, sends, payload->received,
                             receives));
        TRY(payload->items = arena_resize(job->scratch, payload->items, sends[0], payload->width));
    }
    return (job->starts = arena_resize(job->scratch, job->starts, (size_t)mirrors->owned + 1,
                                       sizeof(EdgeIndex)));
}

/* The place in `shared` of the first vertex from `vertex` on that a peer mirrors. */
static size_t seek_shared(const Mirrors *mirrors, int peer, size_t vertex) {
    return indexes_seek(mirrors->shared, mirrors->shared_starts[peer],
                        mirrors->shared_starts[peer + 1], vertex);
}

/* Adds to a vertex's row the edges that one rank has sorted for it. */
static void append_row(const Transposition *job, VertexIndex vertex, EdgeRange row, int peer) {
    const Mirrors *mirrors = &job->projection->mirrors;
    bool is_own = peer == mirrors->rank;
    size_t count = row.end - row.begin;
    EdgeIndex place = job->merged_starts[vertex + 1];
    job->merged_starts[vertex + 1] += count;

    PAYLOADS_EACH(payload, job) {
        const char *items =
            (is_own ? payload->items : payload->received) + row.begin * payload->width;
        char *to = payload->merged + place * payload->width;
        if (payload->input || is_own) {
            memcpy(to, items, count * payload->width);
            continue;
        }

        const CountedWord *by_original = mirrors->by_original[peer];
        uint64_t first = mirrors->starts[peer];
        for (size_t i = 0; i < count; i++) {
            ((VertexIndex *)to)[i] =
                (VertexIndex)(first + counted_place(by_original, ((const VertexIndex *)items)[i]));
        }
    }
}

static bool merge_rows(void *untyped, size_t begin, size_t end, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    const Mirrors *mirrors = &job->projection->mirrors;
    for (size_t vertex = begin; vertex < end; vertex++) {
        append_row(job, (VertexIndex)vertex,
                   (EdgeRange){job->starts[vertex], job->starts[vertex + 1]}, mirrors->rank);
    }
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        for (size_t i = seek_shared(mirrors, peer, begin), last = seek_shared(mirrors, peer, end);
             i < last; i++) {
            append_row(job, mirrors->shared[i],
                       (EdgeRange){job->received_starts[i], job->received_starts[i + 1]}, peer);
        }
    }
    return true;
}

/* Joins each owned vertex's own row with those that the peers sent, in the order of the ranks. */
static bool merge(Transposition *job) {
    const Mirrors *mirrors = &job->projection->mirrors;
    EdgeIndex *starts;
    TRY(job->merged_starts = ALLOCATE_ZEROED(job->arena, starts, (size_t)mirrors->owned + 1));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        starts[mirrors->shared[i] + 1] += job->received_starts[i + 1] - job->received_starts[i];
    }
    EdgeIndex edges = 0;
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        EdgeIndex length = starts[vertex + 1] + job->starts[vertex + 1] - job->starts[vertex];
        starts[vertex + 1] = edges;
        edges += length;
    }

    PAYLOADS_EACH(payload, job) {
        TRY(payload->merged = arena_allocate(payload->arena, edges, payload->width));
    }
    TRY(threads_run_ranges(arena_context(job->arena), mirrors->owned, ROWS_AT_ONCE, merge_rows,
                           job));
    PAYLOADS_EACH(payload, job) {
        payload->items = payload->merged;
    }
    job->starts = starts;
    return true;
}

ALWAYS_INLINE void gather(char *items, const uint32_t *order, const char *input, size_t count,
                          size_t width) {
    for (size_t i = 0; i < count; i++) {
        memcpy(items + i * width, input + order[i] * width, width);
    }
}

static bool sort_row_by_label(const Transposition *job, EdgeIndex start, size_t count,
                              Arena *scratch) {
    uint64_t *keys;
    uint32_t *order;
    TRY(ALLOCATE(scratch, keys, count) && (order = sort_identity(scratch, count)));
    for (size_t i = 0; i < count; i++) {
        keys[i] = labelling_get(&job->labels, start + i);
    }
    TRY(sort_keys(scratch, keys, order, count));

    PAYLOADS_EACH(payload, job) {
        char *items = payload->items + start * payload->width;
        const char *copy;
        TRY(copy = arena_copy(scratch, (Text){items, count * payload->width}));
        FOR_WIDTH(payload->width, gather, items, order, copy, count);
    }
    return true;
}

static bool sort_rows_by_label(void *untyped, size_t begin, size_t end, int thread) {
    (void)thread;
    const Transposition *job = untyped;
    Arena *scratch;
    TRY(scratch = arena_unshared(job->arena));
    for (size_t row = begin; row < end; row++) {
        EdgeRange edges = {job->starts[row], job->starts[row + 1]};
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

/* The caller has set the job's projection, arena and payloads. The labels are added here, as the
 * last payload. */
static bool transpose(Transposition *job) {
    const Projection *projection = job->projection;
    Labelling *labels = &job->labels;
    *labels = projection->sides[SIDE_OUT].labels;
    if (labels->width) {
        job->payloads[job->payload_count++] = (Payload){labels->items, labels->width, job->arena};
    }

    bool alone = projection->mirrors.ranks == 1;
    TRY((job->scratch = arena_child(job->arena)) && sort_by_target(job, alone));
    TRY(alone || (send_mirror_rows(job) && merge(job)));
    arena_close(job->scratch);
    if (labels->width == 0) {
        return true;
    }

    labels->items = job->payloads[job->payload_count - 1].items;
    return threads_run_ranges(arena_context(job->arena), projection->owned, ROWS_AT_ONCE,
                              sort_rows_by_label, job);
}

bool transpose_side(const Projection *projection, Arena *arena, Adjacency *in, EdgeItems *along) {
    Transposition job = {projection, arena, .payloads = {{NULL, sizeof(VertexIndex), arena}}, 1};
    if (along) {
        job.payloads[job.payload_count++] = (Payload){along->out, along->width, along->arena};
    }
    TRY(transpose(&job));

    *in = (Adjacency){job.starts, (VertexIndex *)job.payloads[0].items, job.labels};
    if (along) {
        along->in = job.payloads[1].items;
    }
    return true;
}

bool transpose_items(const Projection *projection, EdgeItems *items) {
    Transposition job = {projection, arena_child(items->arena),
                         .payloads = {{items->out, items->width, items->arena}}, 1};
    TRY(job.arena && transpose(&job));
    items->in = job.payloads[0].items;
    arena_close(job.arena);
    return true;
}
