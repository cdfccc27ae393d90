#include "compute/joined.h"

enum {
    SHORT_ROW = 4 /* So many items are copied at once, whether or not they are the row's. */
};

typedef struct Joining {
    const Projection *projection;
    const void *items[SIDES]; /* By edge. */
    void *joined;
    EdgeIndex *starts; /* To be set too; or NULL. */
} Joining;

/* The in side goes first, because its rows begin with the hubs. */
ALWAYS_INLINE void join_items(const Joining joining, Visit visit, size_t width) {
    const EdgeIndex *starts[] = {joining.projection->sides[SIDE_OUT].starts,
                                 joining.projection->sides[SIDE_IN].starts};
    EdgeIndex next = starts[SIDE_OUT][visit.begin] + starts[SIDE_IN][visit.begin];
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        for (Side side = SIDES; side-- > SIDE_OUT;) {
            EdgeIndex begin = starts[side][vertex];
            size_t count = starts[side][vertex + 1] - begin;
            char *to = (char *)joining.joined + next * width;
            const char *from = (const char *)joining.items[side] + begin * width;
            if (count <= SHORT_ROW && begin + SHORT_ROW <= starts[side][visit.end]) {
                memcpy(to, from, SHORT_ROW * width);
            } else if (count) {
                memcpy(to, from, count * width);
            }
            next += count;
        }
        if (joining.starts) {
            joining.starts[vertex + 1] = next;
        }
    }
}

static bool join_neighbours(void *joining, Visit visit) {
    join_items(*(const Joining *)joining, visit, sizeof(VertexIndex));
    return true;
}

static bool join_weights(void *joining, Visit visit) {
    join_items(*(const Joining *)joining, visit, sizeof(double));
    return true;
}

static bool keep_view(Engine *engine, const char *name, Adjacency **view) {
    Projection *projection = engine->projection;
    const Adjacency *sides = projection->sides;
    Arena *arena;
    Adjacency rows = {0};
    TRY((arena = arena_child(engine->arena)) && ALLOCATE(arena, *view, SIDES));
    TRY(ALLOCATE(arena, rows.starts, (size_t)projection->owned + 1) &&
        ALLOCATE(arena, rows.neighbours,
                 projection_edges(projection, SIDE_OUT) + projection_edges(projection, SIDE_IN)));
    rows.starts[0] = 0;
    (*view)[SIDE_OUT] = (*view)[SIDE_IN] = rows;
    Joining joining = {projection,
                       {sides[SIDE_OUT].neighbours, sides[SIDE_IN].neighbours},
                       rows.neighbours,
                       rows.starts};
    return engine_visit(engine, projection->owned, join_neighbours, &joining, NULL, 0) &&
           projection_keep(projection, name, arena, *view);
}

bool joined_selection(Engine *engine, EdgeSelection *selection) {
    static const char NAME[] = "joined";
    const Projection *projection = engine->projection;
    if (selection->labels || selection->view ||
        !joined_pays(selection->direction, projection->totals[KIND_VERTEX],
                     projection->totals[KIND_EDGE])) {
        return true;
    }
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    Adjacency *view = projection_derived(projection, NAME);
    TRY(view || keep_view(engine, NAME, &view));

    double *weights = NULL;
    if (selection->weights[SIDE_OUT]) {
        TRY(ALLOCATE(engine->arena, weights, view->starts[projection->owned]));
        Joining joining = {
            projection, {selection->weights[SIDE_OUT], selection->weights[SIDE_IN]}, weights};
        TRY(engine_visit(engine, projection->owned, join_weights, &joining, NULL, 0));
        arena_release(selection->weights[SIDE_OUT]);
        arena_release(selection->weights[SIDE_IN]);
    }
    *selection = (EdgeSelection){DIRECTION_OUT, .weights = {weights}, .view = view};
    meter_enter(engine->context, phase);
    return true;
}
