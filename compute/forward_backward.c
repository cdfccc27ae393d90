#include "compute/forward_backward.h"

#include "compute/frontier.h"

enum {
    SAMPLED_ROWS = 1024,
    MOST_LEVELS = 64,
    MOST_SWEEPS = 24,
};

/* Samples edges for a target with many edges out. Only the rank that has the best one adds it to
 * `pivot`. */
static bool choose_pivot(Engine *engine, const Adjacency *rows, Indexes *pivot) {
    VertexIndex owned = engine->projection->owned;
    VertexIndex best = NOT_FOUND;
    uint64_t degree = 0;
    for (size_t sample = 0; sample < SAMPLED_ROWS && rows->starts[owned]; sample++) {
        VertexIndex vertex = rows->neighbours[hash_mix(sample) % rows->starts[owned]];
        if (vertex < owned && adjacency_degree(rows, vertex) > degree) {
            best = vertex;
            degree = adjacency_degree(rows, vertex);
        }
    }
    uint64_t offer = SMALLER(degree, UINT32_MAX) << 32 | (uint64_t)engine->context->rank;
    Reducer greatest = {REDUCE_MAX, .word = offer};
    TRY(engine_reduce(engine, &greatest, 1));
    return greatest.word != offer || best == NOT_FOUND || VECTOR_PUSH(engine->arena, pivot, best);
}

typedef struct BackwardSearch {
    const Adjacency *rows;
    VertexIndex owned;
    const uint64_t *reached;
    uint64_t *members;
} BackwardSearch;

/* Admits the reached vertices that have an edge to a member. Each task has its own words. */
static bool admit(void *job, Visit visit) {
    const BackwardSearch search = *(const BackwardSearch *)job;
    for (size_t word = visit.begin; word < visit.end; word++) {
        uint64_t members = search.members[word];
        for (uint64_t left = search.reached[word] & ~members; left; left &= left - 1) {
            size_t vertex = word * 64 + (size_t)__builtin_ctzll(left);
            EdgeRange row = vertex < search.owned ? adjacency_row(search.rows, (VertexIndex)vertex)
                                                  : (EdgeRange){0};
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                VertexIndex next = search.rows->neighbours[edge];
                if (__atomic_load_n(&search.members[next / 64], __ATOMIC_RELAXED) >> next % 64 &
                    1) {
                    members |= left & -left;
                    __atomic_store_n(&search.members[word], members, __ATOMIC_RELAXED);
                    visit.reducers[0].word++;
                    break;
                }
            }
        }
    }
    return true;
}

bool forward_backward_run(Engine *engine, Side side, GiantComponent *giant) {
    const Projection *projection = engine->projection;
    Arena *scratch;
    Indexes pivot = {0};
    TRY(ALLOCATE_ZEROED(engine->arena, giant->members,
                        bitmap_words(mirrors_locals(&projection->mirrors))) &&
        choose_pivot(engine, &projection->sides[side], &pivot) &&
        (scratch = arena_child(engine->arena)));

    Engine searching = engine_of(scratch, engine->projection);
    Frontier frontier;
    bool ended = false;
    TRY(frontier_open(&searching, (Direction)(1U << side), &pivot, &frontier));
    for (int level = 0; !ended && level < MOST_LEVELS; level++) {
        TRY(frontier_advance(&frontier, &ended));
    }

    BackwardSearch search = {&projection->sides[side], projection->owned, frontier.reached,
                             giant->members};
    VECTOR_EACH(vertex, &pivot) {
        bitmap_set(giant->members, *vertex);
    }
    uint64_t admitted = 1;
    for (int sweep = 0; admitted && sweep < MOST_SWEEPS; sweep++) {
        Reducer sum = {REDUCE_SUM};
        TRY(engine_update_mirror_bits(engine, giant->members) &&
            engine_visit_rows(engine, bitmap_words(projection->owned), admit, &search, &sum, 1) &&
            engine_end_superstep(engine, NULL, 0));
        admitted = sum.word;
    }
    giant->is_whole = ended && !admitted;
    arena_close(scratch);
    return true;
}
