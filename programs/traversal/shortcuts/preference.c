#include "programs/traversal/shortcuts/preference.h"

#include "base/cluster.h"

enum {
    SAMPLED_VERTICES = 256,
    SELECTIVE = 16,            /* A test that passes less than one vertex in so many. */
    REACH_COST_PER_EDGE = 100, /* In the optimizer's units. */
    REACH_COST_AT_LEAST = 1000000,
};

static bool has_no_filter(void *manifest, Traversal *traversal) {
    bool one_label = ((const Manifest *)manifest)->elements[KIND_EDGE]->n_labels == 1;
    VECTOR_EACH(step, &traversal->steps) {
        TRY(!step_among(*step, "has hasNot hasLabel hasId is"));
        TRY(one_label || !step_walks(*step) ||
            (*step)->operands.count == (step_value(*step, 0).type == VALUE_TOKEN));
    }
    return true;
}

bool kernels_suit_steps(const Plan *plan) {
    static const Rewrite KERNELS[] = {REWRITE_DEGREES, REWRITE_FRONTIER, REWRITE_CYCLE,
                                      REWRITE_REACH,   REWRITE_DISTINCT, REWRITE_COLUMN};
    bool found = false;
    for (size_t i = 0; i < LENGTH(KERNELS); i++) {
        found |= rewrite_was_made(plan, KERNELS[i]);
    }
    return found && traversal_walk(plan->traversal, has_no_filter, (void *)plan->graph->manifest);
}

static bool passes_many(const LogicalPlan *plan, const Expression *test) {
    const Expression *tested = &plan->expressions[test->operands[0]];
    const Access *access = plan->access;
    uint64_t owned = access->projection->owned;
    uint64_t count = SMALLER(owned, (uint64_t)SAMPLED_VERTICES);
    Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM, .word = count}};
    TRY(tested->kind == EXPRESSION_VERTEX ||
        (tested->kind == EXPRESSION_ATTRIBUTE && tested->attribute->kind == KIND_VERTEX));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t vertex = owned * i / count;
        sums[0].word += code_set_has(&test->set, tested->attribute
                                                     ? attribute_code(tested->attribute, vertex, 0)
                                                     : access->numbering.codes[vertex]);
    }
    return cluster_reduce(access->context, sums, LENGTH(sums)) &&
           sums[0].word * SELECTIVE >= sums[1].word;
}

bool kernels_suit_prefix(const Plan *plan, const Prefix *prefix) {
    const LogicalPlan *logical = prefix->plan;
    size_t edges = 0;
    TRY(rewrite_was_made(plan, REWRITE_FRONTIER));
    for (const Expression *each = logical->expressions;
         each < logical->expressions + logical->count; each++) {
        TRY(!each->joins && each->kind != EXPRESSION_COMPARE && each->kind != EXPRESSION_COPY);
        for (size_t label = 0; each->labels && label < edge_label_count(logical->access); label++) {
            TRY(bitmap_has(each->labels, label));
        }
        edges += each->kind == EXPRESSION_EDGE;
    }
    for (const Expression *each = logical->expressions;
         edges > 1 && each < logical->expressions + logical->count; each++) {
        TRY(each->kind != EXPRESSION_TEST || passes_many(logical, each));
    }
    return edges > 1;
}

bool kernels_suit_cost(const Plan *plan, const LogicalPlan *logical, double cost) {
    double edges = (double)logical->access->projection->totals[KIND_EDGE];
    return rewrite_was_made(plan, REWRITE_REACH) &&
           cost > REACH_COST_PER_EDGE * edges + REACH_COST_AT_LEAST;
}
