#include "programs/traversal/plan.h"

LaneSet subplan_analyse(Plan *plan, Subplan *subplan, LaneSet live) {
    for (size_t i = subplan->operators.count; i-- > 0;) {
        Operator *op = subplan->operators.items[i];
        op->live = live;
        op->dropped = op->needed_for && !(op->needed_for & live);
        if (!op->dropped) {
            LaneSet needed = op->kind->analyse ? op->kind->analyse(plan, op) : 0;
            live = (live & ~op->writes) | op->reads | needed;
        }
    }
    plan->needs_another_pass |= subplan->needs != live;
    return subplan->needs = live;
}

static void refine_subplan(Plan *plan, Subplan *subplan) {
    for (size_t i = subplan->operators.count; i-- > 0;) {
        Operator *op = subplan->operators.items[i];
        if (!op->dropped && op->kind->refine) {
            op->kind->refine(op);
        }
        if (!op->dropped) {
            rewrite_fires(plan, op->kind->rewrite);
        } else if (op->needed_for & plan_label_lanes(plan)) {
            rewrite_fires(plan, REWRITE_IDLE_LABELS);
        }
        op->streams = op->kind->traits & OPERATOR_STREAMING;
        for (size_t k = 0; !op->dropped && k < op->children.count; k++) {
            refine_subplan(plan, op->children.items[k]);
            VECTOR_EACH(inner, &op->children.items[k]->operators) {
                op->effects |= (*inner)->effects;
                op->streams &= (*inner)->streams || (op->kind->traits & OPERATOR_SCOPES);
            }
        }
    }
    size_t kept = 0;
    VECTOR_EACH(op, &subplan->operators) {
        subplan->operators.items[kept] = *op;
        kept += !(*op)->dropped;
    }
    subplan->operators.count = kept;
}

static bool adds_elements(const Operator *op) {
    return step_among(op->step, "addV addE");
}

/* Sets `stays_in_memory`. Rows that will all end up in memory gain nothing by spilling, and would
 * only fill the disk before the statement fails. Returns whether the subplan's input is such
 * rows. */
static bool mark_staying_in_memory(Subplan *subplan) {
    bool kept = false;
    for (size_t i = subplan->operators.count; i-- > 0;) {
        Operator *op = subplan->operators.items[i];
        unsigned traits = op->kind->traits;
        op->stays_in_memory = kept || adds_elements(op);
        kept =
            adds_elements(op) || ((traits & OPERATOR_GATHERS) && (op->live & LANE(LANE_OBJECT))) ||
            (kept && (op->needed_for || (traits & (OPERATOR_MOVES | OPERATOR_KEEPS_ALL_ROWS)))) ||
            (op->effects && op->children.count && mark_staying_in_memory(op->children.items[0]));
    }
    return kept;
}

/* Iterates to a fixed point, since a loop's body needs the lanes that its next round reads. Lanes
 * only ever become live, so this ends. */
static void find_live_lanes(Plan *plan, bool carries_idle_labels) {
    plan->carries_idle_labels = carries_idle_labels;
    do {
        plan->needs_another_pass = false;
        subplan_analyse(plan, plan->root, carries_idle_labels ? plan_label_lanes(plan) : 0);
    } while (plan->needs_another_pass);
}

void plan_analyse(Plan *plan) {
    find_live_lanes(plan, false);
    if (plan->as_written) {
        find_live_lanes(plan, true);
    }
    refine_subplan(plan, plan->root);
    mark_staying_in_memory(plan->root);
}

size_t subplan_count(const Subplan *subplan, unsigned traits) {
    size_t count = 0;
    VECTOR_EACH(op, &subplan->operators) {
        count += ((*op)->kind->traits & traits) != 0;
        for (size_t i = 0; !((*op)->kind->traits & OPERATOR_SCOPES) && i < (*op)->children.count;
             i++) {
            count += subplan_count((*op)->children.items[i], traits);
        }
    }
    return count;
}

bool subplan_has_barrier(const Subplan *subplan) {
    VECTOR_EACH(op, &subplan->operators) {
        if (!((*op)->kind->traits & (OPERATOR_STREAMING | OPERATOR_FINISHES_SPILLED)) &&
            (*op)->kind->finish) {
            return true;
        }
    }
    return false;
}
