#include "programs/wcc.h"

#include "base/sort.h"
#include "compute/flow.h"
#include "compute/union_find.h"
#include "programs/algorithm.h"

enum {
    SAMPLED_EDGES = 2,
    LOOK_AHEAD = 16,
    EDGES_AHEAD = 512,
};

typedef struct Joining {
    UnionFind sets;
    EdgeSelection selection;
    VertexHandle
        giant; /* The leader of the largest component, whose vertices are skipped; or UINT64_MAX. */

    /* For each thread, a bit for the local vertices that it has found joined to vertex 0. */
    uint64_t *marks;
    size_t words;
} Joining;

/* Joins a vertex to its first `most` neighbours. In-rows begin with the largest hubs, which are the
 * likeliest to be in the giant. */
ALWAYS_INLINE void join_neighbours(const Joining *joining, VertexIndex vertex, uint64_t most) {
    const Adjacency *sides = joining->sets.engine->projection->sides;
    for (Side side = SIDES; most && side-- > SIDE_OUT;) {
        for (size_t i = 0; direction_has(joining->selection.direction, side) &&
                           i < edge_selection_ranges(&joining->selection);
             i++) {
            EdgeRange range = edge_selection_range(&joining->selection, &sides[side], vertex, i);
            for (EdgeIndex edge = range.begin; most && edge < range.end; edge++, most--) {
                union_find_join(&joining->sets, vertex, sides[side].neighbours[edge]);
            }
        }
    }
}

static bool join_sample(void *program, Visit visit) {
    const Joining joining = *(const Joining *)program;
    const Adjacency *sides = joining.sets.engine->projection->sides;
    const Adjacency first = sides[SIDE_IN];
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        __builtin_prefetch(first.neighbours +
                           first.starts[SMALLER(vertex + LOOK_AHEAD, visit.end)]);
        join_neighbours(&joining, (VertexIndex)vertex, SAMPLED_EDGES);
    }
    return true;
}

static bool join_rest(void *program, Visit visit) {
    const Joining joining = *(const Joining *)program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        if (joining.giant == UINT64_MAX ||
            union_find_leader(&joining.sets, (VertexIndex)vertex) != joining.giant) {
            join_neighbours(&joining, (VertexIndex)vertex, UINT64_MAX);
        }
    }
    return true;
}

/* If the vertex or a neighbour is marked as joined to vertex 0, marks them all. Otherwise it joins
 * them. */
ALWAYS_INLINE void join_or_mark(const UnionFind *sets, uint64_t *marks, VertexIndex vertex,
                                Slice row) {
    bool is_marked = bitmap_has(marks, vertex);
    for (size_t i = 0; !is_marked && i < row.count; i++) {
        is_marked = bitmap_has(marks, row.items[i]);
    }
    if (!is_marked) {
        for (size_t i = 0; i < row.count; i++) {
            union_find_join(sets, vertex, row.items[i]);
        }
        return;
    }
    bitmap_set(marks, vertex);
    for (size_t i = 0; i < row.count; i++) {
        __builtin_prefetch(row.items + i + EDGES_AHEAD);
        bitmap_set(marks, row.items[i]);
    }
}

VECTORISED static bool join_or_mark_rows(void *program, Visit visit) {
    const Joining joining = *(const Joining *)program;
    const Projection *projection = joining.sets.engine->projection;
    uint64_t *marks = joining.marks + (size_t)visit.thread * joining.words;
    bitmap_set(marks, 0);
    for (VertexIndex vertex = (VertexIndex)visit.begin; vertex < visit.end; vertex++) {
        for (size_t i = 0; i < edge_selection_slices(&joining.selection); i++) {
            join_or_mark(&joining.sets, marks, vertex,
                         edge_selection_slice(&joining.selection, projection, vertex, i));
        }
    }
    return true;
}

static bool join_marked(void *program, Visit visit) {
    const Joining joining = *(const Joining *)program;
    size_t end = (size_t)joining.sets.engine->context->threads * joining.words;
    for (size_t word = visit.begin; word < visit.end; word++) {
        uint64_t bits = 0;
        for (size_t i = word; i < end; i += joining.words) {
            bits |= joining.marks[i];
        }
        for (; bits; bits &= bits - 1) {
            union_find_join_first(&joining.sets, (VertexIndex)(word * 64) + __builtin_ctzll(bits));
        }
    }
    return true;
}

/* With one side, every edge has to be read. But the first vertex is a hub, and most edges have both
 * ends in its set, so that set is gathered in bitmaps, which fit in a cache. */
static bool join_by_one_side(Engine *engine, Joining *joining) {
    joining->words = bitmap_words(mirrors_locals(&engine->projection->mirrors));
    TRY(ALLOCATE_ZEROED(engine->arena, joining->marks,
                        (size_t)engine->context->threads * joining->words));
    TRY(engine_visit_rows(engine, engine->projection->owned, join_or_mark_rows, joining, NULL, 0) &&
        engine_visit_rows(engine, joining->words, join_marked, joining, NULL, 0));
    arena_release(joining->marks);
    return true;
}

static bool join_all(Engine *engine, Joining *joining) {
    const Projection *projection = engine->projection;
    if (projection->totals[KIND_EDGE] <= projection->totals[KIND_VERTEX] * SAMPLED_EDGES) {
        /* The graph has no more edges than the sample would read, so all are joined at once. */
        Side side = projection->sides[SIDE_OUT].starts ? SIDE_OUT : SIDE_IN;
        joining->selection.direction = 1U << side;
        if (!joining->selection.labels) {
            return union_find_join_rows(&joining->sets, &projection->sides[side]);
        }
    } else if (joining->selection.direction == DIRECTION_BOTH) {
        TRY(engine_visit(engine, projection->owned, join_sample, joining, NULL, 0));
        TRY(union_find_settle(&joining->sets) &&
            union_find_largest(&joining->sets, &joining->giant));
    } else {
        return join_by_one_side(engine, joining);
    }
    return engine_visit_rows(engine, projection->owned, join_rest, joining, NULL, 0);
}

bool wcc_run(Engine *engine, const Indexes *labels, const SortedDictionary *keys, int64_t *least) {
    const Projection *projection = engine->projection;
    Joining joining = {.selection.labels = labels, .giant = UINT64_MAX};
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        joining.selection.direction |= projection->sides[side].starts ? 1U << side : 0;
    }
    return union_find_open(engine, &joining.sets) && join_all(engine, &joining) &&
           union_find_settle(&joining.sets) && union_find_least(&joining.sets, keys->of, least);
}

typedef struct Propagation {
    Flow *flow;
    const SortedDictionary *keys;
    int64_t *least;
} Propagation;

static bool offer_own_keys(void *program, Visit visit) {
    const Propagation *propagation = program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        int64_t key = propagation->least[vertex] = propagation->keys->of[vertex];
        TRY(flow_post(propagation->flow, visit.thread, (VertexIndex)vertex,
                      (Message){sort_key_of_integer(key)}));
    }
    return true;
}

static bool pass_on_lesser_keys(void *program, Visit visit) {
    const Propagation *propagation = program;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = propagation->flow->receivers.items[i];
        Message offer = propagation->flow->inbox[vertex];
        if (offer.word < sort_key_of_integer(propagation->least[vertex])) {
            propagation->least[vertex] = (int64_t)sort_key_of_integer((int64_t)offer.word);
            TRY(flow_post(propagation->flow, visit.thread, vertex, offer));
        }
    }
    return true;
}

bool wcc_spread(Engine *engine, EdgeSelection selection, const SortedDictionary *keys,
                int64_t *least) {
    Propagation propagation = {flow_open(engine, &COMBINE_MIN, selection), keys, least};
    TRY(propagation.flow &&
        engine_visit(engine, engine->projection->owned, offer_own_keys, &propagation, NULL, 0));
    for (uint64_t senders = 1; senders;) {
        TRY(flow_deliver(propagation.flow, &senders) &&
            engine_visit(engine, propagation.flow->receivers.count, pass_on_lesser_keys,
                         &propagation, NULL, 0));
    }
    return true;
}

static bool run_wcc(Engine *engine, const Settings *settings, Answer *answer) {
    (void)settings;
    const SortedDictionary *keys;
    int64_t *least;

    /* This only refuses a missing side: to build the in side would cost more than it saves. */
    TRY(projection_require(engine->projection, DIRECTION_BOTH & ~engine->projection->direction));
    return (keys = sorted_dictionary_of_ids(engine, KEYS_BY_ID)) &&
           (least = answer_array(engine, answer, "community_id", VALUE_LONG)) &&
           wcc_run(engine, NULL, keys, least) &&
           sorted_dictionary_restore(engine, keys, answer->columns.items[0]);
}

static bool estimate_wcc(MemoryEstimate *estimate, const Settings *settings) {
    (void)settings;
    estimate_keys(estimate);
    estimate_words(estimate);
    estimate_array(estimate, estimate->locals, sizeof(VertexIndex));
    if (estimate->sizes.mirrors) {
        estimate_words(estimate);
        estimate_release(estimate,
                         estimate_array(estimate, estimate->locals, sizeof(VertexHandle)));
    }
    estimate_restored_keys(estimate);
    return true;
}

const Algorithm WCC = {
    "wcc",          "Weakly connected components, each named by the smallest id in it.",
    "community_id", (const Parameter[]){{NULL}},
    VALUE_ABSENT,   run_wcc,
    estimate_wcc,
};
