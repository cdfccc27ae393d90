/* A search counts, for each candidate, the neighbours that it shares with the probe, and keeps the
 * best in a heap.
 *
 * Most candidates are never scored. For a given count the score falls as the size grows, so once a
 * candidate has scored too low, all later ones with that count are passed over. Those that share
 * only one neighbour are the great majority, and are not even listed: the few that can matter lie
 * at the heads of the rows. */
#include "compute/similar_sets.h"

#include "base/sort.h"

#include <float.h>
#include <math.h>

enum {
    BOUNDED_COUNTS = 32,
    ROWS_AT_ONCE = 64,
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

    Ranked *heap; /* The worst is first. */
    size_t held;
    size_t room;
    double least_score;
    uint32_t bounds[BOUNDED_COUNTS]; /* By count: no candidate from this one on is good enough. */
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

/* False if the score is too low, whatever the id. */
static inline bool offer(const SimilarSets *similar, SearchState *state, const Probe *probe,
                         uint32_t candidate, double shared) {
    double score = score_of(similar->query.measure, shared, probe->size, similar->sizes[candidate]);
    TRY(score >= state->least_score);
    if (candidate != probe->self) {
        keep(state, (Ranked){score, similar->id_places[candidate]});
    }
    return true;
}

/* Lists each candidate as its count reaches `least`, and gives their number. Rows are looked up
 * ahead, so that their cache misses overlap. */
static size_t count_shared(const InvertedIndex *index, SearchState *state, const Probe *probe,
                           uint32_t least) {
    const uint32_t *holders = index->holders;
    uint32_t *restrict counts = state->counts;
    uint32_t *restrict listed = state->listed;
    uint32_t base = state->base;
    size_t count = 0;
    least += base;
    for (size_t first = 0; first < probe->count; first += ROWS_AT_ONCE) {
        EdgeRange rows[ROWS_AT_ONCE];
        size_t row_count = SMALLER(probe->count - first, ROWS_AT_ONCE);
        for (size_t i = 0; i < row_count; i++) {
            const EdgeIndex *start = &index->starts[probe->neighbours[first + i]];
            rows[i] = (EdgeRange){start[0], start[1]};
            __builtin_prefetch(holders + start[0]);
            __builtin_prefetch(holders + start[1]);
        }
        for (size_t i = 0; i < row_count; i++) {
            for (EdgeIndex edge = rows[i].begin; edge < rows[i].end; edge++) {
                uint32_t candidate = holders[edge];
                uint32_t raised = counts[candidate] = LARGER(counts[candidate], base) + 1;
                listed[count] = candidate;
                count += raised == least;
            }
        }
    }
    return count;
}

static void offer_listed(const SimilarSets *similar, SearchState *state, const Probe *probe,
                         size_t listed) {
    for (size_t i = 0; i < listed; i++) {
        uint32_t candidate = state->listed[i];
        uint32_t count = state->counts[candidate] - state->base;
        uint32_t *bound = &state->bounds[count < BOUNDED_COUNTS ? count : 0];
        if (candidate < *bound && !offer(similar, state, probe, candidate, count) &&
            count < BOUNDED_COUNTS) {
            *bound = candidate;
        }
    }
}

static void offer_singles(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    const InvertedIndex *index = &similar->index;
    double best = score_of(similar->query.measure, 1, probe->size, similar->sizes[0]);
    uint32_t bound = NOT_FOUND;
    for (size_t i = 0; i < probe->count && best >= state->least_score; i++) {
        const EdgeIndex *start = &index->starts[probe->neighbours[i]];
        for (EdgeIndex edge = start[0]; edge < start[1] && index->holders[edge] < bound; edge++) {
            uint32_t candidate = index->holders[edge];
            if (state->counts[candidate] == state->base + 1 &&
                !offer(similar, state, probe, candidate, 1)) {
                bound = candidate;
            }
        }
    }
}

static void search_unweighted(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    uint32_t least = (uint32_t)similar->query.min_common;
    size_t listed = count_shared(&similar->index, state, probe, LARGER(least, 2));
    memset(state->bounds, 0xFF, sizeof state->bounds);
    offer_listed(similar, state, probe, listed);
    if (least == 1) {
        offer_singles(similar, state, probe);
    }
}

static void search_weighted(const SimilarSets *similar, SearchState *state, const Probe *probe) {
    const InvertedIndex index = similar->index;
    bool multiplies = similar->query.measure == SIMILARITY_COSINE;
    uint32_t base = state->base;
    size_t listed = 0;
    for (size_t i = 0; i < probe->count; i++) {
        const EdgeIndex *start = &index.starts[probe->neighbours[i]];
        double own = probe->weights[i];
        for (EdgeIndex edge = start[0]; edge < start[1]; edge++) {
            uint32_t candidate = index.holders[edge];
            double weight = index.weights[edge];
            state->listed[listed] = candidate;
            listed += state->counts[candidate] <= base;
            state->counts[candidate] = LARGER(state->counts[candidate], base) + 1;
            state->shared[candidate] += multiplies ? own * weight : SMALLER(own, weight);
        }
    }
    for (size_t i = 0; i < listed; i++) {
        uint32_t candidate = state->listed[i];
        if (state->counts[candidate] - base >= similar->query.min_common) {
            offer(similar, state, probe, candidate, state->shared[candidate]);
        }
        state->shared[candidate] = 0;
    }
}

static bool empty_heap(const SimilarSets *similar, SearchState *state, Buffer *found) {
    const Projection *projection = similar->projection;
    TRY(buffer_reserve(found, state->held * sizeof(Match)));
    Match *matches = (Match *)(found->items + found->count);
    found->count += state->held * sizeof(Match);
    while (state->held) {
        VertexIndex vertex = projection->by_id[state->heap[0].id_place];
        matches[--state->held] = (Match){state->heap[0].score, similar->keys[vertex],
                                         handle_of(projection->mirrors.rank, vertex)};
        sift_down(state->heap, state->held, state->heap[state->held]);
    }
    return true;
}

bool similar_sets_search(const SimilarSets *similar, const Probe *probe, int thread,
                         Buffer *found) {
    SearchState *state = similar->states[thread];
    if (probe->count < similar->query.min_common) {
        return true;
    }
    if (probe->count + 1 >= UINT32_MAX - state->base) {
        memset(state->counts, 0, similar->vertices.count * sizeof *state->counts);
        state->base = 0;
    }
    state->least_score = similar->query.cutoff;
    (similar->sets.weights ? search_weighted : search_unweighted)(similar, state, probe);
    state->base += (uint32_t)probe->count;
    return !state->held || empty_heap(similar, state, found);
}

Probe similar_sets_probe(const SimilarSets *similar, VertexIndex vertex) {
    const NeighbourSets *sets = &similar->sets;
    EdgeRange row = neighbour_sets_row(sets, vertex);
    uint32_t self = similar->numbers[vertex];
    return (Probe){sets->neighbours + row.begin, sets->weights ? sets->weights + row.begin : NULL,
                   row.end - row.begin, similar->sizes[self], self};
}

static double size_of(const SimilarSets *similar, VertexIndex vertex) {
    const NeighbourSets *sets = &similar->sets;
    EdgeRange row = neighbour_sets_row(sets, vertex);
    if (!sets->weights) {
        return (double)(row.end - row.begin);
    }
    bool squares = similar->query.measure == SIMILARITY_COSINE;
    if (squares) {
        neighbour_sets_rescale(sets, vertex);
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
        TRY(ALLOCATE_ZEROED(engine->arena, state->counts, candidates) &&
            ALLOCATE_ZEROED(engine->arena, state->shared, similar->sets.weights ? candidates : 0) &&
            ALLOCATE(engine->arena, state->listed, candidates + 1) &&
            ALLOCATE(engine->arena, state->heap, state->room + sizeof state->padding));
    }
    return true;
}

bool similar_sets_open(Engine *engine, const EdgeSelection *selection, const int64_t *keys,
                       SimilarityQuery query, SimilarSets *similar) {
    *similar = (SimilarSets){query, engine->projection, keys};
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
