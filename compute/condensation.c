#include "compute/condensation.h"

#include "compute/remote.h"
#include "compute/strong_components.h"

#define NO_NODE UINT64_MAX
#define GIANT_NODE handle_of(0, 0) /* Stands for `giant` if that is not a whole component. */

enum {
    IS_ENTERED = 1, /* A path from another rank leads to the component. */
    IS_LEFT = 2,    /* The component is entered, and a path leads on from it to another rank. */
    IN_GIANT = 4,
};

typedef struct Condensation {
    Engine *engine;
    const Adjacency *rows;
    const GiantComponent *giant;
    const LocalComponents *local;
    int64_t *least;

    uint8_t *flags;      /* By local component. */
    VertexHandle *nodes; /* By local vertex. */
    Digraph graph;
} Condensation;

/* Flags the components that an edge from another rank leads to. */
static bool flag_entries(const Condensation *condensation) {
    Engine *engine = condensation->engine;
    const Mirrors *mirrors = &engine->projection->mirrors;
    const uint32_t *components = condensation->local->of;
    uint64_t *is_target;
    TRY(ALLOCATE_ZEROED(engine->arena, is_target, bitmap_words(mirrors_locals(mirrors))));
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        EdgeRange row = adjacency_row(condensation->rows, vertex);
        for (EdgeIndex edge = row.begin; components[vertex] != NOT_FOUND && edge < row.end;
             edge++) {
            VertexIndex next = condensation->rows->neighbours[edge];
            is_target[next / 64] |= (uint64_t)(next >= mirrors->owned) << next % 64;
        }
    }
    TRY(engine_collect_mirror_bits(engine, is_target));
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        if (components[vertex] != NOT_FOUND) {
            condensation->flags[components[vertex]] |=
                bitmap_has(is_target, vertex) * IS_ENTERED |
                bitmap_has(condensation->giant->members, vertex) * IN_GIANT;
        }
    }
    return true;
}

/* Passes IS_ENTERED along the edges, or IS_LEFT against them, in topological order. */
ALWAYS_INLINE void pass_flag(const Condensation *condensation, uint8_t flag) {
    const LocalComponents *local = condensation->local;
    VertexIndex owned = condensation->engine->projection->owned;
    uint8_t *flags = condensation->flags;
    for (size_t i = 0; i < local->members.count; i++) {
        VertexIndex vertex =
            local->members.items[flag == IS_LEFT ? i : local->members.count - 1 - i];
        uint8_t *own = &flags[local->of[vertex]];
        EdgeRange row =
            *own & IS_ENTERED ? adjacency_row(condensation->rows, vertex) : (EdgeRange){0};
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            VertexIndex next = condensation->rows->neighbours[edge];
            if (next >= owned) {
                *own |= IS_LEFT;
            } else if (local->of[next] != NOT_FOUND) {
                *(flag == IS_LEFT ? own : &flags[local->of[next]]) |=
                    flag == IS_LEFT ? flags[local->of[next]] & IS_LEFT : IS_ENTERED;
            }
        }
    }
}

/* Gives a node to each component that has both flags, and lists those components and nodes. */
static bool number_nodes(Condensation *condensation, Indexes *open, Words *handles) {
    Engine *engine = condensation->engine;
    const LocalComponents *local = condensation->local;
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    VertexIndex count = engine->context->rank == handle_rank(GIANT_NODE);
    TRY(ALLOCATE(engine->arena, condensation->nodes, locals));
    memset(condensation->nodes, 0xFF, locals * sizeof *condensation->nodes);
    VECTOR_EACH(vertex, &local->members) {
        uint32_t component = local->of[*vertex];
        uint8_t flags = condensation->flags[component];
        if (!(flags & IS_LEFT)) {
            continue;
        }
        if (open->count == 0 || open->items[open->count - 1] != component) {
            VertexHandle node =
                flags & IN_GIANT ? GIANT_NODE : handle_of(engine->context->rank, count++);
            TRY(VECTOR_PUSH(engine->arena, open, component) &&
                VECTOR_PUSH(engine->arena, handles, node));
        }
        condensation->nodes[*vertex] = handles->items[handles->count - 1];
    }
    return engine_update_mirrors(engine, condensation->nodes, sizeof *condensation->nodes) &&
           digraph_open(engine, count, &condensation->graph);
}

static bool add_edges(void *job, Visit visit) {
    const Condensation *condensation = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        VertexHandle source = condensation->nodes[vertex];
        EdgeRange row = adjacency_row(condensation->rows, (VertexIndex)vertex);
        for (EdgeIndex edge = row.begin; source != NO_NODE && edge < row.end; edge++) {
            VertexHandle target = condensation->nodes[condensation->rows->neighbours[edge]];
            TRY(target == NO_NODE ||
                digraph_add(&condensation->graph, visit.thread, source, target, 0));
        }
    }
    return true;
}

/* Lowers the least id of each component in `open` to the least of all whose nodes have the same
 * leader. */
static bool share_least(Condensation *condensation, const VertexHandle *leaders,
                        const Indexes *open, Words *nodes) {
    Engine *engine = condensation->engine;
    Handles handles = {nodes->items, nodes->count};
    int64_t *by_leader;
    int64_t *offers;
    TRY(ALLOCATE(engine->arena, by_leader, condensation->graph.count) &&
        ALLOCATE(engine->arena, offers, open->count));
    for (size_t node = 0; node < condensation->graph.count; node++) {
        by_leader[node] = INT64_MAX;
    }
    for (size_t i = 0; i < open->count; i++) {
        offers[i] = condensation->least[open->items[i]];
    }
    TRY(remote_read(engine, (const int64_t *)leaders, handles, (int64_t *)nodes->items) &&
        remote_lower(engine, by_leader, handles, offers) &&
        remote_read(engine, by_leader, handles, offers));
    for (size_t i = 0; i < open->count; i++) {
        condensation->least[open->items[i]] = offers[i];
    }
    return true;
}

bool condensation_join(Engine *engine, const Adjacency *rows, const GiantComponent *giant,
                       const LocalComponents *local, int64_t *least) {
    Condensation condensation = {engine, rows, giant, local, least};
    Indexes open = {0};
    Words nodes = {0};
    VertexHandle *leaders;
    TRY(ALLOCATE_ZEROED(engine->arena, condensation.flags, local->count) &&
        flag_entries(&condensation));
    pass_flag(&condensation, IS_ENTERED);
    pass_flag(&condensation, IS_LEFT);
    return number_nodes(&condensation, &open, &nodes) &&
           engine_visit(engine, engine->projection->owned, add_edges, &condensation, NULL, 0) &&
           digraph_build(&condensation.graph) &&
           ALLOCATE(engine->arena, leaders, condensation.graph.count) &&
           strong_components_find(&condensation.graph, leaders) &&
           share_least(&condensation, leaders, &open, &nodes);
}
