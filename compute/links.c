#include "compute/links.h"

/* One end of a link, on the way to its owner. */
typedef struct End {
    VertexIndex vertex;
    EdgeMark mark;
    VertexHandle neighbour;
    double weight;
} End;

bool links_open(Engine *engine, bool weighted, Links *links) {
    *links = (Links){engine, weighted};
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        Arena *arena;
        TRY((arena = arena_child(engine->arena)) && (links->mail[side] = mail_open(arena)));
    }
    return true;
}

bool links_add(const Links *links, int thread, Link link) {
    End out = {handle_index(link.from), link.mark, link.to, link.weight};
    End in = {handle_index(link.to), link.mark ^ 1, link.from, link.weight};
    return buffer_append(mail_box(links->mail[SIDE_OUT], thread, handle_rank(link.from)), &out,
                         sizeof out) &&
           buffer_append(mail_box(links->mail[SIDE_IN], thread, handle_rank(link.to)), &in,
                         sizeof in);
}

/* Leaves in `starts` where each row ends, since rows are filled backwards. */
static void measure_rows(const Projection *projection, const Text *incoming, EdgeIndex *starts) {
    for (int rank = 0; rank < projection->mirrors.ranks; rank++) {
        const End *ends = (const End *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *ends; i++) {
            starts[ends[i].vertex]++;
        }
    }
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        starts[vertex + 1] += starts[vertex];
    }
}

static bool build_side(Links *links, Side side, Adjacency *rows) {
    Arena *arena = links->engine->arena;
    const Projection *projection = links->engine->projection;
    Text *incoming;
    TRY(mail_deliver(links->mail[side], &incoming) &&
        ALLOCATE_ZEROED(arena, rows->starts, (size_t)projection->owned + 1));
    measure_rows(projection, incoming, rows->starts);

    EdgeIndex edges = rows->starts[projection->owned];
    EdgeMark *marks;
    double *weights = NULL;
    TRY(ALLOCATE(arena, rows->neighbours, edges) && ALLOCATE(arena, marks, edges) &&
        (!links->weighted || ALLOCATE(arena, weights, edges)));
    for (int rank = 0; rank < projection->mirrors.ranks; rank++) {
        const End *ends = (const End *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *ends; i++) {
            EdgeIndex edge = --rows->starts[ends[i].vertex];
            rows->neighbours[edge] = mirrors_find(&projection->mirrors, ends[i].neighbour);
            marks[edge] = ends[i].mark;
            if (weights) {
                weights[edge] = ends[i].weight;
            }
        }
    }
    links->marks[side] = marks;
    links->selection.weights[side] = weights;
    arena_close(links->mail[side]->arena);
    return true;
}

bool links_finish(Links *links) {
    Adjacency *sides;
    TRY(ALLOCATE_ZEROED(links->engine->arena, sides, SIDES));
    links->selection = (EdgeSelection){DIRECTION_OUT, .view = sides};
    return build_side(links, SIDE_OUT, &sides[SIDE_OUT]) &&
           build_side(links, SIDE_IN, &sides[SIDE_IN]);
}
