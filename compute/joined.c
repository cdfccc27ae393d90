#include "compute/joined.h"

#include "compute/view.h"

enum {
    SHORT_ROW = 4 /* So many items are copied at once, whether or not they are the row's. */
};

typedef struct Joining {
    const Projection *projection;
    const void *items[SIDES]; /* By edge. */
    size_t width;             /* Of an item. */
    void *joined;
    EdgeIndex *starts; /* The starts of the joined rows, if they are to be set too; or NULL. */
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

static bool join_stretch(void *job, Visit visit) {
    const Joining *joining = job;
    FOR_WIDTH(joining->width, join_items, *joining, visit);
    return true;
}

static bool build_view(void *closure, Arena *arena, void *form) {
    Engine *engine = closure;
    Adjacency *view = form;
    Projection *projection = engine->projection;
    const Adjacency *sides = projection->sides;
    TRY(projection_require(projection, DIRECTION_BOTH));
    TRY(ALLOCATE(arena, view->starts, (size_t)projection->owned + 1) &&
        ALLOCATE(arena, view->neighbours,
                 projection_edges(projection, SIDE_OUT) + projection_edges(projection, SIDE_IN)));
    view->starts[0] = 0;
    view[SIDE_IN] = view[SIDE_OUT];
    Joining joining = {projection,
                       {sides[SIDE_OUT].neighbours, sides[SIDE_IN].neighbours},
                       sizeof(VertexIndex),
                       view->neighbours,
                       view->starts};
    return engine_visit(engine, projection->owned, join_stretch, &joining, NULL, 0);
}

bool joined_selection(Engine *engine, EdgeSelection *selection) {
    Projection *projection = engine->projection;
    if (selection->labels || selection->view ||
        !joined_pays(selection->direction, projection->totals[KIND_VERTEX],
                     projection->totals[KIND_EDGE])) {
        return true;
    }
    Form form = {"joined rows", SIDES * sizeof(Adjacency), build_view, view_walk_symmetric};
    *selection = (EdgeSelection){DIRECTION_OUT, .view = form_find(projection, form, engine)};
    return selection->view;
}

bool joined_weights(Engine *engine, SideWeights weights[SIDES]) {
    SideWeights *out = &weights[SIDE_OUT];
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    Joining joining = {engine->projection, {out->items, weights[SIDE_IN].items}, out->width};
    out->count += weights[SIDE_IN].count;
    TRY((out->items = joining.joined = arena_allocate(engine->arena, out->count, out->width)) &&
        engine_visit(engine, engine->projection->owned, join_stretch, &joining, NULL, 0));
    meter_enter(engine->context, phase);
    return true;
}
