/* Builds the first level of a weighted graph, as a copy of a projection with whole weights. */
#include "compute/weighted_graph.h"

#include <math.h>

enum {
    WEIGHT_BITS = 61 /* The scaled weights of all edges sum to less than 2 to this power. */
};

typedef struct Copy {
    WeightedGraph *graph;
    const EdgeSelection *selection;
    const int64_t *ids;
    uint64_t seed;
    int exponent;            /* The power of two by which weights are scaled. */
    Volume *vertices;        /* By owned vertex of the projection. */
    VertexIndex *renumbered; /* By local vertex of the projection, its index in the copy. */
} Copy;

static bool find_heaviest(void *job, Visit visit) {
    const double *weights = ((const Copy *)job)->selection->weights[SIDE_OUT];
    for (size_t edge = visit.begin; edge < visit.end; edge++) {
        visit.reducers[0].real = LARGER(visit.reducers[0].real, weights[edge]);
    }
    return true;
}

static bool choose_scale(Engine *engine, Copy *copy) {
    const Projection *projection = engine->projection;
    Reducer heaviest = {REDUCE_REAL_MAX, .real = 0};
    int exponent;
    TRY(engine_visit(engine, projection_edges(projection, SIDE_OUT), find_heaviest, copy, &heaviest,
                     1));
    (void)frexp(heaviest.real, &exponent);
    copy->exponent = WEIGHT_BITS - bit_width(projection->totals[KIND_EDGE]) - exponent;
    return true;
}

static inline uint64_t whole_weight(const Copy *copy, double weight) {
    return LARGER((uint64_t)ceil(ldexp(weight, copy->exponent)), (uint64_t)(weight > 0));
}

static bool weigh_vertices(void *job, Visit visit) {
    const Copy *copy = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint64_t degree = 0;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const double *weights = copy->selection->weights[side];
            EdgeRange row =
                adjacency_row(&copy->graph->engine->projection->sides[side], (VertexIndex)vertex);
            degree += weights ? 0 : row.end - row.begin;
            for (EdgeIndex edge = row.begin; weights && edge < row.end; edge++) {
                degree += whole_weight(copy, weights[edge]);
            }
        }
        copy->vertices[vertex] =
            (Volume){degree, hash_combine(copy->seed, (uint64_t)copy->ids[vertex])};
        visit.reducers[0].word += degree;
    }
    return true;
}

/* The copy has the projection's mirrors, in the order of their new indexes. */
static bool renumber(Engine *engine, Copy *copy, Arena *scratch) {
    WeightedGraph *graph = copy->graph;
    const Mirrors *former = &engine->projection->mirrors;
    uint64_t **wanted;
    TRY(ALLOCATE(engine->arena, copy->renumbered, mirrors_locals(former)));
    memcpy(copy->renumbered, graph->order, former->owned * sizeof *graph->order);
    TRY(engine_update_mirrors(engine, copy->renumbered, sizeof *copy->renumbered) &&
        (wanted = weighted_graph_open_wanted(graph, scratch)));
    for (VertexIndex mirror = former->owned; mirror < mirrors_locals(former); mirror++) {
        bitmap_set(wanted[handle_rank(mirrors_handle(former, mirror))], copy->renumbered[mirror]);
    }
    TRY(weighted_graph_mirror(graph, wanted));
    for (VertexIndex mirror = former->owned; mirror < mirrors_locals(former); mirror++) {
        int owner = handle_rank(mirrors_handle(former, mirror));
        copy->renumbered[mirror] =
            mirrors_find(&graph->mirrors, handle_of(owner, copy->renumbered[mirror]));
    }
    graph->parents = copy->renumbered;
    return true;
}

static bool measure_rows(void *job, Visit visit) {
    const Copy *copy = job;
    const Adjacency *sides = copy->graph->engine->projection->sides;
    for (VertexIndex vertex = (VertexIndex)visit.begin; vertex < visit.end; vertex++) {
        copy->graph->rows[copy->renumbered[vertex]].end =
            adjacency_degree(&sides[SIDE_OUT], vertex) + adjacency_degree(&sides[SIDE_IN], vertex);
    }
    return true;
}

/* What is left out of a row leaves a gap, which holds valid indexes for the prefetcher. */
static bool copy_rows(void *job, Visit visit) {
    const Copy *copy = job;
    const WeightedGraph *graph = copy->graph;
    const Adjacency *sides = graph->engine->projection->sides;
    const VertexIndex *renumbered = copy->renumbered;
    VertexIndex *restrict neighbours = graph->neighbours;
    uint64_t entries = 0;
    for (VertexIndex vertex = (VertexIndex)visit.begin; vertex < visit.end; vertex++) {
        EdgeRange *copied = &graph->rows[renumbered[vertex]];
        EdgeIndex next = copied->begin;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const double *weights = copy->selection->weights[side];
            const VertexIndex *from = sides[side].neighbours;
            EdgeRange row = adjacency_row(&sides[side], vertex);
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                neighbours[next] = renumbered[from[edge]];
                if (weights) {
                    graph->weights[next] = whole_weight(copy, weights[edge]);
                }
                next += from[edge] != vertex && (!weights || weights[edge] > 0);
            }
        }
        for (EdgeIndex gap = next; gap < copied->end; gap++) {
            neighbours[gap] = 0;
        }
        copied->end = next;
        entries += next - copied->begin;
    }
    visit.reducers[0].word = entries;
    return true;
}

static bool copy_edges(Engine *engine, Copy *copy) {
    WeightedGraph *graph = copy->graph;
    VertexIndex owned = graph->mirrors.owned;
    TRY(ALLOCATE(graph->arena, graph->rows, owned) &&
        engine_visit(engine, owned, measure_rows, copy, NULL, 0));
    EdgeIndex end = 0;
    for (EdgeRange *row = graph->rows; row < graph->rows + owned; row++) {
        *row = (EdgeRange){end, end + row->end};
        end = row->end;
    }

    Reducer entries = {REDUCE_SUM};
    TRY(ALLOCATE(graph->arena, graph->neighbours, end + ROW_LOOK_AHEAD) &&
        (!copy->selection->weights[SIDE_OUT] || ALLOCATE(graph->arena, graph->weights, end)));
    TRY(engine_visit_rows(engine, owned, copy_rows, copy, &entries, 1));
    memset(graph->neighbours + end, 0, ROW_LOOK_AHEAD * sizeof *graph->neighbours);
    graph->total_entries = entries.word;
    return true;
}

static bool copy_projection(Engine *engine, Copy *copy) {
    VertexIndex owned = engine->projection->owned;
    Reducer total = {REDUCE_SUM};
    Arena *scratch;
    TRY((scratch = arena_child(engine->arena)) && ALLOCATE(scratch, copy->vertices, owned));
    TRY(!copy->selection->weights[SIDE_OUT] || choose_scale(engine, copy));
    TRY(engine_visit(engine, owned, weigh_vertices, copy, &total, 1));
    copy->graph->total_weight = total.word;
    TRY(weighted_graph_place(copy->graph, copy->vertices, owned) &&
        renumber(engine, copy, scratch));
    arena_close(scratch);
    return copy_edges(engine, copy);
}

WeightedGraph *weighted_graph_of_projection(Engine *engine, const EdgeSelection *selection,
                                            const int64_t *ids, uint64_t seed) {
    const uint64_t *totals = engine->projection->totals;
    Copy copy = {weighted_graph_open(engine, totals[KIND_VERTEX], 2 * totals[KIND_EDGE]), selection,
                 ids, hash_mix(seed)};
    return copy.graph && copy_projection(engine, &copy) ? copy.graph : NULL;
}
