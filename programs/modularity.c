#include "programs/modularity.h"

#include "compute/checkpoint.h"
#include "compute/coarsening.h"
#include "compute/local_moving.h"
#include "compute/representatives.h"
#include "compute/sorted_dictionary.h"

#include <math.h>

enum {
    MOST_LEVELS = 100,
    FRACTION_BITS = 62,
    USUAL_PASSES = 5,          /* The most passes without `loop_num`. */
    USUAL_PASS_EDGES = 1 << 20 /* Several passes may read at most so many edges together. */
};

/* The modularity that a sweep over the whole graph must gain for another to follow. */
static const double TOLERANCE = 1e-2;

const Parameter MODULARITY_PARAMETERS[] = {
    EDGE_PROPERTY_PARAMETER("the weights of edges, in place of 1"),
    DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
    {"resolution", PARAMETER_REAL, "1", "more gives smaller communities", 0, INFINITY},
    {"seed", PARAMETER_INTEGER, "0", "decides, with their ids, the order in which vertices move"},
    {"loop_num", PARAMETER_INTEGER, NULL,
     "the most passes, each of which starts from the last one's communities; without it, from 5 "
     "on a small graph to 1 above half a million edges",
     1, INFINITY},
    {"node_label_property", PARAMETER_NAMES, NULL,
     "earlier communities, to start from; a vertex without one starts alone"},
    {NULL},
};

typedef struct Hierarchy {
    Engine *engine;
    ModularityMethod method;
    MovingOptions options;
    WeightedGraph *graph;  /* The coarsest level so far. */
    uint64_t levels;       /* How often it has been coarsened. */
    Words representatives; /* By owned vertex, its first community; unused if each begins alone. */

    /* For checkpoints: the representative of each vertex's part when its level was coarsened, level
     * after level. */
    Words history;
} Hierarchy;

/* Owned vertices of a level, and the communities that they start in. */
typedef struct RepresentativeChoice {
    Arena *arena;
    Words names; /* The same on all ranks for one community. */
    VECTOR(RepresentativeCandidate) candidates;
    uint32_t *communities; /* By owned vertex, an index into both lists; NOT_FOUND for none. */
} RepresentativeChoice;

static bool open_choice(const WeightedGraph *graph, RepresentativeChoice *choice) {
    *choice = (RepresentativeChoice){arena_child(graph->arena)};
    TRY(choice->arena && ALLOCATE(choice->arena, choice->communities, graph->mirrors.owned));
    memset(choice->communities, 0xFF, graph->mirrors.owned * sizeof *choice->communities);
    return true;
}

/* Makes the member of least key the representative of each community. */
static bool choose_representatives(Hierarchy *hierarchy, RepresentativeChoice *choice) {
    const WeightedGraph *graph = hierarchy->graph;
    VertexIndex owned = graph->mirrors.owned;
    RepresentativeCandidate *candidates;
    TRY(ALLOCATE(choice->arena, candidates, choice->names.count));
    memset(candidates, 0xFF, choice->names.count * sizeof *candidates);
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        uint32_t community = choice->communities[vertex];
        if (community != NOT_FOUND && graph->vertices[vertex].key <= candidates[community].key) {
            candidates[community] = (RepresentativeCandidate){
                graph->vertices[vertex].key, handle_of(graph->mirrors.rank, vertex)};
        }
    }
    TRY(representatives_choose(graph, choice->names.items, candidates, choice->names.count));

    hierarchy->options.begins_alone = false;
    hierarchy->representatives.count = 0;
    TRY(VECTOR_RESERVE(hierarchy->engine->arena, &hierarchy->representatives, (size_t)owned + 1));
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        uint32_t community = choice->communities[vertex];
        hierarchy->representatives.items[hierarchy->representatives.count++] =
            community == NOT_FOUND ? handle_of(graph->mirrors.rank, vertex)
                                   : candidates[community].handle;
    }
    arena_close(choice->arena);
    return true;
}

/* Puts owned vertices of equal `names` in one community. A vertex without edges stays alone. Most
 * names are handles of this rank's first `direct` vertices, which need no hash table. */
static bool start_by_names(Hierarchy *hierarchy, const int64_t *names, VertexIndex direct) {
    const WeightedGraph *graph = hierarchy->graph;
    RepresentativeChoice choice;
    /* One more than each name's index in `choice.names`. The `direct` names come first, and then
     * the others by their ordinal in the hash table. */
    uint32_t *places;
    TRY(open_choice(graph, &choice) &&
        ALLOCATE_ZEROED(choice.arena, places, (size_t)direct + graph->mirrors.owned));
    HashTable others = {choice.arena};
    for (VertexIndex vertex = 0; vertex < graph->mirrors.owned; vertex++) {
        if (names[vertex] == NO_KEY || graph->rows[vertex].begin == graph->rows[vertex].end) {
            continue;
        }
        uint64_t index = (uint64_t)names[vertex] - handle_of(graph->mirrors.rank, 0);
        if (index >= direct) {
            uint32_t ordinal;
            TRY(hash_table_intern(&others, (uint64_t)names[vertex], &ordinal));
            index = (uint64_t)direct + ordinal;
        }
        if (!places[index]) {
            TRY(VECTOR_PUSH(choice.arena, &choice.names, (uint64_t)names[vertex]));
            places[index] = (uint32_t)choice.names.count;
        }
        choice.communities[vertex] = places[index] - 1;
    }
    return choose_representatives(hierarchy, &choice);
}

/* Like start_by_names for the first level, with `labels` by vertex of the projection. */
static bool start_from_labels(Hierarchy *hierarchy, const int64_t *labels) {
    const WeightedGraph *graph = hierarchy->graph;
    int64_t *names;
    TRY(ALLOCATE(graph->arena, names, graph->mirrors.owned));
    for (VertexIndex vertex = 0; vertex < graph->mirrors.owned; vertex++) {
        names[graph->parents[vertex]] = labels[vertex];
    }
    TRY(start_by_names(hierarchy, names, 0));
    arena_release(names);
    return true;
}

/* Starts each vertex of a new level in the community that its members were in. */
static bool start_from_finer(Hierarchy *hierarchy, const Membership *finer) {
    const WeightedGraph *graph = hierarchy->graph;
    const Mirrors *mirrors = &graph->mirrors;
    Arena *scratch = finer->arena;
    int64_t *names;
    int64_t *collected;
    TRY(ALLOCATE(scratch, names, mirrors_locals(mirrors)) &&
        ALLOCATE(scratch, collected, mirrors_shared_count(mirrors)));
    memset(names, 0xFF, mirrors_locals(mirrors) * sizeof *names);
    for (VertexIndex child = 0; child < finer->graph->mirrors.owned; child++) {
        names[graph->parents[child]] =
            (int64_t)membership_representative(finer, finer->labels[child]);
    }
    TRY(mirrors_collect(hierarchy->engine->context, mirrors, names, sizeof *names, collected));
    for (size_t i = 0; i < mirrors_shared_count(mirrors); i++) {
        names[mirrors->shared[i]] = LARGER(names[mirrors->shared[i]], collected[i]);
    }
    return start_by_names(hierarchy, names, finer->graph->mirrors.owned);
}

static bool record_history(Hierarchy *hierarchy, const Membership *parts) {
    for (VertexIndex vertex = 0; vertex < parts->graph->mirrors.owned; vertex++) {
        TRY(VECTOR_PUSH(hierarchy->engine->arena, &hierarchy->history,
                        membership_representative(parts, parts->labels[vertex])));
    }
    return true;
}

/* Moves vertices, refines the communities if that is the method, and coarsens the graph. */
static bool add_level(Hierarchy *hierarchy, bool *is_last) {
    WeightedGraph *graph = hierarchy->graph;
    bool refines = hierarchy->method == METHOD_LEIDEN;
    uint64_t waiting = 0;
    Membership *communities = membership_open(
        graph, hierarchy->options.begins_alone ? NULL : hierarchy->representatives.items);
    TRY(communities && local_moving_run(communities, hierarchy->options));

    Membership *parts = refines ? membership_open(graph, NULL) : communities;
    TRY(parts && (!refines || local_moving_refine(communities, parts, hierarchy->options.resolution,
                                                  &waiting)));
    TRY((!hierarchy->engine->context->checkpoints || record_history(hierarchy, parts)) &&
        (hierarchy->graph = coarsening_run(parts)));
    hierarchy->options.begins_alone = true;
    TRY(!refines || start_from_finer(hierarchy, communities));
    arena_close(graph->arena);

    *is_last = hierarchy->graph->total_vertices == graph->total_vertices && waiting == 0;
    hierarchy->levels++;
    return true;
}

/* After a checkpoint was restored, coarsens the first level as often as had been done. */
static bool replay_history(Hierarchy *hierarchy) {
    const VertexHandle *representatives = hierarchy->history.items;
    for (uint64_t level = 0; level < hierarchy->levels; level++) {
        WeightedGraph *graph = hierarchy->graph;
        Membership *parts;
        TRY((parts = membership_open(graph, representatives)) &&
            (hierarchy->graph = coarsening_run(parts)));
        representatives += graph->mirrors.owned;
        arena_close(graph->arena);
    }
    return true;
}

static bool add_levels(Hierarchy *hierarchy) {
    Engine *engine = hierarchy->engine;
    Checkpoint checkpoint = {engine};
    TRY(VECTOR_RESERVE(engine->arena, &hierarchy->history, 1));
    TRY(CHECKPOINT_KEEP(&checkpoint, &hierarchy->levels, 1) &&
        CHECKPOINT_KEEP(&checkpoint, &hierarchy->options.begins_alone, 1) &&
        CHECKPOINT_KEEP_VECTOR(&checkpoint, &hierarchy->representatives) &&
        CHECKPOINT_KEEP_VECTOR(&checkpoint, &hierarchy->history));
    TRY(checkpoint_pass(&checkpoint) && replay_history(hierarchy));
    for (bool is_last = false; !is_last && hierarchy->levels < MOST_LEVELS;) {
        TRY(add_level(hierarchy, &is_last) && (is_last || checkpoint_pass(&checkpoint)));
    }
    return true;
}

enum {
    CROSSING, /* The weight of the edges between communities, at both ends. */
    EXPECTED, /* The sum of the squares of their shares of all weight, in fixed point. */
};

static bool measure_communities(void *job, Visit visit) {
    const WeightedGraph *graph = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double share = (double)graph->vertices[vertex].weight / (double)graph->total_weight;
        visit.reducers[EXPECTED].word += (uint64_t)ldexp(share * share, FRACTION_BITS);
        for (EdgeIndex edge = graph->rows[vertex].begin; edge < graph->rows[vertex].end; edge++) {
            visit.reducers[CROSSING].word += graph->weights[edge];
        }
    }
    return true;
}

/* The vertices of the last level are the communities. Without edges the modularity is 0. */
static bool measure(const Hierarchy *hierarchy, double *modularity) {
    WeightedGraph *last = hierarchy->graph;
    Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM}};
    *modularity = 0;
    if (last->total_weight) {
        TRY(engine_visit(hierarchy->engine, last->mirrors.owned, measure_communities, last, sums,
                         LENGTH(sums)));
        *modularity =
            (double)(last->total_weight - sums[CROSSING].word) / (double)last->total_weight -
            hierarchy->options.resolution * ldexp((double)sums[EXPECTED].word, -FRACTION_BITS);
    }
    return true;
}

/* What a statement asks for, and the best that its passes have found. */
typedef struct Detection {
    ModularityMethod method;
    const Settings *settings;
    EdgeSelection selection;
    const SortedDictionary *ids;
    const int64_t *labels; /* By owned vertex, what the next pass starts from; or NULL. */

    int64_t *least;
    double modularity;
    uint64_t levels;
    uint64_t count;
} Detection;

static bool run_pass(Engine *engine, Detection *detection, uint64_t pass, bool *has_gained) {
    uint64_t seed = hash_combine((uint64_t)settings_integer(detection->settings, "seed"), pass);
    MovingOptions options = {settings_real(detection->settings, "resolution"),
                             .begins_alone = true};
    Hierarchy hierarchy = {engine, detection->method, options};
    double modularity;
    TRY(hierarchy.graph =
            weighted_graph_of_projection(engine, &detection->selection, detection->ids->of, seed));
    hierarchy.options.least_gain = TOLERANCE / (double)LARGER(hierarchy.graph->total_entries, 1);
    TRY((!detection->labels || start_from_labels(&hierarchy, detection->labels)) &&
        add_levels(&hierarchy) && measure(&hierarchy, &modularity));

    *has_gained = pass == 0 || modularity > detection->modularity;
    if (!*has_gained) {
        return true;
    }
    detection->labels = detection->least;
    detection->modularity = modularity;
    detection->levels = hierarchy.levels;
    detection->count = hierarchy.graph->total_vertices;
    return weighted_graph_least(hierarchy.graph, detection->ids->of, detection->least);
}

static uint64_t count_passes(const Settings *settings, uint64_t edges) {
    return settings_given(settings, "loop_num")
               ? (uint64_t)settings_integer(settings, "loop_num")
               : LARGER(1, SMALLER(USUAL_PASSES, USUAL_PASS_EDGES / (edges + 1)));
}

static bool read_inputs(Engine *engine, Detection *detection) {
    Weighting weighting = {0};
    PropertyNames names;
    TRY(settings_weighting(detection->settings, "edge_property", &weighting) &&
        settings_properties(detection->settings, "node_label_property", &names));
    if (names.count) {
        Column labels = column_empty(engine->arena);
        const SortedDictionary *keys;
        TRY(property_of_vertices(engine, &names, &labels) &&
            (keys = sorted_dictionary_of_values(engine, &labels)));
        detection->labels = keys->of;
    }
    return weights_of_edges(engine, &weighting, &detection->selection) &&
           (detection->ids = sorted_dictionary_of_ids(engine, KEYS_BY_ID));
}

bool modularity_run(Engine *engine, ModularityMethod method, const Settings *settings,
                    Answer *answer) {
    Detection detection = {method, settings, {DIRECTION_BOTH}};
    TRY(read_inputs(engine, &detection) &&
        (detection.least = answer_array(engine, answer, "community_id", VALUE_LONG)));
    uint64_t passes = count_passes(settings, engine->projection->totals[KIND_EDGE]);
    bool has_gained = true;
    for (uint64_t pass = 0; has_gained && pass < passes; pass++) {
        Arena *scratch;
        TRY(scratch = arena_child(engine->arena));
        Engine passing = engine_of(scratch, engine->projection);
        TRY(run_pass(&passing, &detection, pass, &has_gained));
        arena_close(scratch);
    }
    return (answer->summary =
                arena_format(engine->arena, "modularity %.6g, %lu level%s, %lu communit%s",
                             fabs(detection.modularity) < 1e-12 ? 0 : detection.modularity,
                             detection.levels, detection.levels == 1 ? "" : "s", detection.count,
                             detection.count == 1 ? "y" : "ies")) &&
           sorted_dictionary_restore(engine, detection.ids, answer->columns.items[0]);
}

/* How far a level shrinks depends on the communities. This assumes weak ones. */
bool modularity_estimate(MemoryEstimate *estimate, ModularityMethod method,
                         const Settings *settings) {
    PropertyNames labels;
    PropertyNames weights;
    TRY(settings_properties(settings, "node_label_property", &labels) &&
        settings_properties(settings, "edge_property", &weights) &&
        estimate_properties(estimate, KIND_VERTEX, &labels) &&
        estimate_weights(estimate, &weights, DIRECTION_BOTH));
    estimate_array(estimate, estimate->sizes.owned, labels.count ? sizeof(int64_t) : 0);
    estimate_keys(estimate);
    estimate_words(estimate);
    estimate_levels(estimate, weights.count > 0, method == METHOD_LEIDEN);
    estimate_restored_keys(estimate);
    return true;
}
