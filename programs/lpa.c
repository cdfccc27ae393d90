#include "programs/lpa.h"

#include "base/progress.h"
#include "compute/flow.h"
#include "compute/joined.h"
#include "compute/view.h"
#include "programs/algorithm.h"
#include "programs/label_histogram.h"

#include <float.h>
#include <math.h>

enum {
    CHANGED,
    CHANGED_EDGES,
    SHORT_ROW = 4,
    SPARSE_SHARE =
        /* Once under one in so many edges carries a changed label, only the vertices at their ends
         * count their votes again. */
        32,
};

typedef struct Propagation {
    Engine *engine;
    Voting *voting;
    EdgeSelection incoming;     /* The edges of a vertex by which votes reach it. */
    int64_t *former;            /* The labels of the last round, by local vertex. */
    LabelHistogram *histograms; /* By thread. */
    Flow *change_flow;          /* Tells vertices that a vote has changed. */
    const Indexes *recounting;  /* The vertices that count again in this round; NULL for all. */
    PaddedIndexes *changing;
    Indexes changed;
} Propagation;

/* The result is capped at DBL_MAX, so that its product with 0 is 0. */
ALWAYS_INLINE double scaled(double factor, double scale) {
    return scale == 1 ? factor : SMALLER(factor * scale, DBL_MAX);
}

/* Fills the histogram with the votes that reach a vertex. Both factors of a weighted vote are
 * multiplied by `scale`. */
ALWAYS_INLINE bool collect_votes(const Propagation *propagation, LabelHistogram *histogram,
                                 VertexIndex vertex, bool weighted, double scale, size_t *votes) {
    const EdgeSelection *selection = &propagation->incoming;
    const Adjacency *sides = edge_selection_sides(selection, propagation->engine->projection);
    const double *strengths = propagation->voting->strengths;
    const int64_t *former = propagation->former;
    size_t most = 1;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        most +=
            direction_has(selection->direction, side) ? adjacency_degree(&sides[side], vertex) : 0;
    }
    TRY(most <= histogram->capacity || label_histogram_reserve(histogram, most));

    int64_t *restrict labels = histogram->labels;
    labels[0] = former[vertex];
    histogram->weights[0] = strengths ? strengths[vertex] : 1;
    size_t count = propagation->voting->votes_for_itself && labels[0] != NO_KEY;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const VertexIndex *neighbours = sides[side].neighbours;
        for (size_t i = 0;
             direction_has(selection->direction, side) && i < edge_selection_ranges(selection);
             i++) {
            EdgeRange range = edge_selection_range(selection, &sides[side], vertex, i);
            for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
                int64_t label = former[neighbours[edge]];
                if (__builtin_expect(label == NO_KEY, 0)) {
                    continue;
                }
                if (weighted) {
                    double strength = strengths ? strengths[neighbours[edge]] : 1;
                    double weight = selection->weights[side] ? selection->weights[side][edge] : 1;
                    if (__builtin_expect(SMALLER(strength, weight) < 0, 0)) {
                        continue;
                    }
                    histogram->weights[count] = scaled(strength, scale) * scaled(weight, scale);
                }
                labels[count++] = label;
            }
        }
    }
    *votes = count;
    return true;
}

static size_t drop_weightless(const LabelHistogram *histogram, size_t votes) {
    size_t kept = 0;
    for (size_t i = 0; i < votes; i++) {
        histogram->labels[kept] = histogram->labels[i];
        histogram->weights[kept] = histogram->weights[i];
        kept += histogram->weights[i] > 0;
    }
    return kept;
}

static bool is_weighted(const Propagation *propagation) {
    return propagation->voting->strengths || propagation->incoming.weights[SIDE_OUT];
}

/* The product of a strength and a weight may overflow or underflow. Only the ratios of a vertex's
 * votes matter, so they are then collected again, on a scale at which the heaviest are in range. */
static bool rescale_votes(const Propagation *propagation, LabelHistogram *histogram,
                          VertexIndex vertex, size_t votes) {
    double heaviest = 0;
    for (size_t i = 0; i < votes; i++) {
        heaviest = LARGER(heaviest, histogram->weights[i]);
    }
    return (heaviest >= 0x1p-960 && heaviest <= DBL_MAX) ||
           collect_votes(propagation, histogram, vertex, true, isinf(heaviest) ? 0x1p-520 : 0x1p600,
                         &votes);
}

ALWAYS_INLINE bool count_votes(const Propagation *propagation, LabelHistogram *histogram,
                               VertexIndex vertex, int64_t *label) {
    bool weighted = is_weighted(propagation);
    size_t votes;
    TRY(weighted ? collect_votes(propagation, histogram, vertex, true, 1, &votes)
                 : collect_votes(propagation, histogram, vertex, false, 1, &votes));
    TRY(!propagation->voting->strengths || !propagation->incoming.weights[SIDE_OUT] ||
        rescale_votes(propagation, histogram, vertex, votes));
    votes =
        weighted && propagation->voting->needs_strength ? drop_weightless(histogram, votes) : votes;
    *label = votes ? label_histogram_count(histogram, votes, weighted) : NO_KEY;
    return true;
}

/* The winning label of a row with from 1 to SHORT_ROW unweighted votes. It takes no branch. */
ALWAYS_INLINE int64_t count_short_row(const int64_t *former, Slice row) {
    int64_t labels[SHORT_ROW];
    for (size_t i = 0; i < SHORT_ROW; i++) {
        uint64_t missing = -(uint64_t)(i >= row.count);
        uint64_t label = (uint64_t)former[row.items[SMALLER(i, row.count - 1)]];
        labels[i] = (int64_t)((label & ~missing) | (NO_KEY & missing));
    }
    BestLabel best = {NO_KEY};
    for (size_t i = 0; i < SHORT_ROW; i++) {
        /* Only the first vote for a label has its whole tally, which is enough. */
        label_histogram_keep_best(&best, labels[i],
                                  label_histogram_votes_for(labels + i, SHORT_ROW - i, labels[i]) *
                                      (labels[i] != NO_KEY));
    }
    return best.label;
}

static bool choose_labels(void *program, Visit visit) {
    const Propagation propagation = *(const Propagation *)program;
    const Projection *projection = propagation.engine->projection;
    const EdgeSelection sent = {propagation.voting->selection.direction,
                                .view = propagation.voting->selection.view};
    bool plain = edge_selection_starts(&propagation.incoming, projection) &&
                 !is_weighted(&propagation) && !propagation.voting->votes_for_itself;
    Indexes *changing = &propagation.changing[visit.thread].list;
    TRY(VECTOR_RESERVE(propagation.engine->arena, changing, visit.end - visit.begin));
    size_t changed = 0;
    uint64_t edges = 0;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex =
            propagation.recounting ? propagation.recounting->items[i] : (VertexIndex)i;
        Slice row =
            plain ? edge_selection_slice(&propagation.incoming, projection, vertex, 0) : (Slice){0};
        int64_t label;
        if (row.count > 0 && row.count <= SHORT_ROW) {
            label = count_short_row(propagation.former, row);
        } else {
            TRY(count_votes(&propagation, &propagation.histograms[visit.thread], vertex, &label));
        }
        if (label != NO_KEY && label != propagation.former[vertex]) {
            propagation.voting->labels[vertex] = label;
            changing->items[changing->count + changed++] = vertex;
            edges += edge_selection_edges(&sent, projection, vertex);
        }
    }
    changing->count += changed;
    visit.reducers[CHANGED].word = changed;
    visit.reducers[CHANGED_EDGES].word = edges;
    return true;
}

static bool publish(void *program, Visit visit) {
    const Propagation *propagation = program;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = propagation->changed.items[i];
        propagation->former[vertex] = propagation->voting->labels[vertex];
        TRY(!propagation->recounting ||
            flow_post(propagation->change_flow, visit.thread, vertex, (Message){1}));
    }
    return true;
}

/* Publishes the new labels and, if they are few, finds the vertices that get a changed vote. A
 * vertex's vote for itself is left out of that: its change can only strengthen the label that
 * won. */
static bool end_round(Propagation *propagation, uint64_t changed_edges) {
    Engine *engine = propagation->engine;
    bool is_sparse = changed_edges < engine->projection->totals[KIND_EDGE] * 2 / SPARSE_SHARE;
    EdgeSelection selection = {propagation->voting->selection.direction,
                               propagation->voting->selection.labels,
                               .view = propagation->voting->selection.view};
    TRY(!is_sparse || propagation->change_flow ||
        (propagation->change_flow = flow_open(engine, &COMBINE_OR, selection)));
    propagation->recounting = is_sparse ? &propagation->change_flow->receivers : NULL;
    propagation->changed.count = 0;
    TRY(engine_take_lists(engine, propagation->changing, &propagation->changed));
    TRY(engine_visit(engine, propagation->changed.count, publish, propagation, NULL, 0));

    uint64_t senders;
    return is_sparse ? flow_deliver(propagation->change_flow, &senders)
                     : engine_end_superstep(engine, NULL, 0);
}

bool voting_run(Engine *engine, Voting *voting) {
    const Projection *projection = engine->projection;
    Propagation propagation = {engine, voting, voting->selection};
    TRY(view_reverse(engine, &propagation.incoming) &&
        (propagation.changing = engine_open_lists(engine)));
    TRY(is_weighted(&propagation) || joined_selection(engine, &propagation.incoming));
    Arena *scratch;
    TRY((scratch = arena_child(engine->arena)) &&
        ALLOCATE(scratch, propagation.former, mirrors_locals(&projection->mirrors)) &&
        ALLOCATE_ZEROED(scratch, propagation.histograms, (size_t)engine->context->threads));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        TRY(propagation.histograms[thread].arena = arena_child(scratch));
    }
    memcpy(propagation.former, voting->labels, projection->owned * sizeof *voting->labels);

    uint64_t round = 1;
    Checkpoint checkpoint = {engine};
    TRY(CHECKPOINT_KEEP(&checkpoint, voting->labels, projection->owned) &&
        CHECKPOINT_KEEP(&checkpoint, propagation.former, projection->owned) &&
        CHECKPOINT_KEEP(&checkpoint, &round, 1));

    progress_expect_supersteps(engine->context, voting->most_rounds);
    for (; round <= voting->most_rounds; round++) {
        TRY(checkpoint_pass(&checkpoint));
        Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM}};
        TRY(engine_update_mirrors(engine, propagation.former, sizeof *propagation.former));
        TRY(engine_visit_rows(
            engine, propagation.recounting ? propagation.recounting->count : projection->owned,
            choose_labels, &propagation, sums, LENGTH(sums)));
        voting->changed = sums[CHANGED].word;
        if (voting->changed == 0 || round == voting->most_rounds) {
            TRY(engine_end_superstep(engine, NULL, 0));
            break;
        }
        TRY(end_round(&propagation, sums[CHANGED_EDGES].word));
    }
    arena_close(scratch); /* A hub leaves each thread a large histogram. */
    return true;
}

static bool run_lpa(Engine *engine, const Settings *settings, Answer *answer) {
    Voting voting = {{DIRECTION_BOTH},
                     .most_rounds = (uint64_t)settings_integer(settings, "loop_num")};
    PropertyNames names;
    Weighting of_vertices = {.skipped_weight = -1};
    Weighting of_edges = {.skipped_weight = -1};
    Column initial = column_empty(engine->arena);
    TRY(settings_properties(settings, "node_label_property", &names) &&
        settings_weighting(settings, "node_weight_property", &of_vertices) &&
        settings_weighting(settings, "edge_weight_property", &of_edges));
    TRY(names.count == 0 || property_of_vertices(engine, &names, &initial));
    TRY(weights_of_vertices(engine, &of_vertices, &voting.strengths) &&
        weights_of_edges(engine, &of_edges, &voting.selection));

    const SortedDictionary *keys;
    TRY(keys = names.count ? sorted_dictionary_of_values(engine, &initial)
                           : sorted_dictionary_of_ids(engine, KEYS_BY_ID));
    TRY(voting.labels = answer_array(engine, answer, "label", VALUE_LONG));
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        voting.labels[vertex] = keys->of[vertex];
    }
    TRY(voting_run(engine, &voting));
    answer->has_residual = voting.most_rounds > 0;
    answer->residual = (double)voting.changed;
    answer->unconverged = voting.changed > 0;
    return sorted_dictionary_restore(engine, keys, answer->columns.items[0]);
}

static bool estimate_lpa(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames labels;
    PropertyNames strengths;
    TRY(settings_properties(settings, "node_label_property", &labels) &&
        settings_properties(settings, "node_weight_property", &strengths) &&
        estimate_properties(estimate, KIND_VERTEX, &labels) &&
        estimate_properties(estimate, KIND_VERTEX, &strengths));
    estimate_array(estimate, estimate->sizes.owned, labels.count * sizeof(int64_t));
    estimate_array(estimate, strengths.count ? estimate->locals : 0, sizeof(double));
    PropertyNames names;
    TRY(settings_properties(settings, "edge_weight_property", &names) &&
        estimate_weights(estimate, &names, DIRECTION_BOTH));
    if (names.count == 0 && strengths.count == 0) {
        estimate_joined(estimate, DIRECTION_BOTH, 0);
    }
    estimate_keys(estimate);
    estimate_words(estimate);
    uint64_t former = estimate_array(estimate, estimate->locals, sizeof(int64_t));
    estimate_array(estimate, estimate->sizes.shared, sizeof(int64_t));
    estimate_vector(estimate, estimate->sizes.owned, sizeof(VertexIndex));
    estimate_release(estimate, former);
    estimate_restored_keys(estimate);
    return true;
}

const Algorithm LPA = {
    "lpa",
    "Synchronous label propagation. Every edge votes at both ends, with the voter's weight times "
    "its own, and ties go to the smallest label. The residual is the number of labels that "
    "changed.",
    "label",
    (const Parameter[]){
        {"loop_num", PARAMETER_INTEGER, "5", "the most rounds", 0, INFINITY},
        {"node_label_property", PARAMETER_NAMES, NULL,
         "the first labels, in place of ids; a vertex without one votes once it has taken one"},
        {"node_weight_property", PARAMETER_NAMES, NULL, "the weights of voters"},
        {"edge_weight_property", PARAMETER_NAMES, NULL, "the weights of edges"},
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_weight_property", "node_weight_property"),
        {NULL},
    },
    VALUE_ABSENT,
    run_lpa,
    estimate_lpa,
};
