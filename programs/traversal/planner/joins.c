#include "programs/traversal/planner/joins.h"

#include "base/cluster.h"
#include "programs/traversal/planner/pushdown.h"
#include <math.h>

enum {
    /* If a pipeline begins with at most this many rows on each rank, the rows that they expand to
     * are redistributed among the threads. */
    FEW_ROWS_PER_THREAD = 16,
    BYTES_PER_HASHED_ROW = 80, /* The peak, while the table is built. */
    TALLY_GAIN = 4,            /* Counting this many codes costs about as much as making one row. */
};

static bool add_filter(Placement *placement, ExpressionId condition) {
    TRY(push_down_test(placement, condition) && placement_need(placement, condition));
    placement->rows = fmax(placement->rows * placement->graph->selectivities[condition],
                           fmin(placement->rows, placement->least_rows));
    return placement_add(placement, (VectorOperator){&FILTER, .key = condition});
}

/* Applies those of the pending conditions that need no join and can be decided, the most selective
 * first. */
static bool add_filters(Placement *placement, ExpressionSet bound, ExpressionSet *pending) {
    for (;;) {
        ExpressionId best = 0;
        EXPRESSIONS_EACH(id, *pending) {
            const Expression *condition = &placement->plan->expressions[id];
            best = !condition->joins && !(condition->variables & ~bound) &&
                           (!best || placement->graph->selectivities[id] <
                                         placement->graph->selectivities[best])
                       ? id
                       : best;
        }
        if (!best) {
            return true;
        }
        *pending &= ~ONLY(best);
        TRY(add_filter(placement, best));
    }
}

static void note_vertex(Placement *placement, ExpressionId vertex) {
    code_set_hull(&placement->graph->domains.of[vertex], &placement->ranges[vertex].least,
                  &placement->ranges[vertex].most);
    placement->newest = vertex;
    placement->local &= ~ONLY(vertex);
}

static bool add_scan(Placement *placement, ExpressionId vertex) {
    const VertexStatistics *statistics = placement->graph->vertices[vertex];
    note_vertex(placement, vertex);
    placement->local = ONLY(vertex);
    placement->rows = statistics->scanned;
    placement->source_rows = statistics->moments[0];
    return placement_add(
        placement,
        (VectorOperator){&SCAN_VERTICES, vertex, .domain = placement->graph->domains.of[vertex],
                         .is_indexed = statistics->is_indexed, .slots = statistics->slots,
                         .slot_count = statistics->slot_count, .writes = ONLY(vertex)});
}

static bool redistribute_among_threads(Placement *placement) {
    const Context *context = placement->plan->access->context;
    if (placement->source_rows > FEW_ROWS_PER_THREAD * context->ranks ||
        placement->rows < 2 * placement->source_rows) {
        return true;
    }
    placement->source_rows = placement->rows;
    return placement_add(placement, (VectorOperator){&EXCHANGE});
}

static ExpressionId end_of(const Placement *placement, ExpressionId edge, int end) {
    return placement->plan->expressions[edge].operands[end];
}

static bool restrict_labels(Placement *placement, ExpressionId vertex, const Relation *relation) {
    CodeSet domain = placement->graph->domains.of[vertex];
    note_vertex(placement, vertex);
    return code_set_includes(&domain, &relation->far) ||
           (code_set_index(placement->plan->arena, &domain,
                           placement->plan->expressions[vertex].encoding.most) &&
            placement_add(placement, (VectorOperator){&RESTRICT, .key = vertex, .domain = domain}));
}

/* Adds an operator that reads the row of one end of an edge, after moving the rows to that end's
 * owner. */
static bool add_edge_operator(Placement *placement, ExpressionId edge, int end, double rows,
                              VectorOperator op) {
    op.result = edge;
    op.key = end_of(placement, edge, end);
    op.at_owner = true;
    TRY(placement_move(placement, op.key));
    op.relation = placement->relations[edge] = placement->graph->relations[edge][end];
    placement->rows = rows * placement->scale;
    return placement_add(placement, op);
}

static bool add_probe(Placement *placement, ExpressionId edge, int end, double rows) {
    ExpressionId far = end_of(placement, edge, !end);
    return add_edge_operator(
        placement, edge, end, rows,
        (VectorOperator){&EXPAND, .sought = far, .reads = ONLY(far), .writes = ONLY(edge)});
}

static bool add_expansion(Placement *placement, const JoinStep *step) {
    ExpressionId edge = step->subject;
    ExpressionId far = end_of(placement, edge, !step->end);
    const Relation *relation = placement->graph->relations[edge][step->end];
    if (step->counts) {
        ExpressionSet excluded =
            expressions_variables(placement->plan, step->exclusions) & ~ONLY(far);
        return add_edge_operator(placement, edge, step->end, step->produced,
                                 (VectorOperator){&COUNT_EDGES, .excluded = excluded,
                                                  .reads = excluded, .writes = ONLY(BULK_ID)});
    }
    return placement_move(placement, end_of(placement, edge, step->end)) &&
           redistribute_among_threads(placement) &&
           add_edge_operator(placement, edge, step->end, step->produced,
                             (VectorOperator){&EXPAND, .writes = ONLY(edge)}) &&
           placement_add(placement,
                         (VectorOperator){&FETCH, far, edge, .column = &relation->neighbours,
                                          .relation = relation, .writes = ONLY(far)}) &&
           restrict_labels(placement, far, relation);
}

/* An expansion before an aggregate of all rows can become TALLY_EDGES if just one narrow attribute
 * of its edge is read. Returns that attribute if this pays, and otherwise 0. */
static ExpressionId find_tallied(const Placement *placement, const BlockPlan *plan,
                                 const JoinStep *step, ExpressionSet pending) {
    const JoinGraph *graph = &plan->graph;
    ExpressionSet read =
        expressions_sources(graph->plan, pending | query_block_operands(plan->block));
    if (plan->block->ending != ENDING_AGGREGATE || placement->scope || step->counts ||
        step + 1 < plan->order.steps.items + plan->order.steps.count ||
        expressions_count(read) != 1) {
        return 0;
    }

    const Expression *value = &graph->plan->expressions[expressions_first(read)];
    bool suits = value->kind == EXPRESSION_ATTRIBUTE && value->operands[0] == step->subject &&
                 value->encoding.most <= UINT16_MAX &&
                 code_set_includes(&graph->domains.of[end_of(placement, step->subject, !step->end)],
                                   &graph->relations[step->subject][step->end]->far);
    bool pays = step->rows > step->produced / TALLY_GAIN + (double)value->encoding.most;
    return suits && pays ? expressions_first(read) : 0;
}

static bool add_tally(Placement *placement, const JoinStep *step, ExpressionId id) {
    const Expression *value = &placement->plan->expressions[id];
    VectorOperator op = {&TALLY_EDGES, .sought = id, .writes = ONLY(id) | ONLY(BULK_ID)};
    const EdgeColumn *edges;
    TRY(edges = attribute_of_edges(value->attribute,
                                   placement->graph->relations[step->subject][step->end]));
    op.column = &edges->codes;

    TRY(placement_move(placement, end_of(placement, step->subject, step->end)) &&
        redistribute_among_threads(placement) &&
        add_edge_operator(placement, step->subject, step->end, (double)value->encoding.most, op));
    placement->available = op.writes;
    placement->local = 0;
    return true;
}

static bool add_multiplication(Placement *placement, const JoinStep *step) {
    ExpressionId far = end_of(placement, step->subject, !step->end);
    const Relation *relation = placement->graph->relations[step->subject][step->end];
    VectorOperator op = {&MULTIPLY, .writes = ONLY(far) | ONLY(BULK_ID)};
    TRY((op.other_relation = relation_open(placement->plan->access, relation->edge_set->labels,
                                           direction_reverse(relation->direction))) &&
        add_edge_operator(placement, step->subject, step->end, step->produced, op));
    placement->available = op.writes;
    placement->source_rows = placement->rows;
    TRY(restrict_labels(placement, far, relation));
    placement->local = ONLY(far);
    return true;
}

static bool add_reach(Placement *placement, const JoinStep *step) {
    ExpressionId near = end_of(placement, step->subject, step->end);
    ExpressionId far = end_of(placement, step->subject, !step->end);
    const Relation *relation = placement->graph->relations[step->subject][step->end];
    ExpressionSet vertices = expressions_of_kind(placement->plan, step->kept, EXPRESSION_VERTEX);
    VectorLookup *lists;
    TRY(ALLOCATE_ZEROED(placement->plan->arena, lists, 1) && placement_prefetch(placement, false) &&
        ((step->kept & placement->local) ||
         placement_move(placement, expressions_first(vertices ? vertices : step->kept))) &&
        placement_add(placement, (VectorOperator){&GROUP_LISTS, .key = near, .lookup = lists,
                                                  .relation = relation}));
    placement->source_rows = placement->rows;
    placement->rows = step->produced * placement->scale;
    placement->local &= step->kept;
    return placement_add(placement,
                         (VectorOperator){&REACH, step->subject, .sought = far, .lookup = lists,
                                          .relation = relation, .reads = step->kept,
                                          .writes = ONLY(far) | ONLY(BULK_ID)}) &&
           restrict_labels(placement, far, relation);
}

static bool add_intersection(Placement *placement, const JoinStep *step) {
    ExpressionId near = end_of(placement, step->subject, step->end);
    ExpressionId far = end_of(placement, step->subject, !step->end);
    ExpressionId anchor = end_of(placement, step->partner, step->partner_end);
    const Relation *scanned = placement->graph->relations[step->subject][step->end];
    const Relation *marked = placement->graph->relations[step->partner][step->partner_end];
    VectorLookup *borrowed;
    TRY(placement_move(placement, anchor) && ALLOCATE_ZEROED(placement->plan->arena, borrowed, 1));
    TRY(placement->plan->access->context->ranks == 1 || expressions_have(placement->local, near)
            ? redistribute_among_threads(placement)
            : placement_add(placement, (VectorOperator){&BORROW_ROWS, .key = near,
                                                        .lookup = borrowed, .relation = scanned}) !=
                  NULL);
    placement->rows = step->produced * placement->scale;
    TRY(placement_add(placement,
                      (VectorOperator){&INTERSECT, far, anchor, near, true, .lookup = borrowed,
                                       .relation = marked, .other_relation = scanned,
                                       .reads = ONLY(near), .writes = ONLY(far)}) &&
        restrict_labels(placement, far, scanned));
    /* An intersection gives each vertex once, so parallel edges, and edges that are read, need a
     * probe. */
    return ((marked->simple && !expressions_have(step->probed, step->partner)) ||
            add_probe(placement, step->partner, step->partner_end, step->produced)) &&
           ((scanned->simple && !expressions_have(step->probed, step->subject)) ||
            add_probe(placement, step->subject, step->end, step->produced));
}

static bool table_fits(const Placement *placement, double rows, bool *fits) {
    Context *context = placement->plan->access->context;
    Reducer room = {REDUCE_MIN, .word = spill_allowance_of(context, context->budget.limit)};
    TRY(cluster_reduce(context, &room, 1));
    *fits = rows / context->ranks * BYTES_PER_HASHED_ROW <= (double)room.word;
    return true;
}

/* The build side scans and filters the new vertices. The id of the equality serves as the variable
 * for a position in its table. */
static bool add_hash_join(Placement *placement, const JoinStep *step, ExpressionSet *pending) {
    const Expression *equality = &placement->plan->expressions[step->subject];
    ExpressionId built = equality->operands[step->end];
    ExpressionId probing = equality->operands[!step->end];
    ExpressionId vertex = expressions_first(placement->plan->expressions[built].variables);
    Placement *child;
    VectorLookup *lookup;
    TRY((child = placement_new(placement->plan)) &&
        ALLOCATE_ZEROED(placement->plan->arena, lookup, 1));
    child->graph = placement->graph;
    *pending &= ~ONLY(step->subject);
    ExpressionSet own = *pending & join_graph_conditions_on(placement->graph, vertex);
    *pending &= ~own;
    child->least_rows = child->graph->vertices[vertex]->moments[0];
    TRY(add_scan(child, vertex) && add_filters(child, ONLY(vertex), &own) &&
        placement_need(child, built) && placement_move(child, built));
    TRY(placement_need(placement, probing) && placement_move(placement, probing));

    VectorOperator join = {&EXPAND, step->subject,    probing,
                           vertex,  .lookup = lookup, .writes = ONLY(step->subject)};
    bool fits;
    TRY(table_fits(placement, child->least_rows, &fits));
    if (fits) {
        join.child = child->physical;
        join.child_results = ONLY(vertex) | ONLY(built);
        TRY(placement_add(child, (VectorOperator){&COLLECT}));
    } else {
        TRY(placement_add(child, (VectorOperator){&END_BUILD_SIDE, .key = built, .sought = vertex,
                                                  .lookup = lookup, .reads = ONLY(vertex)}) &&
            placement_add(placement, (VectorOperator){&PARTITION_JOIN, .key = probing,
                                                      .lookup = lookup, .child = child->physical}));
    }

    placement->rows = step->produced * placement->scale;
    note_vertex(placement, vertex);
    TRY(placement_add(placement, join));
    placement->available &= ~ONLY(step->subject);
    return placement_add(placement,
                         (VectorOperator){&FETCH, vertex, step->subject, .column = &lookup->column,
                                          .writes = ONLY(vertex)});
}

/* Merges equal rows. Values that can be recomputed from available variables are dropped first,
 * since they would only lengthen the key. */
static bool add_merge(Placement *placement, ExpressionId home) {
    TRY(placement_prefetch(placement, false));
    EXPRESSIONS_EACH(id, placement->available & ~ONLY(BULK_ID)) {
        const Expression *expression = &placement->plan->expressions[id];
        placement->available &=
            expression->variables == ONLY(id) || (expression->variables & ~placement->available)
                ? ~(ExpressionSet)0
                : ~ONLY(id);
    }
    return placement_aggregate(placement, (VectorOperator){.writes = ONLY(BULK_ID)}, home);
}

/* The vertex from which the next join after `step` starts, if it is available; else 0. */
static ExpressionId next_vertex(const Placement *placement, const JoinOrder *order,
                                const JoinStep *step) {
    while (++step < order->steps.items + order->steps.count) {
        if (step->method == JOIN_EXPAND || step->method == JOIN_PROBE ||
            step->method == JOIN_MULTIPLY) {
            ExpressionId vertex = placement->plan->expressions[step->subject].operands[step->end];
            return expressions_have(placement->available, vertex) ? vertex : 0;
        }
    }
    return 0;
}

bool joins_add_pattern(Placement *placement, const BlockPlan *plan) {
    ExpressionSet pending = plan->graph.pattern.conditions;
    ExpressionSet bound = plan->graph.inputs;
    placement->graph = &plan->graph;
    TRY((plan->order.steps.count && plan->order.steps.items->method == JOIN_SCAN) ||
        add_filters(placement, bound, &pending));
    VECTOR_EACH(step, &plan->order.steps) {
        switch (step->method) {
        case JOIN_SCAN:
            TRY(add_scan(placement, step->subject));
            break;
        case JOIN_HASH:
            TRY(add_hash_join(placement, step, &pending));
            break;
        case JOIN_FILTER:
            pending &= ~ONLY(step->subject);
            TRY(add_filter(placement, step->subject));
            break;
        case JOIN_PROBE:
            TRY(add_probe(placement, step->subject, step->end, step->produced));
            break;
        case JOIN_MULTIPLY:
            TRY(add_multiplication(placement, step));
            break;
        case JOIN_REACH:
            TRY(add_reach(placement, step));
            break;
        case JOIN_INTERSECT:
            TRY(add_intersection(placement, step));
            break;
        default: {
            ExpressionId tallied = find_tallied(placement, plan, step, pending);
            pending &= ~step->exclusions;
            TRY(tallied ? add_tally(placement, step, tallied) : add_expansion(placement, step));
        }
        }
        bound |= expressions_of_kind(placement->plan, placement->available, EXPRESSION_VERTEX) |
                 ((ONLY(step->subject) | ONLY(step->partner)) & plan->graph.pattern.edges);
        placement->least_rows = step->merges ? 0 : step->rows * placement->scale;
        TRY(add_filters(placement, bound, &pending));
        placement->least_rows = 0;
        placement->rows = step->rows * placement->scale;
        TRY(!step->merges || add_merge(placement, next_vertex(placement, &plan->order, step)));
    }
    return true;
}
