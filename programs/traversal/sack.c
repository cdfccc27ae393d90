#include "programs/traversal/sack.h"

/* A sack without a merge operator keeps its traverser apart from all others, so withBulk(false)
 * then makes no merge visible. */
Sacks sacks_of(const Plan *plan) {
    const Configuration *sack = source_find(plan->source, "withSack", NULL);
    const Configuration *bulk = source_find(plan->source, "withBulk", NULL);
    Sacks sacks = {sack ? sack->operands.items[0].value : NULL_VALUE,
                   sack && sack->operands.count > 1 ? sack->operands.items[1].value : ABSENT_VALUE,
                   bulk && !bulk->operands.items[0].value.integer};
    sacks.merges_show =
        sacks.merger.type != VALUE_ABSENT || (sacks.bulkless && sacks.initial.type == VALUE_NULL);
    return sacks;
}

static bool add_barrier(Arena *arena, const Step *cause, Traversal *traversal) {
    return traversal_add_new(arena, traversal, cause->syntax, "barrier", NULL, 0);
}

static bool merges_before(const Step *step, const Step *previous) {
    bool collects = step_among(step, "order aggregate sample") && !step_is_local(step);
    return collects ||
           (step_is_hop(previous) && !step_is_barrier(step) && !step_is(step, "barrier"));
}

static bool place_barriers(void *arena, Traversal *traversal) {
    const Traversal written = *traversal;
    const Step *previous = NULL;
    *traversal = (Traversal){0};
    VECTOR_EACH(step, &written.steps) {
        Traversal *body = step_is(*step, "repeat")
                              ? (*step)->operands.items[(*step)->operands.count - 1].traversal
                              : NULL;
        TRY(!body || !body->steps.count || !step_is_hop(body->steps.items[body->steps.count - 1]) ||
            add_barrier(arena, *step, body));
        TRY(!previous || !merges_before(*step, previous) || add_barrier(arena, *step, traversal));
        TRY(VECTOR_PUSH(arena, &traversal->steps, *step));
        previous = *step;
    }
    return true;
}

bool sacks_place_barriers(Plan *plan) {
    return !sacks_of(plan).merges_show ||
           traversal_walk(plan->traversal, place_barriers, plan->arena);
}
