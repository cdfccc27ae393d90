/* Strongly connected components. A forward-backward search takes the giant one, and each rank finds
 * those among the rest of its own vertices by Tarjan's algorithm. The local components that lie on
 * a path from another rank to another rank then become the nodes of a smaller, distributed graph,
 * whose strong components join them. */
#include "compute/forward_backward.h"
#include "compute/remote.h"
#include "compute/strong_components.h"
#include "compute/tarjan.h"
#include "compute/undirected.h"
#include "programs/algorithm.h"
#include "programs/wcc.h"

#define NO_NODE UINT64_MAX
#define CORE_NODE handle_of(0, 0) /* For all of a core that is not a whole component. */

enum {
    IS_ENTERED = 1, /* A path from another rank leads to the component... */
    IS_LEFT = 2,    /* ...and one leads on from it to another rank. */
    HAS_CORE = 4,
};

typedef struct Condensation {
    Engine *engine;
    const Adjacency *rows;
    const int64_t *ids;
    Core core;
    LocalComponents local;
    int64_t *least; /* By local component. */
    int64_t least_of_core;
    int64_t *answers;

    uint8_t *flags;      /* By local component. */
    VertexHandle *nodes; /* By local vertex. */
    Digraph graph;
} Condensation;

/* Flags the components that an edge from another rank leads to. */
static bool flag_entries(const Condensation *condensation) {
    Engine *engine = condensation->engine;
    const Mirrors *mirrors = &engine->projection->mirrors;
    const uint32_t *components = condensation->local.of;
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
                bitmap_has(condensation->core.members, vertex) * HAS_CORE;
        }
    }
    return true;
}

/* Passes IS_ENTERED along the edges, or IS_LEFT against them, in topological order. */
ALWAYS_INLINE void pass_flag(const Condensation *condensation, uint8_t flag) {
    const LocalComponents *local = &condensation->local;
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
    const LocalComponents *local = &condensation->local;
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    VertexIndex count = engine->context->rank == handle_rank(CORE_NODE);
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
                flags & HAS_CORE ? CORE_NODE : handle_of(engine->context->rank, count++);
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

/* Lowers the least id of each open component to that of all whose nodes have the same leader. */
static bool share_least(Condensation *condensation, const VertexHandle *leaders,
                        const Indexes *open, Words *nodes) {
    Engine *engine = condensation->engine;
    Handles handles = {nodes->items, nodes->count};
    int64_t *by_leader;
    int64_t *offers;
    TRY(ALLOCATE(engine->arena, by_leader, condensation->graph.count) &&
        ALLOCATE(engine->arena, offers, open->count));
    for (size_t node = 0; node < condensation->graph.count; node++) {
        by_leader[node] = NO_KEY;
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

static bool join_ranks(Condensation *condensation) {
    Engine *engine = condensation->engine;
    Indexes open = {0};
    Words nodes = {0};
    VertexHandle *leaders;
    TRY(ALLOCATE_ZEROED(engine->arena, condensation->flags, condensation->local.count) &&
        flag_entries(condensation));
    pass_flag(condensation, IS_ENTERED);
    pass_flag(condensation, IS_LEFT);
    return number_nodes(condensation, &open, &nodes) &&
           engine_visit(engine, engine->projection->owned, add_edges, condensation, NULL, 0) &&
           digraph_build(&condensation->graph) &&
           ALLOCATE(engine->arena, leaders, condensation->graph.count) &&
           strong_components_find(&condensation->graph, leaders) &&
           share_least(condensation, leaders, &open, &nodes);
}

static bool find_least(Condensation *condensation) {
    Engine *engine = condensation->engine;
    const LocalComponents *local = &condensation->local;
    Reducer of_core = reducer_empty(REDUCE_MIN);
    int64_t *least;
    TRY(condensation->least = ALLOCATE(engine->arena, least, local->count));
    for (uint32_t component = 0; component < local->count; component++) {
        least[component] = NO_KEY;
    }
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        int64_t id = condensation->ids[vertex];
        if (local->of[vertex] == NOT_FOUND) {
            of_core.word = SMALLER(of_core.word, sort_key_of_integer(id));
        } else {
            least[local->of[vertex]] = SMALLER(least[local->of[vertex]], id);
        }
    }
    TRY(engine_reduce(engine, &of_core, 1));
    condensation->least_of_core = (int64_t)sort_key_of_integer((int64_t)of_core.word);
    return true;
}

static bool name_vertices(void *job, Visit visit) {
    const Condensation *condensation = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint32_t component = condensation->local.of[vertex];
        condensation->answers[vertex] =
            component == NOT_FOUND ? condensation->least_of_core : condensation->least[component];
    }
    return true;
}

static bool find_components(Engine *engine, const EdgeSelection *selection, const int64_t *ids,
                            int64_t *answers) {
    Side side = selection->direction == DIRECTION_IN ? SIDE_IN : SIDE_OUT;
    Condensation condensation = {engine, &edge_selection_sides(selection, engine->projection)[side],
                                 ids, .answers = answers};
    Core *core = &condensation.core;
    TRY(forward_backward_run(engine, side, core));
    core->is_whole &= !selection->view; /* The search followed undirected edges only one way. */
    return tarjan_run(engine, condensation.rows, core->is_whole ? core->members : NULL,
                      &condensation.local) &&
           find_least(&condensation) &&
           (engine->context->ranks == 1 || join_ranks(&condensation)) &&
           engine_visit(engine, engine->projection->owned, name_vertices, &condensation, NULL, 0);
}

/* Either side will do, since turning all edges around changes no component. */
static Direction choose_side(const Projection *projection) {
    return projection->direction == DIRECTION_IN ? DIRECTION_IN : DIRECTION_OUT;
}

static bool run_scc(Engine *engine, const Settings *settings, Answer *answer) {
    (void)settings;
    EdgeSelection selection = {choose_side(engine->projection)};
    const SortedDictionary *keys;
    int64_t *least;
    Arena *scratch;
    TRY(undirected_select(engine, &(Weighting){0}, &selection) &&
        (keys = sorted_dictionary_of_ids(engine, KEYS_BY_ID)) &&
        (least = answer_array(engine, answer, "community_id", VALUE_LONG)) &&
        (scratch = arena_child(engine->arena)));
    Engine working = engine_of(scratch, engine->projection);
    TRY(selection.direction == DIRECTION_BOTH
            ? wcc_run(&working, NULL, keys, least)
            : find_components(&working, &selection, keys->of, least));
    arena_close(scratch);
    return sorted_dictionary_restore(engine, keys, answer->columns.items[0]);
}

static bool estimate_scc(MemoryEstimate *estimate, const Settings *settings) {
    (void)settings;
    Direction direction = estimate->sides == DIRECTION_IN ? DIRECTION_IN : DIRECTION_OUT;
    bool has_view;
    TRY(estimate_undirected(estimate, &(PropertyNames){0}, &direction, &has_view));
    estimate_keys(estimate);
    estimate_words(estimate);
    uint64_t working = estimate_array(estimate, estimate->sizes.owned, sizeof(uint32_t)) +
                       estimate_array(estimate, estimate->sizes.owned, sizeof(VertexIndex)) +
                       estimate_array(estimate, estimate->sizes.owned, sizeof(int64_t));
    if (estimate->sizes.mirrors) {
        working += estimate_array(estimate, estimate->locals, sizeof(VertexHandle)) +
                   estimate_array(estimate, estimate->sizes.shared, sizeof(VertexHandle));
    }
    estimate_release(estimate, working);
    estimate_restored_keys(estimate);
    return true;
}

const Algorithm SCC = {
    "scc",          "Strongly connected components, each named by the smallest id in it.",
    "community_id", (const Parameter[]){{NULL}},
    VALUE_ABSENT,   run_scc,
    estimate_scc,
};
