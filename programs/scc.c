/* Strongly connected components. A forward-backward search takes the giant one, each rank finds
 * those among the rest of its own vertices by Tarjan's algorithm, and the ranks then join what they
 * have found. */
#include "compute/condensation.h"
#include "compute/undirected.h"
#include "programs/algorithm.h"
#include "programs/wcc.h"

/* The least id in each component. */
typedef struct LeastIds {
    LocalComponents local;
    int64_t *by_component;
    int64_t of_giant; /* Of the giant component, whose vertices are in no local one. */
    int64_t *by_vertex;
} LeastIds;

static bool find_least(Engine *engine, const int64_t *ids, LeastIds *least) {
    const LocalComponents *local = &least->local;
    Reducer of_giant = reducer_empty(REDUCE_MIN);
    TRY(ALLOCATE(engine->arena, least->by_component, local->count));
    for (uint32_t component = 0; component < local->count; component++) {
        least->by_component[component] = NO_KEY;
    }
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        if (local->of[vertex] == NOT_FOUND) {
            of_giant.word = SMALLER(of_giant.word, sort_key_of_integer(ids[vertex]));
        } else {
            int64_t *own = &least->by_component[local->of[vertex]];
            *own = SMALLER(*own, ids[vertex]);
        }
    }
    TRY(engine_reduce(engine, &of_giant, 1));
    least->of_giant = (int64_t)sort_key_of_integer((int64_t)of_giant.word);
    return true;
}

static bool name_vertices(void *job, Visit visit) {
    const LeastIds *least = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint32_t component = least->local.of[vertex];
        least->by_vertex[vertex] =
            component == NOT_FOUND ? least->of_giant : least->by_component[component];
    }
    return true;
}

static bool find_components(Engine *engine, const EdgeSelection *selection, const int64_t *ids,
                            int64_t *names) {
    Side side = selection->direction == DIRECTION_IN ? SIDE_IN : SIDE_OUT;
    const Adjacency *rows = &edge_selection_sides(selection, engine->projection)[side];
    LeastIds least = {.by_vertex = names};
    GiantComponent giant;
    TRY(forward_backward_run(engine, side, &giant));
    giant.is_whole &= !selection->view; /* The search followed undirected edges only one way. */
    return tarjan_run(engine, rows, giant.is_whole ? giant.members : NULL, &least.local) &&
           find_least(engine, ids, &least) &&
           (engine->context->ranks == 1 ||
            condensation_join(engine, rows, &giant, &least.local, least.by_component)) &&
           engine_visit(engine, engine->projection->owned, name_vertices, &least, NULL, 0);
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
