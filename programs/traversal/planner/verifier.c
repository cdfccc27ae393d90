/* `*placed` tracks the expressions that determine a row's rank: as the owner of a vertex or of a
 * row number, or by the hash of any other value. */
#include "programs/traversal/planner/verifier.h"

#include "programs/traversal/physical/operators.h"

static bool verify_plan(const LogicalPlan *plan, const PhysicalPlan *physical,
                        ExpressionSet *placed);

static bool require(const LogicalPlan *plan, const VectorOperator *op, bool holds) {
    return holds ||
           fail(plan->access->context, ERROR_INTERNAL,
                "a plan lacks an exchange, or has one too many, at \"%s\"", op->kind->name);
}

/* A group without a measure may stay on several ranks, since only its presence is read. */
static bool verify_aggregate(const LogicalPlan *plan, const VectorOperator *op,
                             ExpressionSet *placed) {
    const Aggregation *aggregation = &op->aggregation;
    bool is_home = op->key && (!op->at_owner || expressions_have(*placed, op->key));
    TRY(require(plan, op,
                !op->at_owner || is_home ||
                    (aggregation->measure == MEASURE_NONE && op->block && !op->child)));
    *placed = 0;
    for (int i = 0; is_home && i < aggregation->key_count; i++) {
        *placed |= aggregation->keys[i] == op->key ? ONLY(aggregation->groups[i]) : 0;
    }
    return true;
}

static bool verify_children(const LogicalPlan *plan, const VectorOperator *op,
                            ExpressionSet *placed) {
    ExpressionSet inner = 0;
    if (op->kind == &UNION_BRANCHES) {
        ExpressionSet before = *placed;
        *placed = ~(ExpressionSet)0;
        VECTOR_EACH(branch, &op->branches) {
            inner = before;
            TRY(verify_plan(plan, *branch, &inner));
            *placed &= inner;
        }
        return true;
    }
    if (op->kind == &LOOP_LEVELS) {
        ExpressionSet current = ONLY(op->block->recursion.current);
        TRY(require(plan, op, *placed & current));
        *placed = inner = current;
        return verify_plan(plan, op->child, &inner) && require(plan, op, inner & current);
    }
    if (op->kind == &APPLY) {
        inner = *placed |= ONLY(op->key);
        return verify_plan(plan, op->child, &inner) &&
               require(plan, op, expressions_have(inner, op->key));
    }

    TRY(verify_plan(plan, op->child, &inner));
    if (op->kind == &FETCH) {
        return require(plan, op, !op->at_owner || expressions_have(inner, op->sought));
    }
    const VectorOperator *last = op->child->operators.items[op->child->operators.count - 1];
    ExpressionSet key =
        op->kind == &EXPAND ? op->child_results & ~ONLY(op->sought) : ONLY(last->key);
    return require(plan, op, op->kind == &AGGREGATE || (inner & key));
}

static bool needs_key_placed(const VectorOperator *op) {
    return op->kind != &AGGREGATE &&
           (op->at_owner || (op->kind == &EXPAND && !op->relation) || op->kind == &PARTITION_JOIN ||
            (op->kind == &TOP_ROWS && op->block->ranking.is_exact));
}

static bool verify_operator(const LogicalPlan *plan, const VectorOperator *op,
                            const VectorOperator *before, ExpressionSet *placed) {
    bool has_key = expressions_have(*placed, op->key);
    bool has_lists = before && before->kind == &BORROW_ROWS && before->key == op->sought;
    TRY(require(
        plan, op,
        (has_key || !needs_key_placed(op)) &&
            (op->kind != &INTERSECT || has_lists || expressions_have(*placed, op->sought)) &&
            (op->kind != &GROUP_LISTS || (*placed & op->live))));
    TRY((!op->child && !op->branches.count) || verify_children(plan, op, placed));

    if (op->kind == &AGGREGATE) {
        return verify_aggregate(plan, op, placed);
    }
    if (op->kind == &EXCHANGE && op->key) {
        *placed = ONLY(op->key);

        /* An edge's code is a position in one rank's relation, and so must not be sent. */
        return require(plan, op, !expressions_of_kind(plan, op->live, EXPRESSION_EDGE));
    }
    if (op->kind == &SCAN_VERTICES || op->kind == &MULTIPLY) {
        *placed = op->writes & ~ONLY(BULK_ID);
    } else if (op->kind == &COMPUTE && op->key && has_key) {
        *placed |= op->writes;
    } else if (!op->child && !op->branches.count) {
        *placed &= ~op->writes;
    }
    return true;
}

static bool verify_plan(const LogicalPlan *plan, const PhysicalPlan *physical,
                        ExpressionSet *placed) {
    const VectorOperator *before = NULL;
    VECTOR_EACH(op, &physical->operators) {
        TRY((*op)->dropped || verify_operator(plan, *op, before, placed));
        before = (*op)->dropped ? before : *op;
    }
    return true;
}

/* One rank has no exchanges. */
bool physical_plan_verify(const LogicalPlan *plan, const PhysicalPlan *physical) {
    ExpressionSet placed = 0;
    return plan->access->context->ranks == 1 || verify_plan(plan, physical, &placed);
}
