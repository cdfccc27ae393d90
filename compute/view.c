#include "compute/view.h"

#include "base/sort.h"
#include "base/threads.h"
#include "projection/transpose.h"

enum {
    EDGES_PER_BATCH_ROW =
        4 /* A stretch has so many edges for each row of a batch, and is sorted at once. */
};

/* A stretch of the rows, until it is known where they go. */
typedef struct Stretch {
    VertexIndex first;
    VertexIndex end;
    VertexIndex *neighbours;
    uint8_t *links;
} Stretch;

typedef struct Simplifying {
    const Projection *projection;
    const uint32_t *positions;
    SimpleRows *simple;
    Arena *scratch;
    VECTOR(Stretch) stretches;
    int row_shift; /* A sort key is a row within its stretch, a neighbour and a side. */
} Simplifying;

static uint64_t edges_before(const Projection *projection, VertexIndex vertex) {
    return projection->sides[SIDE_OUT].starts[vertex] + projection->sides[SIDE_IN].starts[vertex];
}

static bool cut_stretches(Simplifying *job, uint64_t size) {
    const Projection *projection = job->projection;
    for (VertexIndex first = 0, end = 0; first < projection->owned; first = end) {
        uint64_t limit = edges_before(projection, first) + first + size;
        while (end < projection->owned && edges_before(projection, end) + end < limit) {
            end++;
        }
        TRY(VECTOR_PUSH(job->scratch, &job->stretches, (Stretch){first, end}));
    }
    return true;
}

static size_t list_keys(const Simplifying *job, Stretch stretch, uint64_t *keys) {
    const uint32_t *positions = job->positions;
    size_t count = 0;
    for (VertexIndex vertex = stretch.first; vertex < stretch.end; vertex++) {
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const VertexIndex *neighbours = job->projection->sides[side].neighbours;
            EdgeRange row = adjacency_row(&job->projection->sides[side], vertex);
            uint64_t rest = (uint64_t)(vertex - stretch.first) << job->row_shift | side;
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                uint64_t neighbour = positions ? positions[neighbours[edge]] : neighbours[edge];
                keys[count] = rest | neighbour << 1;
                count += positions ? neighbour < positions[vertex] : neighbour != vertex;
            }
        }
    }
    return count;
}

static bool simplify_stretch(void *untyped, size_t index, int thread) {
    (void)thread;
    const Simplifying *job = untyped;
    Stretch *stretch = &job->stretches.items[index];
    uint64_t *keys;
    TRY(ALLOCATE(job->scratch, keys,
                 edges_before(job->projection, stretch->end) -
                     edges_before(job->projection, stretch->first)));
    size_t count = list_keys(job, *stretch, keys);
    TRY(sort_keys(job->scratch, keys, NULL, count));
    TRY(ALLOCATE(job->scratch, stretch->neighbours, count) &&
        ALLOCATE(job->scratch, stretch->links, count));

    EdgeIndex *lengths = job->simple->rows.starts + stretch->first + 1;
    uint64_t mask = (UINT64_C(1) << job->row_shift) - 1;
    for (size_t i = 0, kept = 0; i < count; kept++) {
        uint64_t first = keys[i];
        while (++i < count && keys[i] >> 1 == first >> 1) {
        }
        stretch->neighbours[kept] = (VertexIndex)((first & mask) >> 1);
        stretch->links[kept] = 1 + (keys[i - 1] != first);
        lengths[first >> job->row_shift]++;
    }
    arena_release(keys);
    return true;
}

static bool place_stretch(void *untyped, size_t index, int thread) {
    (void)thread;
    const Simplifying *job = untyped;
    const SimpleRows *simple = job->simple;
    Stretch stretch = job->stretches.items[index];
    EdgeIndex begin = simple->rows.starts[stretch.first];
    size_t count = simple->rows.starts[stretch.end] - begin;
    memcpy(simple->rows.neighbours + begin, stretch.neighbours, count * sizeof *stretch.neighbours);
    if (simple->links) {
        memcpy(simple->links + begin, stretch.links, count);
    }
    return true;
}

bool view_build_simple(Engine *engine, Arena *arena, const uint32_t *positions,
                       SimpleRows *simple) {
    const Projection *projection = engine->projection;
    Context *context = engine->context;
    Simplifying job = {projection, positions, simple,
                       .row_shift = bit_width(mirrors_locals(&projection->mirrors)) + 1};
    EdgeIndex *starts;
    *simple = (SimpleRows){0};
    TRY(simple->rows.starts = ALLOCATE_ZEROED(arena, starts, (size_t)projection->owned + 1));
    TRY((job.scratch = arena_child(arena)) &&
        cut_stretches(&job, context->chunk_sizes.batch_rows * EDGES_PER_BATCH_ROW));
    TRY(threads_run(context, job.stretches.count, simplify_stretch, &job));

    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        starts[vertex + 1] += starts[vertex];
    }
    TRY(ALLOCATE(arena, simple->rows.neighbours, starts[projection->owned]));
    TRY(!positions || ALLOCATE(arena, simple->links, starts[projection->owned]));
    TRY(threads_run(context, job.stretches.count, place_stretch, &job));
    arena_close(job.scratch);
    return true;
}

static bool build_simple(void *closure, Arena *arena, void *form) {
    Engine *engine = closure;
    Adjacency *sides = form;
    SimpleRows simple;
    TRY(projection_require(engine->projection, DIRECTION_BOTH) &&
        view_build_simple(engine, arena, NULL, &simple));
    sides[SIDE_OUT] = sides[SIDE_IN] = simple.rows;
    return true;
}

bool view_walk_symmetric(Walk *walk, Projection *projection, void *form) {
    Adjacency *sides = form;
    TRY(walk_adjacency(walk, &sides[SIDE_OUT], projection->owned));
    sides[SIDE_IN] = sides[SIDE_OUT];
    return true;
}

static bool build_both_sides(void *closure, Arena *arena, void *form) {
    Projection *projection = closure;
    Adjacency *sides = form;
    TRY(projection_require_edges(projection, DIRECTION_NONE));
    memcpy(sides, projection->sides, sizeof projection->sides);
    return sides[SIDE_IN].starts || transpose_side(projection, arena, &sides[SIDE_IN], NULL);
}

static bool walk_both_sides(Walk *walk, Projection *projection, void *form) {
    Adjacency *sides = form;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        if (direction_has(projection->direction, side)) {
            sides[side] = projection->sides[side];
        } else {
            TRY(walk_adjacency(walk, &sides[side], projection->owned));
        }
    }
    return true;
}

bool view_simple(Engine *engine, EdgeSelection *selection) {
    *selection = (EdgeSelection){DIRECTION_OUT};
    Form form = {"simple graph", SIDES * sizeof(Adjacency), build_simple, view_walk_symmetric};
    return (selection->view = form_find(engine->projection, form, engine));
}

bool view_reverse(Engine *engine, EdgeSelection *selection) {
    Projection *projection = engine->projection;
    TRY(selection->view || projection_require(projection, selection->direction));
    selection->direction = direction_reverse(selection->direction);
    if (selection->view) {
        return true;
    }
    Form form = {"both sides", SIDES * sizeof(Adjacency), build_both_sides, walk_both_sides};
    return selection->direction & ~projection->direction
               ? (selection->view = form_find(projection, form, projection)) != NULL
               : projection_require(projection, selection->direction);
}
