#include "programs/traversal/planner/placement.h"

enum {
    /* With fewer rows, sending them is quicker than replicating a column. */
    FEWEST_ROWS_FOR_REPLICA = 256
};

Placement *placement_new(LogicalPlan *plan) {
    Placement *placement;
    if (!ALLOCATE_ZEROED(plan->arena, placement, 1) ||
        !ALLOCATE_ZEROED(plan->arena, placement->physical, 1)) {
        return NULL;
    }
    placement->plan = plan;
    placement->scale = 1;
    for (ExpressionId id = 0; id < plan->count; id++) {
        placement->ranges[id].most = plan->expressions[id].encoding.most;
    }
    return placement;
}

Placement *placement_continue(const Placement *outer) {
    Placement *placement =
        (Placement *)arena_copy(outer->plan->arena, (Text){(const char *)outer, sizeof *outer});
    return placement && ALLOCATE_ZEROED(outer->plan->arena, placement->physical, 1) ? placement
                                                                                    : NULL;
}

VectorOperator *placement_add(Placement *placement, VectorOperator op) {
    Arena *arena = placement->plan->arena;
    VectorOperator *added;
    if (!ALLOCATE(arena, added, 1) || !VECTOR_PUSH(arena, &placement->physical->operators, added)) {
        return NULL;
    }
    op.reads |= op.key && op.kind != &APPLY && op.kind != &AGGREGATE ? ONLY(op.key) : 0;
    op.weighted = expressions_have(placement->available, BULK_ID);
    op.estimate = placement->rows;
    placement->available |= op.writes;
    *added = op;
    return added;
}

static bool has_one_rank(const Placement *placement) {
    return placement->plan->access->context->ranks == 1;
}

static bool fetch(Placement *placement, ExpressionId id, ExpressionId key,
                  const CodeColumn *column) {
    return column &&
           placement_add(placement, (VectorOperator){&FETCH, id, key, .at_owner = column->shift > 0,
                                                     .column = column, .writes = ONLY(id)});
}

static bool may_replicate(const Placement *placement, const CodeColumn *owned) {
    const Context *context = placement->plan->access->context;
    return owned->count << owned->shift <= context->chunk_sizes.replica_values;
}

static bool need_attribute(Placement *placement, ExpressionId id) {
    Attribute *attribute = placement->plan->expressions[id].attribute;
    ExpressionId element = placement->plan->expressions[id].operands[0];
    const CodeColumn *owned;
    const EdgeColumn *edges;
    if (attribute->kind == KIND_EDGE) {
        return expressions_have(placement->available, element) &&
               (edges = attribute_of_edges(attribute, placement->relations[element])) &&
               fetch(placement, id, element, &edges->codes);
    }
    TRY(placement_need(placement, element) && (owned = attribute_of_owned(attribute)));
    if (!has_one_rank(placement) && !expressions_have(placement->local, element) &&
        may_replicate(placement, owned) && placement->rows >= FEWEST_ROWS_FOR_REPLICA) {
        return fetch(placement, id, element, attribute_replicate(attribute));
    }
    return placement_move(placement, element) && fetch(placement, id, element, owned);
}

bool placement_prefetch(Placement *placement, bool leaving) {
    const LogicalPlan *plan = placement->plan;
    for (ExpressionId id = 1; id < plan->count; id++) {
        const Expression *expression = &plan->expressions[id];
        ExpressionId element = expression->operands[0];
        const CodeColumn *owned;

        if (expression->kind != EXPRESSION_ATTRIBUTE ||
            !expressions_have(placement->available, element)) {
            continue;
        }
        if (expression->attribute->kind == KIND_EDGE) {
            TRY(placement_need(placement, id));
        } else if (leaving && expressions_have(placement->local, element)) {
            TRY((owned = attribute_of_owned(expression->attribute)) &&
                (may_replicate(placement, owned) || placement_need(placement, id)));
        }
    }
    placement->available &= ~expressions_of_kind(plan, placement->available, EXPRESSION_EDGE);
    return true;
}

bool placement_move(Placement *placement, ExpressionId key) {
    if (has_one_rank(placement) || expressions_have(placement->local, key)) {
        return true;
    }
    TRY(placement_prefetch(placement, true) &&
        placement_add(placement, (VectorOperator){&EXCHANGE, .key = key}));
    placement->local =
        placement->plan->expressions[key].encoding.type == VALUE_VERTEX ? ONLY(key) : 0;
    placement->source_rows = placement->rows;
    return true;
}

bool placement_copy(Placement *placement, ExpressionId from, ExpressionId to) {
    TRY(placement_need(placement, from));
    placement->ranges[to] = placement->ranges[from];
    placement->local =
        (placement->local & ~ONLY(to)) | (expressions_have(placement->local, from) ? ONLY(to) : 0);
    return placement_add(placement, (VectorOperator){&COMPUTE, to, from, .writes = ONLY(to)});
}

bool placement_aggregate(Placement *placement, VectorOperator op, ExpressionId home) {
    op.kind = &AGGREGATE;
    op.key = home;
    op.at_owner = home && !op.child && expressions_have(placement->local, home);
    op.reads |= home && !op.block      ? ONLY(home)
                : placement->scope_key ? ONLY(placement->scope_key)
                                       : 0;
    placement->source_rows = placement->rows;
    placement->local = home ? ONLY(home) : 0;
    return (op.ranges = (const CodeRange *)arena_copy(
                placement->plan->arena,
                (Text){(const char *)placement->ranges, sizeof placement->ranges})) &&
           placement_add(placement, op);
}

static bool need_adjacency(Placement *placement, ExpressionId id) {
    const ExpressionId *ends = placement->plan->expressions[id].operands;
    int end = join_graph_probe_end(placement->graph, id, placement->newest);
    end ^= !expressions_have(placement->local, ends[end]) &&
           expressions_have(placement->local, ends[!end]) && !has_one_rank(placement);
    return placement_move(placement, ends[end]) &&
           placement_add(placement,
                         (VectorOperator){&FIND_EDGE, id, ends[end], ends[!end], true,
                                          .relation = placement->graph->relations[id][end],
                                          .reads = ONLY(ends[!end]), .writes = ONLY(id)});
}

static bool is_condition(const Expression *join) {
    return join->block->aggregation.measure == MEASURE_NONE;
}

/* Adds a subquery that runs once. Aggregates by vertex stay on the vertices' owners. Conditions,
 * and aggregates by any other key, are copied to all ranks. */
static bool need_independent(Placement *placement, ExpressionId id, const BlockPlan *blocks) {
    const Expression *join = &placement->plan->expressions[id];
    bool is_member = join->kind == EXPRESSION_MEMBER;
    ExpressionId key = is_member ? join->operands[0] : expressions_first(join->variables);
    ExpressionId group = is_member ? join->block->aggregation.groups[0] : key;
    bool at_owner =
        !is_condition(join) && placement->plan->expressions[key].encoding.type == VALUE_VERTEX;
    Placement *child;
    VectorLookup *lookup;
    TRY((child = placement_new(placement->plan)) &&
        ALLOCATE_ZEROED(placement->plan->arena, lookup, 1));
    child->scope_key = is_member ? 0 : key;
    child->scope = is_member ? 0 : ONLY(key);
    TRY(planner_add_blocks(child, blocks, is_condition(join) ? 0 : id));
    VectorOperator *aggregate =
        child->physical->operators.items[child->physical->operators.count - 1];
    CodeRange range = child->ranges[group];
    uint32_t shift = at_owner ? placement->plan->access->numbering.rank_bits : 0;
    aggregate->at_owner |= is_condition(join);
    lookup->column = (CodeColumn){
        .shift = shift,
        .first = range.least >> shift,
        .count = 64 * bitmap_words((range.most >> shift) - (range.least >> shift) + 1)};
    TRY(placement_add(child, (VectorOperator){&COLLECT}) && placement_need(placement, key) &&
        (!at_owner || placement_move(placement, key)));
    return placement_add(
        placement,
        (VectorOperator){&FETCH, id, key, group, at_owner, .column = &lookup->column,
                         .lookup = lookup, .child = child->physical,
                         .child_results = ONLY(group) | (is_condition(join) ? 0 : ONLY(id)),
                         .writes = ONLY(id)});
}

static bool need_correlated(Placement *placement, ExpressionId id, const BlockPlan *blocks) {
    const Expression *join = &placement->plan->expressions[id];
    ExpressionId number = join->row_number;
    ExpressionSet edges =
        expressions_of_kind(placement->plan, placement->available, EXPRESSION_EDGE);
    Placement *child;
    VectorLookup *lookup;

    TRY(placement_prefetch(placement, false) && (child = placement_continue(placement)) &&
        ALLOCATE_ZEROED(placement->plan->arena, lookup, 1));
    placement->available |= edges;
    child->available = child->scope = (child->available & ~ONLY(BULK_ID)) | ONLY(number);
    child->scope_key = number;
    child->local |= ONLY(number);
    child->source_rows = child->rows;
    child->scale = child->rows / TYPICAL_ROWS;
    TRY(planner_add_blocks(child, blocks, is_condition(join) ? 0 : id) &&
        placement_add(child, (VectorOperator){&COLLECT}));
    placement->source_rows = placement->rows;
    return placement_add(
               placement,
               (VectorOperator){&APPLY, id, number, .lookup = lookup, .child = child->physical,
                                .child_results = ONLY(number) | (is_condition(join) ? 0 : ONLY(id)),
                                .writes = ONLY(number)}) &&
           placement_add(placement, (VectorOperator){&FETCH, id, number, .column = &lookup->column,
                                                     .writes = ONLY(id)});
}

bool placement_need(Placement *placement, ExpressionId id) {
    const Expression *expression = &placement->plan->expressions[id];
    ExpressionSet operands = 0;
    if (expressions_have(placement->available, id)) {
        return true;
    }
    switch (expression->kind) {
    case EXPRESSION_VERTEX:
    case EXPRESSION_EDGE:
    case EXPRESSION_INPUT:
        return fail(placement->plan->access->context, ERROR_INTERNAL,
                    "a plan reads a variable that is not bound");
    case EXPRESSION_ATTRIBUTE:
        return need_attribute(placement, id);
    case EXPRESSION_COPY:
        return placement_copy(placement, expression->operands[0], id);
    case EXPRESSION_ADJACENT:
        return need_adjacency(placement, id);
    case EXPRESSION_MEMBER:
    case EXPRESSION_SUBQUERY: {
        const SubqueryPlans *plans = placement->graph->subqueries[id];
        return subquery_runs_independently(plans, placement->rows)
                   ? need_independent(placement, id, plans->independent)
                   : need_correlated(placement, id, plans->correlated);
    }
    default:
        for (int i = 0; i < expression->count; i++) {
            operands |= ONLY(expression->operands[i]);
        }
        return placement_need_all(placement, operands) &&
               placement_add(placement,
                             (VectorOperator){&COMPUTE, id, .reads = operands, .writes = ONLY(id)});
    }
}

/* Expressions that read only local vertices come first, since the others may move the rows. */
bool placement_need_all(Placement *placement, ExpressionSet ids) {
    EXPRESSIONS_EACH(id, ids) {
        TRY((placement->plan->expressions[id].variables & ~placement->local) ||
            placement_need(placement, id));
    }
    EXPRESSIONS_EACH(id, ids) {
        TRY(placement_need(placement, id));
    }
    return true;
}
