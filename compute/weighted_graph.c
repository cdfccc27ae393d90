#include "compute/weighted_graph.h"

enum {
    FEWEST_CLASSES = 8,
    SMALL_CLASSES = 32,
    SMALL_ENTRIES = 1 << 18, /* A graph with fewer has at least SMALL_CLASSES. */
};

/* Neighbours in one class do not see each other's moves, so a denser graph needs more classes. But
 * each class is a pass over the arrays of vertices, and a few exchanges. */
static uint32_t choose_classes(uint64_t vertices, uint64_t entries) {
    uint32_t classes = entries < SMALL_ENTRIES ? SMALL_CLASSES : FEWEST_CLASSES;
    while (classes < MOST_CLASSES && classes * vertices < entries) {
        classes *= 2;
    }
    return classes;
}

WeightedGraph *weighted_graph_open(Engine *engine, uint64_t vertices, uint64_t entries) {
    WeightedGraph *graph;
    if (!ALLOCATE(engine->arena, graph, 1)) {
        return NULL;
    }
    *graph = (WeightedGraph){engine, vertices, .is_spread = engine->context->ranks > 1,
                             .classes = choose_classes(vertices, entries)};
    return (graph->arena = arena_child(engine->arena)) ? graph : NULL;
}

bool weighted_graph_place(WeightedGraph *graph, const Volume *vertices, size_t count) {
    VertexIndex next[MOST_CLASSES] = {0};
    TRY(ALLOCATE(graph->arena, graph->vertices, count) &&
        ALLOCATE(graph->arena, graph->order, count));
    for (size_t i = 0; i < count; i++) {
        next[weighted_graph_class(graph, vertices[i].key)]++;
    }
    for (uint32_t class_index = 0; class_index < graph->classes; class_index++) {
        graph->class_starts[class_index + 1] = graph->class_starts[class_index] + next[class_index];
        next[class_index] = graph->class_starts[class_index];
    }
    for (size_t i = 0; i < count; i++) {
        VertexIndex vertex = next[weighted_graph_class(graph, vertices[i].key)]++;
        graph->order[i] = vertex;
        graph->vertices[vertex] = vertices[i];
    }
    graph->mirrors.owned = (VertexIndex)count;
    return true;
}

uint64_t **weighted_graph_open_wanted(const WeightedGraph *graph, Arena *arena) {
    Context *context = graph->engine->context;
    VertexIndex *owned;
    uint64_t **wanted;
    bool opened = ALLOCATE(arena, owned, (size_t)context->ranks) &&
                  ALLOCATE(arena, wanted, (size_t)context->ranks) &&
                  cluster_gather_fixed(context, &graph->mirrors.owned, sizeof *owned, owned);
    for (int rank = 0; opened && rank < context->ranks; rank++) {
        opened = ALLOCATE_ZEROED(arena, wanted[rank], bitmap_words(owned[rank]));
    }
    return opened ? wanted : NULL;
}

/* Sends each owner its bitmap, from which it lists the vertices that it shares. */
static bool share_wanted(WeightedGraph *graph, Arena *scratch, uint64_t *const *wanted) {
    Context *context = graph->engine->context;
    Mirrors *mirrors = &graph->mirrors;
    size_t ranks = (size_t)context->ranks;
    VertexIndex *owned;
    Text *outgoing;
    Text *incoming;
    TRY(ALLOCATE(scratch, owned, ranks) && ALLOCATE(scratch, outgoing, ranks) &&
        cluster_gather_fixed(context, &mirrors->owned, sizeof *owned, owned));
    for (int peer = 0; peer < context->ranks; peer++) {
        size_t words = peer == context->rank ? 0 : bitmap_words(owned[peer]);
        outgoing[peer] = (Text){(const char *)wanted[peer], words * sizeof(uint64_t)};
    }
    TRY(cluster_exchange(scratch, outgoing, &incoming));

    Indexes shared = {0};
    TRY(ALLOCATE_ZEROED(graph->engine->arena, mirrors->shared_starts, ranks + 1));
    for (size_t peer = 0; peer < ranks; peer++) {
        const uint64_t *words = (const uint64_t *)incoming[peer].data;
        for (size_t i = 0; i < incoming[peer].length / sizeof *words; i++) {
            for (uint64_t bits = words[i]; bits; bits &= bits - 1) {
                TRY(VECTOR_PUSH(graph->engine->arena, &shared,
                                (VertexIndex)(i * 64 + (size_t)__builtin_ctzll(bits))));
            }
        }
        mirrors->shared_starts[peer + 1] = shared.count;
    }
    mirrors->shared = shared.items;
    return true;
}

bool weighted_graph_mirror(WeightedGraph *graph, uint64_t *const *wanted) {
    Mirrors *mirrors = &graph->mirrors;
    Arena *scratch;
    Volume *staging;
    TRY((scratch = arena_child(graph->arena)) && share_wanted(graph, scratch, wanted) &&
        mirrors_plan(graph->engine->arena, mirrors));
    TRY(mirrors_locals(mirrors) == mirrors->owned ||
        (graph->vertices = arena_resize(graph->arena, graph->vertices, mirrors_locals(mirrors),
                                        sizeof *graph->vertices)));
    TRY(ALLOCATE(scratch, staging, mirrors_shared_count(mirrors)) &&
        mirrors_update(graph->engine->context, mirrors, graph->vertices, sizeof *staging, staging));
    arena_close(scratch);
    return true;
}

static size_t count_children(const WeightedGraph *graph) {
    return graph->finer ? graph->finer->mirrors.owned : graph->engine->projection->owned;
}

/* The least id in each owned vertex, in an array by local vertex. */
static bool least_upwards(const WeightedGraph *graph, Arena *arena, const int64_t *ids,
                          int64_t **least) {
    const Mirrors *mirrors = &graph->mirrors;
    int64_t *finer = NULL;
    int64_t *own;
    int64_t *collected;
    TRY(!graph->finer || least_upwards(graph->finer, arena, ids, &finer));
    TRY((*least = ALLOCATE(arena, own, mirrors_locals(mirrors))) &&
        ALLOCATE(arena, collected, mirrors_shared_count(mirrors)));
    for (size_t vertex = 0; vertex < mirrors_locals(mirrors); vertex++) {
        own[vertex] = INT64_MAX;
    }
    const int64_t *offers = finer ? finer : ids;
    for (size_t child = 0, count = count_children(graph); child < count; child++) {
        own[graph->parents[child]] = SMALLER(own[graph->parents[child]], offers[child]);
    }
    TRY(mirrors_collect(graph->engine->context, mirrors, own, sizeof *own, collected));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        own[mirrors->shared[i]] = SMALLER(own[mirrors->shared[i]], collected[i]);
    }
    arena_release(collected);
    arena_release(finer);
    return true;
}

typedef struct Inheritance {
    const VertexIndex *parents;
    const int64_t *of_parents;
    int64_t *of_children;
} Inheritance;

static bool inherit(void *job, Visit visit) {
    const Inheritance *inheritance = job;
    for (size_t child = visit.begin; child < visit.end; child++) {
        inheritance->of_children[child] = inheritance->of_parents[inheritance->parents[child]];
    }
    return true;
}

bool weighted_graph_least(const WeightedGraph *graph, const int64_t *ids, int64_t *least) {
    Engine *engine = graph->engine;
    Arena *scratch;
    int64_t *values;
    TRY((scratch = arena_child(engine->arena)) && least_upwards(graph, scratch, ids, &values));
    for (; graph; graph = graph->finer) {
        Inheritance inheritance = {graph->parents, values, least};
        int64_t *staging;
        TRY(ALLOCATE(scratch, staging, mirrors_shared_count(&graph->mirrors)) &&
            mirrors_update(engine->context, &graph->mirrors, values, sizeof *values, staging));
        TRY(!graph->finer ||
            ALLOCATE(scratch, inheritance.of_children, mirrors_locals(&graph->finer->mirrors)));
        TRY(engine_visit(engine, count_children(graph), inherit, &inheritance, NULL, 0));
        arena_release(staging);
        arena_release(values);
        values = inheritance.of_children;
    }
    arena_close(scratch);
    return true;
}
