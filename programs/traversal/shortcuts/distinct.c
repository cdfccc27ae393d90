/* A hop to a vertex that differs from some that the traverser has been. Those lie in lanes, which
 * cost less than a path. If only the number of results matters, the hop makes no rows. */
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/shortcuts.h"

enum {
    MOST_AVOIDED = 8,
};

typedef struct Avoiding {
    EdgeSelection selection;
    LaneSet lanes;
    Operator *hop;
} Avoiding;

static bool keep_distinct(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Avoiding *avoiding = run->settings;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        VertexHandle object = value_reference(batch->lanes[LANE_OBJECT][row]).word;
        bool distinct = true;
        LANES_EACH(lane, avoiding->lanes) {
            Value former = value_reference(batch_get(batch, (Lane)lane, row));
            distinct &= former.type == VALUE_VERTEX && former.word != object;
        }
        rows[count] = row;
        count += distinct;
    }
    batch->filled &= run->op->live;
    return count == batch->count || batch_select(batch, rows, count);
}

/* The avoided vertices are taken two at a time. None of them is listed twice. */
VECTORISED static uint64_t count_others(Slice slice, const VertexIndex *avoided, size_t count) {
    uint32_t met = 0;
    for (size_t i = 0; i < count; i += 2) {
        VertexIndex first = avoided[i];
        VertexIndex second = avoided[SMALLER(i + 1, count - 1)];
        for (size_t k = 0; k < slice.count; k++) {
            met += (slice.items[k] == first) | (slice.items[k] == second);
        }
    }
    return slice.count - met;
}

static uint64_t count_distinct_ends(const OperatorState *run, const Batch *batch, size_t row,
                                    VertexIndex vertex) {
    const Avoiding *avoiding = run->settings;
    const Projection *projection = run->graph->projection;
    VertexIndex avoided[MOST_AVOIDED];
    size_t count = 0;
    LANES_EACH(lane, avoiding->lanes) {
        Value former = value_reference(batch_get(batch, (Lane)lane, row));
        if (former.type != VALUE_VERTEX) {
            return 0;
        }
        avoided[count] = mirrors_find(&projection->mirrors, former.word);
        size_t first = 0;
        while (avoided[first] != avoided[count]) {
            first++;
        }
        count += first == count;
    }

    uint64_t ends = 0;
    for (size_t i = 0; i < edge_selection_slices(&avoiding->selection); i++) {
        ends += count_others(edge_selection_slice(&avoiding->selection, projection, vertex, i),
                             avoided, count);
    }
    return ends;
}

static bool multiply_by_distinct_ends(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    return hop_multiply(run, batch, count_distinct_ends);
}

/* The hop then does the work of both. */
static void refine_distinct(Operator *op) {
    static const OperatorKind COUNT = {"count distinct neighbours", OPERATOR_PASSES,
                                       .transform = multiply_by_distinct_ends,
                                       .rewrite = REWRITE_DISTINCT};
    const Avoiding *avoiding = op->settings;
    if (!(op->live & LANE(LANE_OBJECT))) {
        *avoiding->hop =
            (Operator){&COUNT, avoiding, .step = avoiding->hop->step, .live = op->live};
        op->dropped = true;
    }
}

static bool lower_avoiding(Lowering *lowering, const Step *step, LaneSet lanes) {
    static const OperatorKind DISTINCT = {"keep distinct vertices", OPERATOR_PASSES,
                                          .transform = keep_distinct, .refine = refine_distinct,
                                          .rewrite = REWRITE_DISTINCT};
    Avoiding avoiding = {.lanes = lanes};
    lowering->step = step;
    lowering->stream.repeats = false; /* Rows that remember where they have been seldom merge. */
    TRY(walk_selection(lowering, step, walk_direction(step), &avoiding.selection) &&
        lower_hop(lowering, (Hop){avoiding.selection, .most = UINT64_MAX}));
    avoiding.hop = lowering->subplan->operators.items[lowering->subplan->operators.count - 1];
    return lowering_add(lowering, (Operator){&DISTINCT, .reads = LANE(LANE_OBJECT) | lanes},
                        &avoiding, sizeof avoiding) &&
           lower_path_step(lowering);
}

/* How many steps after V() lead up to the last simplePath() that only vertices come before. */
static size_t count_walk(const Lowering *lowering) {
    size_t length = 0;
    size_t hops = 0;
    for (size_t places = 1;; places++) {
        const Step *step = shortcut_ahead(lowering, places);
        hops += step_is_hop(step);
        length = step_is_bare(step, "simplePath") ? places : length;
        if (hops > MOST_AVOIDED ||
            !(step_is_hop(step) || step_is_aside(step) || step_is_bare(step, "simplePath"))) {
            return length;
        }
    }
}

/* A path is simple if each vertex differs from those before it, so each hop can see to that. */
static bool lower_simple_walk(Lowering *lowering, Step *start, size_t length) {
    LaneSet visited = 0;
    TRY(start->kind->lower(lowering, start) && lower_path_step(lowering));
    while (length--) {
        const Step *step = shortcut_ahead(lowering, 1);
        Lane lane;
        if (step_is_aside(step)) {
            TRY(shortcut_lower_next(lowering, 1));
            continue;
        }
        lowering_skip(lowering);
        if (step_is_hop(step)) {
            TRY(lowering_temporary(lowering, &lane) && lower_copy(lowering, LANE_OBJECT, lane));
            visited |= LANE(lane);
            TRY(lower_avoiding(lowering, step, visited));
        }
    }
    return true;
}

bool shortcut_distinct(Lowering *lowering, Step *step, bool *taken) {
    if (step_is(step, "V") && lowering_types(lowering) == TYPES_START) {
        size_t length = count_walk(lowering);
        *taken = length > 0;
        return !*taken || lower_simple_walk(lowering, step, length);
    }
    LaneSet lanes = 0;
    size_t tests = 0;
    for (Lane lane;
         step_is_hop(step) && tests < MOST_AVOIDED &&
         (lane = shortcut_compared_lane(lowering, shortcut_ahead(lowering, tests + 1), "neq")) >= 0;
         tests++) {
        lanes |= LANE(lane);
    }
    *taken = tests > 0 && lowering_types(lowering) == TYPE_BIT(VERTEX);
    lowering->next += *taken ? tests : 0;
    return !*taken || lower_avoiding(lowering, step, lanes);
}
