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
    HANDFUL = 4,
    QUIET_SHARE =
        /* Once under one in so many edges carries a changed label, only the vertices at their ends
         * count their votes again. */
        32,
};

typedef struct Election {
    Engine *engine;
    Voting *voting;
    EdgeSelection heard;        /* The edges of a vertex by which votes reach it. */
    int64_t *former;            /* The labels of the last round, by local vertex. */
    LabelHistogram *histograms; /* By thread. */
    Flow *news;                 /* Tells vertices that a vote has changed. */
    const Indexes *voters;      /* The vertices that count again in this round; NULL for all. */
    PaddedIndexes *changing;
    Indexes changed;
} Election;

/* The result is capped at DBL_MAX, so that its product with 0 is 0. */
ALWAYS_INLINE double scaled(double factor, double scale) {
    return scale == 1 ? factor : SMALLER(factor * scale, DBL_MAX);
}

/* Fills the histogram with the votes that reach a vertex. Both factors of a weighted vote are
 * multiplied by `scale`. */
ALWAYS_INLINE bool collect_votes(const Election *election, LabelHistogram *histogram,
                                 VertexIndex vertex, bool weighted, double scale, size_t *votes) {
    const EdgeSelection *selection = &election->heard;
    const Adjacency *sides = edge_selection_sides(selection, election->engine->projection);
    const double *strengths = election->voting->strengths;
    const int64_t *former = election->former;
    size_t most = 1;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        most +=
            direction_has(selection->direction, side) ? adjacency_degree(&sides[side], vertex) : 0;
    }
    TRY(most <= histogram->capacity || label_histogram_reserve(histogram, most));

    int64_t *restrict labels = histogram->labels;
    labels[0] = former[vertex];
    histogram->weights[0] = strengths ? strengths[vertex] : 1;
    size_t count = election->voting->votes_for_itself && labels[0] != NO_KEY;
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

static bool is_weighted(const Election *election) {
    return election->voting->strengths || election->heard.weights[SIDE_OUT];
}

/* The product of a strength and a weight may overflow or underflow. Only the ratios of a vertex's
 * votes matter, so they are then collected again, on a scale at which the heaviest are in range. */
static bool rescale_votes(const Election *election, LabelHistogram *histogram, VertexIndex vertex,
                          size_t votes) {
    double heaviest = 0;
    for (size_t i = 0; i < votes; i++) {
        heaviest = LARGER(heaviest, histogram->weights[i]);
    }
    return (heaviest >= 0x1p-960 && heaviest <= DBL_MAX) ||
           collect_votes(election, histogram, vertex, true, isinf(heaviest) ? 0x1p-520 : 0x1p600,
                         &votes);
}

ALWAYS_INLINE bool count_votes(const Election *election, LabelHistogram *histogram,
                               VertexIndex vertex, int64_t *label) {
    bool weighted = is_weighted(election);
    size_t votes;
    TRY(weighted ? collect_votes(election, histogram, vertex, true, 1, &votes)
                 : collect_votes(election, histogram, vertex, false, 1, &votes));
    TRY(!election->voting->strengths || !election->heard.weights[SIDE_OUT] ||
        rescale_votes(election, histogram, vertex, votes));
    votes =
        weighted && election->voting->needs_strength ? drop_weightless(histogram, votes) : votes;
    *label = votes ? label_histogram_count(histogram, votes, weighted) : NO_KEY;
    return true;
}

/* The winning label of a row with from 1 to SHORT_ROW unweighted votes. It takes no branch. */
ALWAYS_INLINE int64_t count_handful(const int64_t *former, Slice row) {
    int64_t labels[HANDFUL];
    for (size_t i = 0; i < HANDFUL; i++) {
        uint64_t missing = -(uint64_t)(i >= row.count);
        uint64_t label = (uint64_t)former[row.items[SMALLER(i, row.count - 1)]];
        labels[i] = (int64_t)((label & ~missing) | (NO_KEY & missing));
    }
    Leader leader = {NO_KEY};
    for (size_t i = 0; i < HANDFUL; i++) {
        /* Only the first vote for a label has its whole tally, which is enough. */
        label_histogram_challenge(&leader, labels[i],
                                  label_histogram_votes_for(labels + i, HANDFUL - i, labels[i]) *
                                      (labels[i] != NO_KEY));
    }
    return leader.label;
}

static bool elect(void *program, Visit visit) {
    const Election election = *(const Election *)program;
    const Projection *projection = election.engine->projection;
    const EdgeSelection sent = {election.voting->selection.direction,
                                .view = election.voting->selection.view};
    bool plain = edge_selection_starts(&election.heard, projection) && !is_weighted(&election) &&
                 !election.voting->votes_for_itself;
    Indexes *changing = &election.changing[visit.thread].list;
    TRY(VECTOR_RESERVE(election.engine->arena, changing, visit.end - visit.begin));
    size_t changed = 0;
    uint64_t edges = 0;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = election.voters ? election.voters->items[i] : (VertexIndex)i;
        Slice row =
            plain ? edge_selection_slice(&election.heard, projection, vertex, 0) : (Slice){0};
        int64_t label;
        if (row.count > 0 && row.count <= HANDFUL) {
            label = count_handful(election.former, row);
        } else {
            TRY(count_votes(&election, &election.histograms[visit.thread], vertex, &label));
        }
        if (label != NO_KEY && label != election.former[vertex]) {
            election.voting->labels[vertex] = label;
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
    const Election *election = program;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = election->changed.items[i];
        election->former[vertex] = election->voting->labels[vertex];
        TRY(!election->voters || flow_post(election->news, visit.thread, vertex, (Message){1}));
    }
    return true;
}

/* Publishes the new labels and, if they are few, finds the vertices that get a changed vote. A
 * vertex's vote for itself is left out of that: its change can only strengthen the label that
 * won. */
static bool end_round(Election *election, uint64_t changed_edges) {
    Engine *engine = election->engine;
    bool quiet = changed_edges < engine->projection->totals[KIND_EDGE] * 2 / QUIET_SHARE;
    EdgeSelection selection = {election->voting->selection.direction,
                               election->voting->selection.labels,
                               .view = election->voting->selection.view};
    TRY(!quiet || election->news || (election->news = flow_open(engine, &COMBINE_OR, selection)));
    election->voters = quiet ? &election->news->receivers : NULL;
    election->changed.count = 0;
    TRY(engine_take_lists(engine, election->changing, &election->changed));
    TRY(engine_visit(engine, election->changed.count, publish, election, NULL, 0));

    uint64_t senders;
    return quiet ? flow_deliver(election->news, &senders) : engine_end_superstep(engine, NULL, 0);
}

bool voting_run(Engine *engine, Voting *voting) {
    const Projection *projection = engine->projection;
    Election election = {engine, voting, voting->selection};
    TRY(view_reverse(engine, &election.heard) && (election.changing = engine_open_lists(engine)));
    TRY(is_weighted(&election) || joined_selection(engine, &election.heard));
    TRY(ALLOCATE(engine->arena, election.former, mirrors_locals(&projection->mirrors)) &&
        ALLOCATE_ZEROED(engine->arena, election.histograms, (size_t)engine->context->threads));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        TRY(election.histograms[thread].arena = arena_child(engine->arena));
    }
    memcpy(election.former, voting->labels, projection->owned * sizeof *voting->labels);

    uint64_t round = 1;
    Checkpoint checkpoint = {engine};
    TRY(CHECKPOINT_KEEP(&checkpoint, voting->labels, projection->owned) &&
        CHECKPOINT_KEEP(&checkpoint, election.former, projection->owned) &&
        CHECKPOINT_KEEP(&checkpoint, &round, 1));

    progress_expect_supersteps(engine->context, voting->most_rounds);
    for (; round <= voting->most_rounds; round++) {
        TRY(checkpoint_pass(&checkpoint));
        Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM}};
        TRY(engine_update_mirrors(engine, election.former, sizeof *election.former));
        TRY(engine_visit_rows(engine, election.voters ? election.voters->count : projection->owned,
                              elect, &election, sums, LENGTH(sums)));
        voting->changed = sums[CHANGED].word;
        if (voting->changed == 0 || round == voting->most_rounds) {
            return engine_end_superstep(engine, NULL, 0);
        }
        TRY(end_round(&election, sums[CHANGED_EDGES].word));
    }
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
    estimate_array(estimate, estimate->locals, sizeof(int64_t));
    estimate_array(estimate, estimate->sizes.shared, sizeof(int64_t));
    estimate_vector(estimate, estimate->sizes.owned, sizeof(VertexIndex));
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
