/* Operators for the endings of blocks: aggregates, loops, unions and rankings. */
#include "programs/traversal/planner/joins.h"
#include "programs/traversal/planner/liveness.h"
#include "programs/traversal/planner/pushdown.h"
#include "programs/traversal/planner/verifier.h"
#include <math.h>

static bool add_seeds(Placement *placement, const BlockPlan *plan, VectorOperator *op) {
    const Aggregation *aggregation = &plan->block->aggregation;
    const Aggregation *seeds = &plan->seeds->block->aggregation;
    Placement *child;
    TRY((child = placement_new(placement->plan)) && planner_add_blocks(child, plan->seeds, 0));
    for (int i = 0; i < aggregation->key_count; i++) {
        TRY(placement_copy(child, seeds->groups[i], aggregation->keys[i]));
        placement->ranges[aggregation->keys[i]] = child->ranges[aggregation->keys[i]];
        op->child_results |= ONLY(aggregation->keys[i]);
    }
    op->child = child->physical;
    return placement_add(child, (VectorOperator){&COLLECT});
}

/* Replaces a dedup() whose rows REACH has already made distinct, so the keys are only copied to the
 * group variables. The rows keep their bulks, which count the far ends if those are not read. */
static bool rename_keys(Placement *placement, const Aggregation *aggregation) {
    ExpressionSet groups = 0;
    for (int i = 0; i < aggregation->key_count; i++) {
        TRY(placement_copy(placement, aggregation->keys[i], aggregation->groups[i]));
        groups |= ONLY(aggregation->groups[i]);
    }
    placement->available = placement->scope | groups | ONLY(BULK_ID);
    placement->local &= placement->available;
    return true;
}

static bool add_aggregation(Placement *placement, const BlockPlan *plan, ExpressionId result) {
    const Aggregation *aggregation = &plan->block->aggregation;
    VectorOperator op = {.result = result ? result : aggregation->result, .block = plan->block};
    ExpressionId home = placement->scope_key;
    ExpressionSet groups = 0;
    TRY(placement_need_all(placement, query_block_operands(plan->block)) &&
        (!plan->seeds || add_seeds(placement, plan, &op)));
    for (int i = 0; i < aggregation->key_count; i++) {
        ExpressionId key = aggregation->keys[i];
        bool better = !home || (expressions_have(placement->local, key) &&
                                !expressions_have(placement->local, home));
        home =
            better && placement->plan->expressions[key].encoding.type == VALUE_VERTEX ? key : home;
    }
    placement->rows = plan->rows * placement->scale;
    TRY(placement_aggregate(placement, op, home));

    for (int i = 0; i < aggregation->key_count; i++) {
        groups |= ONLY(aggregation->groups[i]);
        placement->ranges[aggregation->groups[i]] = placement->ranges[aggregation->keys[i]];
        placement->local =
            aggregation->keys[i] == home ? ONLY(aggregation->groups[i]) : placement->local;
    }
    placement->available = placement->scope | groups | (op.result ? ONLY(op.result) : 0);
    return true;
}

/* Whether merging after each round of a loop can save rows. It cannot if every edge is functional
 * forwards, so that rows never multiply, or backwards, so that they never meet. */
static bool may_converge(const BlockPlan *body) {
    bool forward = true;
    bool backward = true;
    VECTOR_EACH(step, &body->order.steps) {
        const Relation *const *relations = body->graph.relations[step->subject];
        forward &= step->method == JOIN_FILTER ||
                   (step->method <= JOIN_PROBE && relations[step->end]->functional);
        backward &=
            step->method == JOIN_FILTER || (step->method <= JOIN_PROBE && relations[!step->end] &&
                                            relations[!step->end]->functional);
    }
    return !forward && !backward;
}

static bool add_bulks(Placement *placement) {
    return placement_add(placement, (VectorOperator){&COMPUTE, BULK_ID, .writes = ONLY(BULK_ID)});
}

/* Computes the conditions of a loop's exits, and moves the rows to the owner of their current
 * vertex. */
static bool add_exits(Placement *placement, const BlockPlan *plan, bool entering) {
    const Recursion *recursion = &plan->block->recursion;
    placement->graph = &plan->exits->graph;
    placement->rows = plan->exits->rows * placement->scale;
    return placement_need_all(placement, recursion_conditions(recursion, entering)) &&
           placement_move(placement, recursion->current);
}

static void forget_what_depends_on(Placement *placement, ExpressionId variable) {
    EXPRESSIONS_EACH(id, placement->available & ~ONLY(variable)) {
        placement->available &=
            expressions_have(placement->plan->expressions[id].variables, variable)
                ? ~ONLY(id)
                : ~(ExpressionSet)0;
    }
}

static bool add_body(Placement *body, const BlockPlan *plan, VectorLookup *visited) {
    const Recursion *recursion = &plan->block->recursion;
    ExpressionId current = recursion->current;
    CodeRange range = body->ranges[current];
    const JoinOrder *order = &plan->body->order;
    bool is_merged = order->steps.items[order->steps.count - 1].method == JOIN_MULTIPLY;
    TRY(joins_add_pattern(body, plan->body) && placement_prefetch(body, false) &&
        placement_copy(body, recursion->next, current));
    body->ranges[current] = range;
    forget_what_depends_on(body, current);
    TRY(!(recursion->visits_once || may_converge(plan->body)) ||
        ((is_merged ||
          placement_aggregate(body, (VectorOperator){.writes = ONLY(BULK_ID)}, current)) &&
         placement_add(body, (VectorOperator){&VISIT_ONCE, .key = current, .at_owner = true,
                                              .lookup = visited})));
    return (!recursion->visits_once || add_bulks(body)) && add_exits(body, plan, false) &&
           placement_add(body, (VectorOperator){&END_ROUND, .lookup = visited});
}

static bool changes_bulks(const BlockPlan *plan) {
    bool changes = plan->block->recursion.visits_once || may_converge(plan->body);
    VECTOR_EACH(step, &plan->body->order.steps) {
        changes |= step->counts || step->merges;
    }
    return changes;
}

/* At each level, rows lie on the owner of their current vertex. */
static bool add_loop(Placement *placement, const BlockPlan *plan) {
    const Recursion *recursion = &plan->block->recursion;
    VectorOperator op = {&LOOP_LEVELS, .block = plan->block,
                         .writes =
                             ONLY(recursion->level) | (plan->counts_levels ? ONLY(BULK_ID) : 0)};
    CodeRange range = placement->ranges[recursion->current];
    Placement *body;
    TRY(placement_copy(placement, recursion->start, recursion->current) &&
        placement_prefetch(placement, false) &&
        (expressions_have(placement->available, BULK_ID) || !changes_bulks(plan) ||
         add_bulks(placement)));
    placement->ranges[recursion->current] = range;
    placement->newest = recursion->current;
    TRY(add_exits(placement, plan, true));
    forget_what_depends_on(placement, recursion->current);
    placement->local = ONLY(recursion->current);
    placement->source_rows = INFINITY;
    placement->available &= ~recursion_conditions(recursion, false);

    TRY(ALLOCATE_ZEROED(placement->plan->arena, op.lookup, 1) &&
        (body = placement_continue(placement)) && add_body(body, plan, op.lookup));
    op.child = body->physical;
    placement->rows = plan->rows * placement->scale;
    return placement_add(placement, op);
}

/* If one branch has bulks, all must. */
static bool add_union(Placement *placement, const BlockPlan *plan) {
    const Branching *branching = &plan->block->branching;
    Arena *arena = placement->plan->arena;
    VectorOperator op = {&UNION_BRANCHES, .writes = ONLY(branching->result)};
    Placement *branches[MOST_OPERANDS];
    CodeRange range = {UINT64_MAX, 0};
    TRY(placement_prefetch(placement, false) && ALLOCATE_ZEROED(arena, op.lookup, 1));
    ExpressionSet local = placement->local | op.writes;
    for (int i = 0; i < branching->count; i++) {
        Placement *branch = branches[i] = placement_continue(placement);
        TRY(branch);
        branch->scope = branch->available;
        branch->source_rows = branch->rows;
        TRY(planner_add_blocks(branch, plan->branches[i], 0) &&
            placement_copy(branch, branching->objects[i], branching->result));
        op.writes |= branch->available & ONLY(BULK_ID);
        local &= branch->local;
        range = (CodeRange){SMALLER(range.least, branch->ranges[branching->result].least),
                            LARGER(range.most, branch->ranges[branching->result].most)};
    }
    for (int i = 0; i < branching->count; i++) {
        TRY((!(op.writes & ~branches[i]->available) || add_bulks(branches[i])) &&
            placement_add(branches[i], (VectorOperator){&END_BRANCH, .lookup = op.lookup}) &&
            VECTOR_PUSH(arena, &op.branches, branches[i]->physical));
    }
    placement->local = local;
    placement->ranges[branching->result] = range;
    placement->newest = branching->result;
    placement->source_rows = placement->rows = plan->rows * placement->scale;
    return placement_add(placement, op);
}

static bool add_top(Placement *placement, const BlockPlan *plan) {
    const RowRanking *ranking = &plan->block->ranking;
    ExpressionSet keys = query_block_operands(plan->block);
    ExpressionId group =
        ranking->is_exact && !ranking->group ? placement->scope_key : ranking->group;
    ExpressionSet written = group ? ONLY(group) : 0;
    for (int i = 0; i < ranking->key_count - ranking->tie_key_count; i++) {
        written |= ONLY(ranking->keys[i]);
    }
    VectorLookup *bounds = NULL;
    TRY((group || push_down_ranking(placement, ranking->keys[0], &bounds)) &&
        placement_need_all(placement, written) &&
        placement_add(placement,
                      (VectorOperator){&PREFILTER_TOP_ROWS, .key = group, .lookup = bounds,
                                       .block = plan->block, .reads = ONLY(ranking->keys[0])}));
    TRY(placement_need_all(placement, keys) &&
        (!ranking->is_exact || placement_move(placement, group)));
    placement->source_rows = placement->rows = plan->rows * placement->scale;
    return placement_add(
        placement,
        (VectorOperator){&TOP_ROWS, .key = group, .block = plan->block,
                         .reads = keys |
                                  (ranking->is_exact ? placement->available & ONLY(BULK_ID) : 0)});
}

static bool add_result_merge(Placement *placement, const BlockPlan *plan) {
    ResultMerge merge = plan->merge;
    TRY(placement_need_all(placement, merge.keys | merge.samples));
    placement->available &= merge.keys | merge.samples | ONLY(BULK_ID);
    placement->rows = plan->rows;

    ExpressionSet vertices = expressions_of_kind(placement->plan, merge.keys, EXPRESSION_VERTEX);
    VectorOperator op = {.samples = merge.samples, .reads = merge.keys, .writes = ONLY(BULK_ID)};
    return placement_aggregate(placement, op, vertices ? expressions_first(vertices) : 0);
}

bool planner_add_blocks(Placement *placement, const BlockPlan *last, ExpressionId result) {
    TRY((!last->previous || planner_add_blocks(placement, last->previous, 0)) &&
        joins_add_pattern(placement, last));
    switch (last->block->ending) {
    case ENDING_AGGREGATE:
        return last->order.is_distinct ? rename_keys(placement, &last->block->aggregation)
                                       : add_aggregation(placement, last, result);
    case ENDING_LOOP:
        return add_loop(placement, last);
    case ENDING_UNION:
        return add_union(placement, last);
    case ENDING_TOP:
        return add_top(placement, last);
    default:
        return !last->merge.keys || add_result_merge(placement, last);
    }
}

/* Lists the neighbours of the relations that the plan reads. Which those are is known only after
 * liveness analysis. */
static bool list_neighbours(const PhysicalPlan *plan) {
    VECTOR_EACH(each, &plan->operators) {
        const VectorOperator *op = *each;
        if (op->dropped) {
            continue;
        }
        TRY(!op->relation || (op->kind != &FETCH && op->kind != &REACH) ||
            relation_list(op->relation));
        TRY(!op->child || list_neighbours(op->child));
        VECTOR_EACH(branch, &op->branches) {
            TRY(list_neighbours(*branch));
        }
    }
    return true;
}

PhysicalPlan *planner_plan(const BlockPlan *last, ExpressionSet results) {
    Placement *placement = placement_new(last->graph.plan);
    ExpressionSet needs;
    if (!placement || !planner_add_blocks(placement, last, 0) ||
        !placement_need_all(placement, results) ||
        !placement_add(placement, (VectorOperator){&COLLECT}) ||
        !liveness_analyse(placement->physical, results | (placement->available & ONLY(BULK_ID)),
                          &needs) ||
        !physical_plan_verify(placement->plan, placement->physical) ||
        !list_neighbours(placement->physical)) {
        return NULL;
    }
    return !needs || fail(placement->plan->access->context, ERROR_INTERNAL,
                          "a plan reads what no operator gives")
               ? placement->physical
               : NULL;
}
