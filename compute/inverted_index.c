/* A stable counting sort in two passes, so that neither writes all over the memory: first into
 * buckets of consecutive neighbours, and then within each bucket. */
#include "compute/inverted_index.h"

#include "base/threads.h"

enum {
    BUCKET_BITS = 7,    /* The logarithm of the usual number of buckets. */
    MOST_LOW_BITS = 16, /* The logarithm of the most vertices that a bucket may span. */
    PARTS_PER_THREAD = 4,
};

typedef struct Inversion {
    Arena *scratch;
    const NeighbourSets *sets;
    const Indexes *vertices;
    InvertedIndex *index;
    size_t locals;
    int shift;
    size_t buckets;
    size_t parts;
    size_t *cuts;             /* Where each part of the vertices begins, and the end. */
    EdgeIndex *next;          /* By part and then by bucket. */
    EdgeIndex *bucket_starts; /* Where each bucket begins, and the end. */
    uint16_t *lows;           /* Beside each posting, its neighbour's place within the bucket. */
} Inversion;

static void cut_parts(Inversion *inversion, EdgeIndex total) {
    EdgeIndex passed = 0;
    for (size_t part = 1, i = 0; part <= inversion->parts; part++) {
        while (i < inversion->vertices->count && passed * inversion->parts < total * part) {
            EdgeRange row = neighbour_sets_row(inversion->sets, inversion->vertices->items[i++]);
            passed += row.end - row.begin;
        }
        inversion->cuts[part] = i;
    }
}

static bool count_part(void *job, size_t part, int thread) {
    (void)thread;
    const Inversion inversion = *(const Inversion *)job;
    const VertexIndex *neighbours = inversion.sets->neighbours;
    EdgeIndex *counts = inversion.next + part * inversion.buckets;
    for (size_t i = inversion.cuts[part]; i < inversion.cuts[part + 1]; i++) {
        EdgeRange row = neighbour_sets_row(inversion.sets, inversion.vertices->items[i]);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            counts[neighbours[edge] >> inversion.shift]++;
        }
    }
    return true;
}

static void place_parts(const Inversion *inversion) {
    EdgeIndex start = 0;
    for (size_t bucket = 0; bucket < inversion->buckets; bucket++) {
        for (size_t part = 0; part < inversion->parts; part++) {
            EdgeIndex *next = &inversion->next[part * inversion->buckets + bucket];
            EdgeIndex count = *next;
            *next = start;
            start += count;
        }
        inversion->bucket_starts[bucket + 1] = start;
    }
}

static bool scatter_part(void *job, size_t part, int thread) {
    (void)thread;
    const Inversion inversion = *(const Inversion *)job;
    const NeighbourSets sets = *inversion.sets;
    const InvertedIndex index = *inversion.index;
    EdgeIndex *next = inversion.next + part * inversion.buckets;
    for (size_t i = inversion.cuts[part]; i < inversion.cuts[part + 1]; i++) {
        EdgeRange row = neighbour_sets_row(&sets, inversion.vertices->items[i]);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            VertexIndex neighbour = sets.neighbours[edge];
            EdgeIndex at = next[neighbour >> inversion.shift]++;
            index.postings[at] = (uint32_t)i;
            inversion.lows[at] = (uint16_t)(neighbour & ((1U << inversion.shift) - 1));
            if (sets.weights) {
                index.weights[at] = sets.weights[edge];
            }
        }
    }
    return true;
}

/* Sorts one bucket by neighbour. Rows are filled from their ends, which leaves `starts` at their
 * beginnings. */
static bool sort_bucket(void *job, size_t bucket, int thread) {
    (void)thread;
    const Inversion *inversion = job;
    const InvertedIndex index = *inversion->index;
    EdgeIndex first = inversion->bucket_starts[bucket];
    size_t count = inversion->bucket_starts[bucket + 1] - first;
    size_t lowest = bucket << inversion->shift;
    size_t rows = SMALLER((size_t)1 << inversion->shift, inversion->locals - lowest);
    EdgeIndex *starts = index.starts + lowest;
    const uint16_t *lows = inversion->lows + first;
    memset(starts, 0, rows * sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        starts[lows[i]]++;
    }
    for (size_t row = 0, end = first; row < rows; row++) {
        end = starts[row] += end;
    }

    Arena *arena;
    uint32_t *postings;
    double *weights;
    TRY((arena = arena_child(inversion->scratch)) && ALLOCATE(arena, postings, count) &&
        ALLOCATE(arena, weights, index.weights ? count : 0));
    memcpy(postings, index.postings + first, count * sizeof *postings);
    if (index.weights) {
        memcpy(weights, index.weights + first, count * sizeof *weights);
    }
    for (size_t i = count; i-- > 0;) {
        EdgeIndex at = --starts[lows[i]];
        index.postings[at] = postings[i];
        if (index.weights) {
            index.weights[at] = weights[i];
        }
    }
    arena_close(arena);
    return true;
}

static bool invert(Engine *engine, Inversion *inversion) {
    InvertedIndex *index = inversion->index;
    Arena *scratch = inversion->scratch;
    EdgeIndex total = inversion->sets->starts[engine->projection->owned];
    inversion->shift = SMALLER(bit_width(inversion->locals >> BUCKET_BITS), MOST_LOW_BITS);
    inversion->buckets = divide_up(inversion->locals, UINT64_C(1) << inversion->shift);
    inversion->parts = (size_t)engine->context->threads * PARTS_PER_THREAD;
    TRY(ALLOCATE(engine->arena, index->starts, inversion->locals + 1) &&
        ALLOCATE(engine->arena, index->postings, total + INVERTED_INDEX_SLACK) &&
        (!inversion->sets->weights || ALLOCATE(engine->arena, index->weights, total)));
    TRY(ALLOCATE_ZEROED(scratch, inversion->cuts, inversion->parts + 1) &&
        ALLOCATE_ZEROED(scratch, inversion->next, inversion->parts * inversion->buckets) &&
        ALLOCATE_ZEROED(scratch, inversion->bucket_starts, inversion->buckets + 1) &&
        ALLOCATE(scratch, inversion->lows, total));
    index->starts[inversion->locals] = total;

    cut_parts(inversion, total);
    TRY(threads_run(engine->context, inversion->parts, count_part, inversion));
    place_parts(inversion);
    return threads_run(engine->context, inversion->parts, scatter_part, inversion) &&
           threads_run(engine->context, inversion->buckets, sort_bucket, inversion);
}

static bool skip_hubs(Engine *engine, const Inversion *inversion, uint64_t most_postings) {
    InvertedIndex *index = inversion->index;
    uint64_t *totals;
    TRY(ALLOCATE(inversion->scratch, totals, inversion->locals));
    for (size_t vertex = 0; vertex < inversion->locals; vertex++) {
        totals[vertex] = index->starts[vertex + 1] - index->starts[vertex];
    }
    TRY(engine_add_mirrors(engine, totals) &&
        engine_update_mirrors(engine, totals, sizeof *totals));

    Reducer skipped = {REDUCE_SUM};
    EdgeIndex next = 0;
    for (size_t vertex = 0; vertex < inversion->locals; vertex++) {
        EdgeRange row = {index->starts[vertex], index->starts[vertex + 1]};
        bool is_hub = totals[vertex] > most_postings;
        skipped.word += is_hub && vertex < engine->projection->owned;
        index->starts[vertex] = next;
        for (EdgeIndex edge = row.begin; !is_hub && edge < row.end; edge++, next++) {
            index->postings[next] = index->postings[edge];
            if (index->weights) {
                index->weights[next] = index->weights[edge];
            }
        }
    }
    index->starts[inversion->locals] = next;
    TRY(engine_reduce(engine, &skipped, 1));
    index->skipped = skipped.word;
    return true;
}

static bool find_posting_ranks(Engine *engine, const Inversion *inversion) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    InvertedIndex *index = inversion->index;
    uint64_t *ranks;
    uint64_t *collected;
    TRY(ALLOCATE(inversion->scratch, ranks, inversion->locals) &&
        ALLOCATE(inversion->scratch, collected, mirrors_shared_count(mirrors)));
    for (size_t vertex = 0; vertex < inversion->locals; vertex++) {
        ranks[vertex] = (uint64_t)(index->starts[vertex + 1] > index->starts[vertex])
                        << mirrors->rank % 64;
    }
    TRY(mirrors_collect(engine->context, mirrors, ranks, sizeof *ranks, collected));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        ranks[mirrors->shared[i]] |= collected[i];
    }
    TRY(mirrors_update(engine->context, mirrors, ranks, sizeof *ranks, collected) &&
        ALLOCATE(engine->arena, index->posting_ranks, inversion->locals));
    for (VertexIndex vertex = 0; vertex < inversion->locals; vertex++) {
        index->posting_ranks[vertex] =
            (PostingRanks){mirrors_handle(mirrors, vertex), ranks[vertex]};
    }
    return true;
}

bool inverted_index_build(Engine *engine, const NeighbourSets *sets, const Indexes *vertices,
                          uint64_t most_postings, InvertedIndex *index) {
    Inversion inversion = {arena_child(engine->arena), sets, vertices, index,
                           mirrors_locals(&engine->projection->mirrors)};
    *index = (InvertedIndex){0};
    TRY(inversion.scratch && invert(engine, &inversion));
    arena_clear(inversion.scratch);
    TRY(most_postings == UINT64_MAX || skip_hubs(engine, &inversion, most_postings));
    TRY(engine->context->ranks == 1 || find_posting_ranks(engine, &inversion));
    arena_close(inversion.scratch);
    return true;
}

void estimate_inverted_index(MemoryEstimate *estimate, uint64_t neighbours, bool weighted) {
    estimate_array(estimate, estimate->locals, sizeof(EdgeIndex));
    estimate_array(estimate, neighbours, sizeof(uint32_t));
    estimate_array(estimate, weighted * neighbours, sizeof(double));
    estimate_release(estimate, estimate_array(estimate, neighbours, sizeof(uint16_t)));
    estimate_array(estimate, estimate->sizes.mirrors ? estimate->locals : 0, sizeof(PostingRanks));
}
