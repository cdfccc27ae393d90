/* A search counts, for each candidate, the neighbours that it shares with the probe, and keeps the
 * best in a heap.
 *
 * Most candidates are never scored. For a given count the score falls as the size grows, so once a
 * candidate has scored too low, all later ones with that count are passed over. Those that share
 * only one neighbour are the great majority, and are not even listed: the few that can matter lie
 * at the heads of the rows. With weights there is no such order, and every sum is looked at. */
#include "compute/similar_sets.h"

#include "base/sort.h"

#include <float.h>
#include <math.h>

enum {
    BOUNDED_COUNTS = 32,
    LOOK_AHEAD = 12,      /* In rows. */
    PREFETCHED_LINES = 6, /* Of a row. */
    GATHERED = 64,        /* Postings that are counted at once. */
    GROUP = 8,            /* Postings that are read at once. */
    BYTES_PER_CANDIDATE = 20,
};

typedef struct Ranked {
    double score;
    uint32_t id_place;
} Ranked;

typedef struct SearchState {
    /* By candidate. A count is what lies above `base`, which each search raises past all counts of
     * the one before, so nothing has to be cleared. */
    uint32_t *counts;
    uint32_t base;
    double *shared; /* With weights. */
    uint32_t *listed;
    size_t listed_count;
    VECTOR(EdgeRange) rows; /* Of the probes that were last located. */

    Ranked *heap; /* The worst is first. */
    size_t held;
    size_t room;
    double least_score;
    char padding[128];
} SearchState;

/* The cosine is the root of one quotient, so that equal ratios of counts give equal scores. */
static inline double score_of(SimilarityMeasure measure, double shared, double a, double b) {
    double score = measure == SIMILARITY_JACCARD   ? shared / (a + b - shared)
                   : measure == SIMILARITY_OVERLAP ? shared / SMALLER(a, b)
                                                   : sqrt(shared * shared / (a * b));
    return SMALLER(score, 1);
}

static inline bool is_worse(Ranked a, Ranked b) {
    return (a.score < b.score) | ((a.score == b.score) & (a.id_place > b.id_place));
}

static inline void sift_down(Ranked *heap, size_t count, Ranked ranked) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += is_worse(heap[SMALLER(child + 1, count - 1)], heap[child]);
        if (!is_worse(heap[child], ranked)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = ranked;
}

static void keep(SearchState *state, Ranked ranked) {
    Ranked *heap = state->heap;
    if (state->held < state->room) {
        size_t at = state->held++;
        for (; at && is_worse(ranked, heap[(at - 1) / 2]); at = (at - 1) / 2) {
            heap[at] = heap[(at - 1) / 2];
        }
        heap[at] = ranked;
    } else if (is_worse(heap[0], ranked)) {
        sift_down(heap, state->held, ranked);
    }
    state->least_score = state->held == state->room ? heap[0].score : state->least_score;
}

/* Scores a candidate, and keeps it if it is among the best. Returns false if its score is too low,
 * whatever its id. */
static inline bool offer(const SimilarSets *similar, SearchState *state, const Probe *probe,
                         uint32_t candidate, double shared) {
    double score = score_of(similar->query.measure, shared, probe->size, similar->sizes[candidate]);
    TRY(score >= state->least_score);
    if (candidate != probe->self) {
        keep(state, (Ranked){score, similar->id_places[candidate]});
    }
    return true;
}

/* Raises the count of each posting, of which there are up to GATHERED, and lists those that reach
 * `least`. It takes whole groups.
 *
 * A processor may hold back a load until it knows the addresses of all earlier stores. So a group's
 * postings are read before any is counted, and nothing is listed until all are. */
ALWAYS_INLINE void count_postings(SearchState *state, const uint32_t *postings, size_t count,
                                  uint32_t least) {
    uint32_t *counts = state->counts;
    uint32_t base = state->base;
    uint64_t reached = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        uint64_t pairs[GROUP / 2];
        memcpy(pairs, postings + first, sizeof pairs);
        uint64_t bits = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP; i++) {
            uint32_t *counter = &counts[(uint32_t)(pairs[i / 2] >> i % 2 * 32)];
            *counter = LARGER(*counter, base) + 1;
            bits = 2 * bits + (*counter == least);
        }
        reached |= bits << first;
    }
    for (; reached; reached &= reached - 1) {
        state->listed[state->listed_count++] = postings[__builtin_ctzll(reached) ^ (GROUP - 1)];
    }
}

/* Prefetches the head of a posting list. A branch on its length would often be mispredicted. */
ALWAYS_INLINE void prefetch_row(const uint32_t *postings, EdgeRange row) {
    EdgeIndex last = row.begin + ((row.end - row.begin) | (INVERTED_INDEX_SLACK - 1));
    for (size_t line = 0; line < PREFETCHED_LINES; line++) {
        __builtin_prefetch(postings + SMALLER(row.begin + line * INVERTED_INDEX_SLACK, last));
    }
}

/* Lists each candidate as its count reaches `least`. Rows are copied end to end, so that counting
 * has no branch at the end of each. */
VECTORISED static void count_shared(const SimilarSets *similar, SearchState *state,
                                    const Probe *probe, uint32_t least) {
    const uint32_t *postings = similar->index.postings;
    uint32_t gathered[GATHERED + INVERTED_INDEX_SLACK];
    size_t waiting = 0;
    least += state->base;
    for (const EdgeRange *row = probe->rows; row < probe->rows + probe->count; row++) {
        prefetch_row(postings, row[LOOK_AHEAD]);
        for (EdgeIndex edge = row->begin; edge < row->end; edge += INVERTED_INDEX_SLACK) {
            memcpy(gathered + waiting, postings + edge, INVERTED_INDEX_SLACK * sizeof *gathered);
            waiting += SMALLER(row->end - edge, INVERTED_INDEX_SLACK);
            if (waiting >= GATHERED) {
                count_postings(state, gathered, GATHERED, least);
                memcpy(gathered, gathered + GATHERED, INVERTED_INDEX_SLACK * sizeof *gathered);
                waiting -= GATHERED;
            }
        }
    }

    /* A spare counter fills the last group. It starts too high to be listed. */
    uint32_t spare = (uint32_t)similar->vertices.count;
    state->counts[spare] = least;
    for (size_t i = 0; i < GROUP; i++) {
        gathered[waiting + i] = spare;
    }
    count_postings(state, gathered, waiting, least);
}

static void offer_listed(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    uint32_t bounds[BOUNDED_COUNTS]; /* By count: no candidate from this one on is good enough. */
    memset(bounds, 0xFF, sizeof bounds);
    for (size_t i = 0; i < state->listed_count; i++) {
        uint32_t candidate = state->listed[i];
        uint32_t count = state->counts[candidate] - state->base;
        uint32_t *bound = &bounds[count < BOUNDED_COUNTS ? count : 0];
        if (candidate < *bound && !offer(similar, state, probe, candidate, count) &&
            count < BOUNDED_COUNTS) {
            *bound = candidate;
        }
    }
}

static void offer_singles(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    const uint32_t *postings = similar->index.postings;
    double best = score_of(similar->query.measure, 1, probe->size, similar->sizes[0]);
    uint32_t bound = NOT_FOUND;
    for (size_t i = 0; i < probe->count && best >= state->least_score; i++) {
        EdgeRange row = probe->rows[i];
        for (EdgeIndex edge = row.begin; edge < row.end && postings[edge] < bound; edge++) {
            if (state->counts[postings[edge]] == state->base + 1 &&
                !offer(similar, state, probe, postings[edge], 1)) {
                bound = postings[edge];
            }
        }
    }
}

static void search_unweighted(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    uint32_t least = (uint32_t)similar->query.min_common;
    count_shared(similar, state, probe, LARGER(least, 2));
    offer_listed(similar, state, probe);
    if (least == 1) {
        offer_singles(similar, state, probe);
    }
}

ALWAYS_INLINE void add_shared(const SimilarSets *similar, SearchState *state, const Probe *probe,
                              bool multiplies) {
    const InvertedIndex index = similar->index;
    double *restrict shared = state->shared;
    for (size_t i = 0; i < probe->count; i++) {
        double own = probe->weights[i];
        EdgeRange ahead = probe->rows[i + LOOK_AHEAD];
        prefetch_row(index.postings, ahead);
        for (size_t line = 0; line < PREFETCHED_LINES; line++) {
            __builtin_prefetch(index.weights + SMALLER(ahead.begin + line * 8, ahead.end));
        }
        for (EdgeIndex edge = probe->rows[i].begin; edge < probe->rows[i].end; edge++) {
            double weight = index.weights[edge];
            shared[index.postings[edge]] += multiplies ? own * weight : SMALLER(own, weight);
        }
    }
}

/* Whether a candidate may reach `score`, tested without a division and with a margin for rounding.
 * It is false if nothing is shared. */
ALWAYS_INLINE bool may_reach(SimilarityMeasure measure, double shared, double a, double b,
                             double score) {
    score *= 1 - 1e-9;
    return (shared > 0) &
           (measure == SIMILARITY_JACCARD   ? shared >= score * (a + b - shared)
            : measure == SIMILARITY_OVERLAP ? shared >= score * SMALLER(a, b)
                                            : shared * shared >= score * score * a * b);
}

/* The weighted search. One walk over the rows sums what each candidate shares, and a second offers
 * each candidate and clears its sum. */
ALWAYS_INLINE void search_by(const SimilarSets *similar, SearchState *state, const Probe *probe,
                             SimilarityMeasure measure) {
    const uint32_t *postings = similar->index.postings;
    const double *sizes = similar->sizes;
    uint64_t least = similar->query.min_common;
    double *sums = state->shared;
    add_shared(similar, state, probe, measure == SIMILARITY_COSINE);
    for (size_t i = 0; i < probe->count; i++) {
        for (EdgeIndex edge = probe->rows[i].begin; edge < probe->rows[i].end; edge++) {
            uint32_t candidate = postings[edge];
            double shared = sums[candidate];
            sums[candidate] = 0;
            if (may_reach(measure, shared, probe->size, sizes[candidate], state->least_score) &&
                (least == 1 || state->counts[candidate] - state->base >= least)) {
                offer(similar, state, probe, candidate, shared);
            }
        }
    }
}

static void search_weighted(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    if (similar->query.min_common > 1) {
        count_shared(similar, state, probe, (uint32_t)similar->query.min_common);
    }
    switch (similar->query.measure) {
    case SIMILARITY_JACCARD:
        search_by(similar, state, probe, SIMILARITY_JACCARD);
        break;
    case SIMILARITY_OVERLAP:
        search_by(similar, state, probe, SIMILARITY_OVERLAP);
        break;
    case SIMILARITY_COSINE:
        search_by(similar, state, probe, SIMILARITY_COSINE);
        break;
    }
}

static bool empty_heap(const SimilarSets *similar, SearchState *state, Buffer *found) {
    const Projection *projection = similar->projection;
    TRY(buffer_reserve(found, state->held * sizeof(SimilarMatch)));
    SimilarMatch *matches = (SimilarMatch *)(found->items + found->count);
    found->count += state->held * sizeof(SimilarMatch);
    while (state->held) {
        VertexIndex vertex = projection->by_id[state->heap[0].id_place];
        matches[--state->held] = (SimilarMatch){state->heap[0].score, similar->keys[vertex],
                                                handle_of(projection->mirrors.rank, vertex)};
        sift_down(state->heap, state->held, state->heap[state->held]);
    }
    return true;
}

bool similar_sets_locate(const SimilarSets *similar, Probe *probes, size_t count, int thread) {
    SearchState *state = similar->states[thread];
    size_t total = LOOK_AHEAD;
    for (size_t i = 0; i < count; i++) {
        total += probes[i].count;
    }
    TRY(VECTOR_RESERVE(similar->arena, &state->rows, total));
    EdgeRange *next = state->rows.items;
    for (Probe *probe = probes; probe < probes + count; probe++) {
        probe->rows = next;
        for (size_t i = 0, end = probe->count; i < end; i++) {
            const EdgeIndex *start = &similar->index.starts[probe->neighbours[i]];
            *next++ = (EdgeRange){start[0], start[1]};
        }
    }
    memset(next, 0, LOOK_AHEAD * sizeof *next);
    return true;
}

bool similar_sets_search(const SimilarSets *similar, const Probe *probe, int thread,
                         Buffer *found) {
    SearchState *state = similar->states[thread];
    if (probe->count < similar->query.min_common) {
        return true;
    }
    if (probe->count + 2 + GROUP >= UINT32_MAX - state->base) {
        memset(state->counts, 0, similar->vertices.count * sizeof *state->counts);
        state->base = 0;
    }
    state->least_score = probe->least_score;
    state->listed_count = 0;
    (similar->sets.weights ? search_weighted : search_unweighted)(similar, state, probe);
    state->base += (uint32_t)probe->count;
    return !state->held || empty_heap(similar, state, found);
}

Probe similar_sets_probe(const SimilarSets *similar, VertexIndex vertex) {
    const NeighbourSets *sets = &similar->sets;
    EdgeRange row = neighbour_sets_row(sets, vertex);
    uint32_t self = similar->numbers[vertex];
    return (Probe){sets->neighbours + row.begin, sets->weights ? sets->weights + row.begin : NULL,
                   row.end - row.begin,          similar->sizes[self],
                   similar->query.cutoff,        self};
}

/* Multiplies a vertex's weights by the power of two that brings the largest just under 1. Their
 * ratios stay exact, and their squares stay in range. */
static void rescale(const NeighbourSets *sets, VertexIndex vertex) {
    EdgeRange row = neighbour_sets_row(sets, vertex);
    double largest = 0;
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        largest = LARGER(largest, sets->weights[edge]);
    }
    int exponent;
    frexp(largest, &exponent);
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        sets->weights[edge] = ldexp(sets->weights[edge], -exponent);
    }
}

static double size_of(const SimilarSets *similar, VertexIndex vertex) {
    const NeighbourSets *sets = &similar->sets;
    EdgeRange row = neighbour_sets_row(sets, vertex);
    if (!sets->weights) {
        return (double)(row.end - row.begin);
    }
    bool squares = similar->query.measure == SIMILARITY_COSINE;
    if (squares) {
        rescale(sets, vertex);
    }
    double size = 0;
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        size += squares ? sets->weights[edge] * sets->weights[edge] : sets->weights[edge];
    }
    return size;
}

static bool number_candidates(Engine *engine, SimilarSets *similar) {
    const Projection *projection = engine->projection;
    Arena *scratch;
    Words sizes = {0};
    Indexes places = {0};
    TRY((scratch = arena_child(engine->arena)) &&
        ALLOCATE(engine->arena, similar->numbers, projection->owned));
    for (uint32_t place = 0; place < projection->owned; place++) {
        double size = size_of(similar, projection->by_id[place]);
        TRY(size <= DBL_MAX / 2 ||
            fail(engine->context, ERROR_LIMIT,
                 "the weights of a vertex's edges add up to more than 9e307; scale them down"));
        /* The bits of positive doubles sort as they do. */
        TRY(size == 0 || (VECTOR_PUSH(scratch, &sizes, value_of_double(size).word) &&
                          VECTOR_PUSH(engine->arena, &places, place)));
        similar->numbers[place] = NOT_FOUND;
    }
    TRY(sort_keys(scratch, sizes.items, places.items, places.count) &&
        ALLOCATE(engine->arena, similar->vertices.items, places.count) &&
        ALLOCATE(engine->arena, similar->sizes, places.count));
    similar->id_places = places.items;
    similar->vertices.count = places.count;
    for (uint32_t candidate = 0; candidate < places.count; candidate++) {
        VertexIndex vertex = projection->by_id[places.items[candidate]];
        similar->vertices.items[candidate] = vertex;
        similar->numbers[vertex] = candidate;
        memcpy(&similar->sizes[candidate], &sizes.items[candidate], sizeof(double));
    }
    arena_close(scratch);
    return true;
}

static bool open_states(Engine *engine, SimilarSets *similar) {
    size_t candidates = similar->vertices.count;
    TRY(ALLOCATE(engine->arena, similar->states, (size_t)engine->context->threads));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        SearchState *state;
        TRY(similar->states[thread] = ALLOCATE_ZEROED(engine->arena, state, 1));
        state->room = SMALLER(similar->query.top_k, candidates);
        TRY(ALLOCATE_ZEROED(engine->arena, state->counts, candidates + 1) &&
            ALLOCATE_ZEROED(engine->arena, state->shared, similar->sets.weights ? candidates : 0) &&
            ALLOCATE(engine->arena, state->listed, candidates + 1) &&
            ALLOCATE(engine->arena, state->heap, state->room + sizeof state->padding));
    }
    return true;
}

bool similar_sets_open(Engine *engine, const EdgeSelection *selection, const int64_t *keys,
                       SimilarityQuery query, SimilarSets *similar) {
    *similar = (SimilarSets){engine->arena, query, engine->projection, keys};
    TRY(selection->weights[SIDE_OUT]
            ? neighbour_sets_build_weighted(engine, selection, keys, &similar->sets)
            : neighbour_sets_build(engine, selection, &similar->sets));
    return number_candidates(engine, similar) &&
           inverted_index_build(engine, &similar->sets, &similar->vertices, query.max_degree,
                                &similar->index) &&
           open_states(engine, similar);
}

void estimate_similar_sets(MemoryEstimate *estimate, Direction direction, bool weighted) {
    uint64_t neighbours = estimate_neighbour_sets(estimate, direction, weighted);
    estimate_pieces(estimate, estimate->sizes.owned * BYTES_PER_CANDIDATE);
    estimate_inverted_index(estimate, neighbours, weighted);
    estimate_pieces(estimate, estimate->threads * estimate->sizes.owned * (weighted ? 16 : 8));
}
