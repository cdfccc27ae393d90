#include "compute/neighbour_sets.h"

#include "base/sort.h"
#include "base/threads.h"

#include <math.h>

enum {
    EDGES_PER_ROW_OF_BATCH = 32 /* A task takes so many edges for each row of a batch. */
};

/* Some consecutive vertices. Their sets are first written where their edges would lie. */
typedef struct Stretch {
    VertexIndex begin;
    VertexIndex end;
    EdgeIndex first;
    EdgeIndex kept;
} Stretch;

typedef struct Building {
    Arena *scratch;
    const Projection *projection;
    const EdgeSelection *selection;
    const int64_t *keys;
    NeighbourSets *sets;
    VECTOR(Stretch) stretches;
    uint64_t **seen; /* By thread: a bit for each local vertex, all clear between two vertices. */
} Building;

static size_t list_distinct(const Building *building, VertexIndex vertex, uint64_t *restrict seen,
                            VertexIndex *restrict listed) {
    size_t count = 0;
    for (size_t i = 0; i < edge_selection_slices(building->selection); i++) {
        Slice slice = edge_selection_slice(building->selection, building->projection, vertex, i);
        for (size_t k = 0; k < slice.count; k++) {
            listed[count] = slice.items[k];
            count += !bitmap_has(seen, slice.items[k]);
            bitmap_set(seen, slice.items[k]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        seen[listed[i] / 64] = 0;
    }
    return count;
}

/* The edges of one vertex, while they are sorted. */
typedef struct EdgeList {
    Arena *arena;
    Words keys;
    Indexes order;
    Indexes neighbours;
    VECTOR(double) weights;
} EdgeList;

static bool list_edges(const Building *building, VertexIndex vertex, EdgeList *list) {
    const EdgeSelection *selection = building->selection;
    const Adjacency *sides = edge_selection_sides(selection, building->projection);
    list->keys.count = list->order.count = list->neighbours.count = list->weights.count = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        for (size_t i = 0;
             direction_has(selection->direction, side) && i < edge_selection_ranges(selection);
             i++) {
            EdgeRange range = edge_selection_range(selection, &sides[side], vertex, i);
            for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
                VertexIndex neighbour = sides[side].neighbours[edge];
                double weight = selection->weights[side] ? selection->weights[side][edge] : 1;
                TRY(VECTOR_PUSH(list->arena, &list->order, (uint32_t)list->keys.count) &&
                    VECTOR_PUSH(list->arena, &list->keys,
                                sort_key_of_integer(building->keys[neighbour])) &&
                    VECTOR_PUSH(list->arena, &list->neighbours, neighbour) &&
                    VECTOR_PUSH(list->arena, &list->weights, weight));
            }
        }
    }
    return true;
}

static int order_weights(const void *weights, uint32_t a, uint32_t b) {
    return COMPARE(((const double *)weights)[a], ((const double *)weights)[b]);
}

/* Adds the vertex's set at `*next`. Parallel edges are summed from the lightest up. */
static bool add_weighted(const Building *building, VertexIndex vertex, EdgeList *list,
                         EdgeIndex *next) {
    TRY(list_edges(building, vertex, list));
    ArenaMark mark = arena_mark(list->arena);
    TRY(sort_keys(list->arena, list->keys.items, list->order.items, list->keys.count));
    arena_rewind(list->arena, mark);
    for (size_t begin = 0, end = 0; begin < list->keys.count; begin = end) {
        while (end < list->keys.count && list->keys.items[end] == list->keys.items[begin]) {
            end++;
        }
        if (end - begin > 2) {
            sort_indexes(list->order.items + begin, end - begin, order_weights,
                         list->weights.items);
        }
        double sum = 0;
        for (size_t i = begin; i < end; i++) {
            sum += list->weights.items[list->order.items[i]];
        }
        TRY(isfinite(sum) || fail(arena_context(list->arena), ERROR_LIMIT,
                                  "the weights of parallel edges add up to more than a double "
                                  "holds, which is 1.8e308; scale the weights down"));
        building->sets->neighbours[*next] = list->neighbours.items[list->order.items[begin]];
        building->sets->weights[*next] = sum;
        *next += sum > 0;
    }
    return true;
}

static bool build_stretch(void *job, size_t index, int thread) {
    const Building *building = job;
    Stretch *stretch = &building->stretches.items[index];
    NeighbourSets *sets = building->sets;
    EdgeList list = {0};
    TRY(list.arena = arena_unshared(building->scratch));
    EdgeIndex next = stretch->first;
    for (VertexIndex vertex = stretch->begin; vertex < stretch->end; vertex++) {
        sets->starts[vertex] = next;
        if (building->keys) {
            TRY(add_weighted(building, vertex, &list, &next));
        } else {
            next +=
                list_distinct(building, vertex, building->seen[thread], sets->neighbours + next);
        }
    }
    stretch->kept = next - stretch->first;
    arena_close(list.arena);
    return true;
}

static bool cut_stretches(Building *building, EdgeIndex *edges) {
    size_t most = arena_context(building->scratch)->chunk_sizes.batch_rows * EDGES_PER_ROW_OF_BATCH;
    *edges = 0;
    for (VertexIndex vertex = 0; vertex < building->projection->owned;) {
        Stretch stretch = {vertex, .first = *edges};
        while (vertex < building->projection->owned && *edges - stretch.first < most) {
            *edges += edge_selection_edges(building->selection, building->projection, vertex++);
        }
        stretch.end = vertex;
        TRY(VECTOR_PUSH(building->scratch, &building->stretches, stretch));
    }
    return true;
}

static void close_gaps(const Building *building) {
    NeighbourSets *sets = building->sets;
    EdgeIndex next = 0;
    VECTOR_EACH(stretch, &building->stretches) {
        EdgeIndex gap = stretch->first - next;
        for (VertexIndex vertex = stretch->begin; gap && vertex < stretch->end; vertex++) {
            sets->starts[vertex] -= gap;
        }
        memmove(sets->neighbours + next, sets->neighbours + stretch->first,
                stretch->kept * sizeof *sets->neighbours);
        if (sets->weights) {
            memmove(sets->weights + next, sets->weights + stretch->first,
                    stretch->kept * sizeof *sets->weights);
        }
        next += stretch->kept;
    }
    sets->starts[building->projection->owned] = next;
}

static bool build(Engine *engine, const EdgeSelection *selection, const int64_t *keys,
                  NeighbourSets *sets) {
    const Projection *projection = engine->projection;
    Building building = {arena_child(engine->arena), projection, selection, keys, sets};
    EdgeIndex edges;
    *sets = (NeighbourSets){0};
    TRY(building.scratch && cut_stretches(&building, &edges));
    TRY(ALLOCATE(engine->arena, sets->starts, (size_t)projection->owned + 1) &&
        ALLOCATE(engine->arena, sets->neighbours, edges) &&
        (!keys || ALLOCATE(engine->arena, sets->weights, edges)));
    TRY(ALLOCATE(building.scratch, building.seen, (size_t)engine->context->threads));
    for (int thread = 0; !keys && thread < engine->context->threads; thread++) {
        TRY(ALLOCATE_ZEROED(building.scratch, building.seen[thread],
                            bitmap_words(mirrors_locals(&projection->mirrors))));
    }
    TRY(threads_run(engine->context, building.stretches.count, build_stretch, &building));
    close_gaps(&building);
    arena_close(building.scratch);
    return true;
}

bool neighbour_sets_build(Engine *engine, const EdgeSelection *selection, NeighbourSets *sets) {
    return build(engine, selection, NULL, sets);
}

bool neighbour_sets_build_weighted(Engine *engine, const EdgeSelection *selection,
                                   const int64_t *keys, NeighbourSets *sets) {
    return build(engine, selection, keys, sets);
}

uint64_t estimate_neighbour_sets(MemoryEstimate *estimate, Direction direction, bool weighted) {
    uint64_t edges = direction_has(direction, SIDE_OUT) * estimate->sizes.edges[SIDE_OUT] +
                     direction_has(direction, SIDE_IN) * estimate->sizes.edges[SIDE_IN];
    estimate_words(estimate);
    estimate_array(estimate, edges, sizeof(VertexIndex));
    estimate_array(estimate, weighted * edges, sizeof(double));
    return edges;
}
