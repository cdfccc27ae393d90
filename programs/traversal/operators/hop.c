#include "programs/traversal/operators/hop.h"

#include "programs/traversal/operators/edited_hop.h"
#include "programs/traversal/operators/exchange.h"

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

static bool multiply_by_degrees(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Hop *hop = run->settings;
    uint64_t *bulks;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, bulks, batch->count) && ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        VertexIndex vertex;
        TRY(hop_vertex(run, batch_get(batch, LANE_OBJECT, row), &vertex));
        bulks[row] =
            multiply_saturating(batch->bulks[row], hop_degree(run, &hop->selection, vertex));
        rows[count] = row;
        count += bulks[row] > 0;
    }
    batch->bulks = bulks;
    batch->filled &= run->op->live;
    return count == batch->count || batch_select(batch, rows, count);
}

static void refine_hop(Operator *op) {
    static const OperatorKind DEGREES = {"count from degrees", OPERATOR_STREAMING,
                                         .transform = multiply_by_degrees,
                                         .rewrite = REWRITE_DEGREES};
    op->kind = op->live & LANE(LANE_OBJECT) ? op->kind : &DEGREES;
}

static bool add_hop(Lowering *lowering, Hop hop) {
    static const OperatorKind HOP = {"hop", OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                     .expand = expand_hop, .refine = refine_hop};
    static const OperatorKind AS_WRITTEN = {"hop", OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                            .expand = expand_hop};
    return lowering_add(lowering,
                        (Operator){lowering->plan->as_written ? &AS_WRITTEN : &HOP,
                                   .reads = LANE(LANE_OBJECT), .writes = LANE(LANE_OBJECT)},
                        &hop, sizeof hop);
}

bool lower_hop(Lowering *lowering, Hop hop) {
    PhysicalProperties *stream = &lowering->stream;
    Operator **added;
    TRY(ALLOCATE(lowering->arena, added, 1) && lower_to_owner(lowering, LANE_OBJECT));
    TRY(stream->repeats ? lower_merge(lowering, false, added) : lower_rebalance(lowering));
    TRY(stream->order != ORDER_LOOSE || lower_forget(lowering, ~LANE(LANE_ORDER)));
    TRY((lowering->plan->topology_changed ? lower_edited_hop : add_hop)(lowering, hop));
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
