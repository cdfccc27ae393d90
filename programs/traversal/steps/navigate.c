/* Steps between vertices and edges. */
#include "programs/traversal/steps/navigate.h"

#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hop.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sample.h"
#include "programs/traversal/steps/families.h"

/* The direction is the first operand if that is one, or else the start of the step's name. */
Direction walk_direction(const Step *step) {
    Value first = step_value(step, 0);
    char initial = first.type == VALUE_TOKEN ? (char)(first.text[strlen("Direction.")] | 0x20)
                                             : step->kind->name[0];
    return initial == 'o' ? DIRECTION_OUT : initial == 'i' ? DIRECTION_IN : DIRECTION_BOTH;
}

static Operands walk_labels(const Step *step) {
    size_t first = step_value(step, 0).type == VALUE_TOKEN;
    return (Operands){first ? step->operands.items + 1 : step->operands.items,
                      step->operands.count - first};
}

bool walk_selection(Lowering *lowering, const Step *step, Direction direction,
                    EdgeSelection *selection) {
    Operands labels = walk_labels(step);
    return graph_need_selection(lowering->graph, direction, labels.items, labels.count, selection);
}

/* Whether the step after one that gives edges only counts them, or goes on to their far ends. */
static bool can_skip_edges(const Lowering *lowering, Direction direction) {
    const Step *next = lowering_peek(lowering);
    bool arrives = step_is(next, "otherV") ||
                   (step_among(next, "inV outV toV") && direction != DIRECTION_BOTH &&
                    walk_direction(next) == (DIRECTION_BOTH ^ direction));
    return (arrives && !lowering->plan->reads_paths) ||
           (step_is(next, "count") && next->operands.count == 0);
}

static bool give_degree(const Row *row, Value *degree) {
    VertexIndex vertex;
    TRY(hop_vertex(row->run, row->object, &vertex));
    *degree = value_of_long((int64_t)hop_degree(row->run, row->settings, vertex));
    return true;
}

/* A child that counts the edges of its parent needs no scope. */
static bool counts_degree(const Lowering *lowering) {
    return lowering_may_read_lists(lowering) && lowering->traversal == lowering->inlined &&
           lowering->next == 1 && step_is_bare(lowering_peek(lowering), "count") &&
           rewrite_fires(lowering->plan, REWRITE_DEGREES);
}

static bool lower_degree(Lowering *lowering, EdgeSelection selection) {
    const void *settings =
        arena_copy(lowering->arena, (Text){(const char *)&selection, sizeof selection});
    lowering_skip(lowering);
    return settings && lower_to_owner(lowering, lowering->object) &&
           lower_map(lowering, give_degree, settings, 0, TYPE_BIT(LONG));
}

static bool lower_walk(Lowering *lowering, Step *step) {
    Hop hop = {.to_edges = text_ends_with(text_of(step->kind->name), text_of("E")),
               .most = UINT64_MAX,
               .labels = walk_labels(step)};
    TRY(walk_selection(lowering, step, walk_direction(step), &hop.selection));
    if (counts_degree(lowering)) {
        return lower_degree(lowering, hop.selection);
    }
    if (hop_is_sampled(lowering, &hop)) {
        return lower_sampled_hop(lowering, hop);
    }

    if (hop.to_edges && can_skip_edges(lowering, hop.selection.direction) &&
        rewrite_fires(lowering->plan, REWRITE_SKIP_EDGES)) {
        hop.to_edges = false;
        if (!step_is(lowering_peek(lowering), "count")) {
            lowering_skip(lowering);
        }
    }

    /* Whichever edges a limit keeps, it needs no more than that from any one vertex. */
    const Step *next = lowering_peek(lowering);
    if (step_is(next, "limit") && next->operands.count == 1 && step_value(next, 0).integer >= 0 &&
        lowering->scoped && rewrite_fires(lowering->plan, REWRITE_EARLY_LIMIT)) {
        hop.most = step_value(next, 0).word;
    }
    return lower_hop(lowering, hop);
}

static bool give_tail(const Row *row, Value *result) {
    *result = graph_tail(row->object);
    return row->object.type == VALUE_EDGE || row_refuse(row, "an edge");
}

static bool give_head(const Row *row, Value *result) {
    TRY(row->object.type == VALUE_EDGE || row_refuse(row, "an edge"));
    *result = graph_head(row->graph, row->object);
    return true;
}

static bool give_other_end(const Row *row, Value *result) {
    bool from_head = row->object.type == VALUE_EDGE &&
                     (value_reference(row->object).variant & VARIANT_FROM_HEAD);
    return from_head ? give_tail(row, result) : give_head(row, result);
}

static bool give_both_ends(const Row *row, Values *results) {
    Value ends[2];
    return give_tail(row, &ends[0]) && give_head(row, &ends[1]) &&
           VECTOR_PUSH(row->arena, results, ends[0]) && VECTOR_PUSH(row->arena, results, ends[1]);
}

static bool lower_ends(Lowering *lowering, Step *step) {
    Direction direction = step_is(step, "otherV") ? DIRECTION_NONE : walk_direction(step);
    LaneSet owned = lowering->stream.owned & LANE(lowering->object);
    TRY(direction == DIRECTION_OUT || lower_to_owner(lowering, lowering->object));
    TRY(direction == DIRECTION_BOTH
            ? lower_expand(lowering, give_both_ends, NULL, 0, TYPE_BIT(VERTEX))
            : lower_map(lowering,
                        direction == DIRECTION_OUT  ? give_tail
                        : direction == DIRECTION_IN ? give_head
                                                    : give_other_end,
                        NULL, 0, TYPE_BIT(VERTEX)));
    lowering->stream.owned |= direction == DIRECTION_OUT ? owned : 0;
    lowering->stream.repeats = true;
    return true;
}

enum {
    WALKS = STEP_AT_OWNER | STEP_SEARCHES
};

const StepKind NAVIGATE_STEPS[] = {
    {"out", "string/null*", NULL, "the heads of a vertex's out-edges with those labels", WALKS,
     .lower = lower_walk},
    {"in", "string/null*", NULL, "the tails of its in-edges", WALKS, .lower = lower_walk},
    {"both", "string/null*", NULL, "the other ends of its out-edges and in-edges", WALKS,
     .lower = lower_walk},
    {"to", "Direction string/null*", NULL, "as out(), in() or both(), by the direction", WALKS,
     .lower = lower_walk},
    {"outE", "string/null*", NULL, "a vertex's out-edges with those labels", WALKS,
     .lower = lower_walk},
    {"inE", "string/null*", NULL, "its in-edges", WALKS, .lower = lower_walk},
    {"bothE", "string/null*", NULL, "its out-edges and in-edges", WALKS, .lower = lower_walk},
    {"toE", "Direction string/null*", NULL, "as outE(), inE() or bothE(), by the direction", WALKS,
     .lower = lower_walk},
    {"outV", "", NULL, "the vertex that an edge leaves", .lower = lower_ends},
    {"inV", "", NULL, "the vertex that it enters", STEP_AT_OWNER, .lower = lower_ends},
    {"bothV", "", NULL, "both ends of an edge", STEP_AT_OWNER, .lower = lower_ends},
    {"toV", "Direction", NULL, "as outV(), inV() or bothV(), by the direction",
     .lower = lower_ends},
    {"otherV", "", NULL, "the end that an edge was not reached from", STEP_AT_OWNER,
     .lower = lower_ends},
    {NULL},
};
