#include "programs/traversal/planner/liveness.h"

#include "programs/traversal/physical/operators.h"

/* Whatever else is read after an aggregate becomes a key too. A merge has only such keys, and in a
 * subquery they are the values of the outer row. */
static bool analyse_aggregate(VectorOperator *op) {
    Aggregation *aggregation = &op->aggregation;
    ExpressionSet needs;
    ExpressionSet made = op->samples;
    *aggregation =
        op->block ? op->block->aggregation
                  : (Aggregation){.measure = expressions_have(op->live, BULK_ID) ? MEASURE_COUNT
                                                                                 : MEASURE_NONE};
    aggregation->result = op->result;
    for (int i = 0; i < aggregation->key_count; i++) {
        made |= ONLY(aggregation->groups[i]);
    }
    EXPRESSIONS_EACH(id, (op->live | op->reads) & ~made & ~ONLY(op->result) & ~ONLY(BULK_ID)) {
        TRY(aggregation->key_count < MOST_OPERANDS);
        aggregation->keys[aggregation->key_count] = aggregation->groups[aggregation->key_count] =
            id;
        aggregation->key_count++;
    }

    bool weighs = op->weighted && aggregation->measure >= MEASURE_COUNT &&
                  aggregation->measure <= MEASURE_MEAN;
    op->live_before = op->samples | (weighs ? ONLY(BULK_ID) : 0) |
                      (aggregation->operand ? ONLY(aggregation->operand) : 0);
    for (int i = 0; i < aggregation->key_count; i++) {
        op->live_before |= ONLY(aggregation->keys[i]);
    }
    return !op->child || liveness_analyse(op->child, op->child_results, &needs);
}

/* Whether only the set of vertices that leave the loop matters, so that no vertex needs a second
 * visit. */
static bool needs_one_visit(const VectorOperator *loop, ExpressionSet carried) {
    const Recursion *recursion = &loop->block->recursion;
    bool bounded = false;
    bool emits_all = false;
    for (int i = 0; i < recursion->exit_count; i++) {
        bounded |= !recursion->exits[i].stays && !recursion->exits[i].condition;
        emits_all |= recursion->exits[i].stays && !recursion->exits[i].condition;
    }
    return (carried | loop->live) == ONLY(recursion->current) && (!bounded || emits_all);
}

static bool analyse_loop(VectorOperator *op) {
    const Recursion *recursion = &op->block->recursion;
    ExpressionSet carried =
        (op->live & ~ONLY(recursion->level) & ~(op->weighted ? 0 : ONLY(BULK_ID))) |
        ONLY(recursion->current);
    ExpressionSet needs = 0;
    do {
        carried |= needs;
        VECTOR_EACH(inner, &op->child->operators) {
            (*inner)->dropped = (*inner)->kind == &VISIT_ONCE && !recursion->visits_once &&
                                !needs_one_visit(op, carried);
        }
        TRY(liveness_analyse(op->child, carried | recursion_conditions(recursion, false), &needs));
    } while (needs & ~carried);
    op->live_before = carried | recursion_conditions(recursion, true);
    return true;
}

static bool analyse_union(VectorOperator *op) {
    op->live_before = 0;
    VECTOR_EACH(branch, &op->branches) {
        ExpressionSet needs;
        TRY(liveness_analyse(*branch, op->live, &needs));
        op->live_before |= needs;
    }
    return true;
}

static bool analyse_children(VectorOperator *op) {
    ExpressionSet needs = 0;
    if (op->kind == &APPLY) {
        TRY(liveness_analyse(op->child, op->child_results, &needs));
        op->live_before |= needs & ~ONLY(op->key);
        return true;
    }
    return liveness_analyse(op->child, op->child_results, &needs);
}

static bool analyse(VectorOperator *op) {
    if (op->kind == &AGGREGATE) {
        return analyse_aggregate(op);
    }
    if (op->kind == &UNION_BRANCHES) {
        return analyse_union(op);
    }
    if (op->kind == &LOOP_LEVELS) {
        return analyse_loop(op);
    }
    if (op->kind == &COMPUTE || op->kind == &FETCH || op->kind == &FIND_EDGE ||
        op->kind == &APPLY) {
        op->dropped = !(op->writes & op->live);
    }
    op->live_before = op->dropped ? op->live : (op->live & ~op->writes) | op->reads;
    TRY(op->kind != &MULTIPLY || !(op->live & ~op->writes));
    if ((op->kind == &COUNT_EDGES || op->kind == &TALLY_EDGES || op->kind == &MULTIPLY) &&
        op->weighted) {
        op->live_before |= op->live & ONLY(BULK_ID);
    }
    return op->dropped || !op->child || analyse_children(op);
}

bool liveness_analyse(PhysicalPlan *plan, ExpressionSet results, ExpressionSet *needs) {
    *needs = results;
    for (size_t i = plan->operators.count; i-- > 0;) {
        VectorOperator *op = plan->operators.items[i];
        op->live = *needs;
        TRY(analyse(op));
        *needs = op->live_before;
    }
    return true;
}
