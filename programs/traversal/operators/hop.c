#include "programs/traversal/operators/hop.h"

#include "programs/traversal/operators/edited_hop.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/merge.h"
#include "programs/traversal/operators/rowwise.h"

static void add_neighbours(const Projection *projection, const Hop *hop, VertexIndex vertex,
                           Side side, EdgeRange range, Value *objects) {
    const Mirrors mirrors = projection->mirrors;
    const VertexIndex *neighbours = projection->sides[side].neighbours;
    EdgeIndex first = projection->sides[side].starts[vertex];
    for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
        *objects++ = !hop->to_edges     ? graph_vertex(mirrors_handle(&mirrors, neighbours[edge]))
                     : side == SIDE_OUT ? graph_edge(handle_of(mirrors.rank, vertex),
                                                     (uint32_t)(edge - first), false)
                                        : graph_edge(mirrors_handle(&mirrors, neighbours[edge]),
                                                     projection->in_ordinals[edge], true);
    }
}

/* Adds what fits of a row's edges, from the expansion's position on. True once none is left. */
static bool follow_edges(const OperatorState *run, const Hop *hop, VertexIndex vertex,
                         Expansion *expansion, ExpandOutput *expanded) {
    const Projection *projection = run->graph->projection;
    uint64_t skipped = expansion->position;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        for (size_t i = 0; direction_has(hop->selection.direction, side) &&
                           i < edge_selection_ranges(&hop->selection);
             i++) {
            EdgeRange range =
                edge_selection_range(&hop->selection, &projection->sides[side], vertex, i);
            uint64_t passed = SMALLER(skipped, range.end - range.begin);
            skipped -= passed;
            range.begin += passed;
            uint64_t left = SMALLER(range.end - range.begin, hop->most - expansion->position);
            uint64_t taken = SMALLER(left, expanded->room - expanded->count);
            add_neighbours(projection, hop, vertex, side,
                           (EdgeRange){range.begin, range.begin + taken},
                           expanded->objects + expanded->count);
            for (uint64_t k = 0; k < taken; k++) {
                expanded->parents[expanded->count + k] = (uint32_t)expansion->row;
            }
            expanded->count += taken;
            expansion->position += taken;
            TRY(taken == left);
        }
    }
    return true;
}

Value hop_end(const OperatorState *run, const Hop *hop, VertexIndex vertex, uint64_t place) {
    Hop whole = {hop->selection, hop->to_edges, UINT64_MAX};
    Value end = ABSENT_VALUE;
    follow_edges(run, &whole, vertex, &(Expansion){.position = place},
                 &(ExpandOutput){.objects = &end, .parents = &(uint32_t){0}, .room = 1});
    return end;
}

static bool expand_hop(OperatorState *run, Expansion *expansion, int thread, Batch **output) {
    (void)thread;
    Batch *input = expansion->input;
    ExpandOutput expanded;
    TRY(expand_output_begin(run, input, UINT64_MAX, &expanded));
    for (; expansion->row < input->count; expansion->row++, expansion->position = 0) {
        VertexIndex vertex;
        TRY(hop_vertex(run, batch_get(input, LANE_OBJECT, expansion->row), &vertex));
        if (run_wants(run, input, expansion->row) &&
            !follow_edges(run, run->settings, vertex, expansion, &expanded)) {
            break;
        }
    }
    return expand_output_end(run, &expanded, output);
}

static uint64_t count_edges(const OperatorState *run, const Batch *batch, size_t row,
                            VertexIndex vertex) {
    (void)batch;
    (void)row;
    return hop_degree(run, &((const Hop *)run->settings)->selection, vertex);
}

static bool multiply_by_degrees(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    return hop_multiply(run, batch, count_edges);
}

static const OperatorKind PLAIN_HOP = {"hop", OPERATOR_PASSES | OPERATOR_EXPANDS,
                                       .expand = expand_hop};
static const OperatorKind DEGREE_HOP = {"count from degrees", OPERATOR_PASSES,
                                        .transform = multiply_by_degrees,
                                        .rewrite = REWRITE_DEGREES};

static LaneSet analyse_hop(Plan *plan, Operator *op) {
    subplan_analyse(plan, op->children.items[0], LANE(LANE_OBJECT));
    return 0;
}

static void refine_hop(Operator *op) {
    const Hop *hop = op->settings;
    bool dense = op->live == LANE(LANE_OBJECT) && !hop->to_edges && hop->most == UINT64_MAX;
    op->kind = dense ? &FRONTIER_HOP : op->live & LANE(LANE_OBJECT) ? &PLAIN_HOP : &DEGREE_HOP;
    op->children.count = dense;
}

static bool add_hop(Lowering *lowering, Hop hop) {
    static const OperatorKind UNDECIDED = {"hop", OPERATOR_PASSES | OPERATOR_EXPANDS,
                                           .expand = expand_hop, .analyse = analyse_hop,
                                           .refine = refine_hop};
    const Operator plain = {&PLAIN_HOP, .reads = LANE(LANE_OBJECT), .writes = LANE(LANE_OBJECT)};
    Operator op = plain;
    if (!lowering->plan->as_written) {
        Lowering sparse;
        op.kind = &UNDECIDED;
        TRY(lowering_branch(lowering, &op, &sparse));
        TRY(lowering_add(&sparse, plain, &hop, sizeof hop) && lower_rejoin(&sparse));
    }
    return lowering_add(lowering, op, &hop, sizeof hop);
}

bool lower_hop(Lowering *lowering, Hop hop) {
    PhysicalProperties *stream = &lowering->stream;
    Operator **added;
    TRY(ALLOCATE(lowering->arena, added, 1) && lower_to_owner(lowering, LANE_OBJECT));
    TRY(stream->repeats ? lower_merge(lowering, false, added) : lower_rebalance(lowering));
    TRY(stream->order != ORDER_LOOSE || lower_forget(lowering, ~LANE(LANE_ORDER)));
    TRY((lowering->plan->reshaped ? lower_edited_hop : add_hop)(lowering, hop));
    *added = lowering->subplan->operators.items[lowering->subplan->operators.count - 1];
    lowering_note_hop(lowering, &hop);
    return true;
}

void lowering_note_hop(Lowering *lowering, const Hop *hop) {
    PhysicalProperties *stream = &lowering->stream;
    lowering->graph->named |= hop->to_edges ? hop->selection.direction : DIRECTION_NONE;
    lowering_assign(lowering, LANE_OBJECT, hop->to_edges ? TYPE_BIT(EDGE) : TYPE_BIT(VERTEX));
    stream->owned |=
        hop->to_edges && hop->selection.direction == DIRECTION_OUT ? LANE(LANE_OBJECT) : 0;
    stream->order = stream->order == ORDER_KEYED ? ORDER_KEYED : ORDER_NONE;
    stream->repeats = !hop->to_edges;
}
