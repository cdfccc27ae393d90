#include "programs/traversal/lowering.h"

#include "programs/traversal/effect.h"
#include "programs/traversal/lazy_effects.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/sack.h"

bool stream_join(PhysicalProperties *stream, const PhysicalProperties *other) {
    bool widened = (stream->owned & ~other->owned) || other->order > stream->order ||
                   other->repeats > stream->repeats ||
                   other->order_is_partial > stream->order_is_partial ||
                   (other->gaps & ~stream->gaps) || (other->relabelled & ~stream->relabelled) ||
                   (stream->in_object_map & ~other->in_object_map) ||
                   (stream->stored_as_effect & ~other->stored_as_effect);
    for (Lane lane = 0; lane < MOST_LANES; lane++) {
        widened |= (other->types[lane] & ~stream->types[lane]) != 0;
        stream->types[lane] |= other->types[lane];
    }
    stream->owned &= other->owned;
    stream->order = LARGER(stream->order, other->order);
    stream->repeats |= other->repeats;
    stream->order_is_partial |= other->order_is_partial;
    stream->gaps |= other->gaps;
    stream->relabelled |= other->relabelled;
    stream->in_object_map &= other->in_object_map;
    stream->stored_as_effect &= other->stored_as_effect;
    return widened;
}

static bool declare_steps(void *closure, Traversal *traversal) {
    Plan *plan = closure;
    VECTOR_EACH(step, &traversal->steps) {
        plan->writes |= ((*step)->kind->traits & STEP_WRITES) != 0;
        TRY(!(*step)->kind->declare || (*step)->kind->declare(plan, *step));
    }
    return true;
}

static bool lower_root(Plan *plan, Ending *ending, void *closure) {
    const Manifest *manifest =
        plan->changes ? plan->changes->projection->snapshot->manifest : plan->version;
    uint32_t rewrites = plan->rewrites;
    do {
        plan->needs_another_pass = false;
        plan->topology_changed = plan->changes;
        plan->rewrites = rewrites;
        TRY(ALLOCATE_ZEROED(plan->arena, plan->root, 1) &&
            (plan->graph = graph_new(plan->arena, manifest)));
        plan->graph->is_edited = plan->writes || plan->changes;
        Lowering lowering = {plan, plan->arena, plan->context, plan->graph, plan->root};
        lowering_restart(&lowering, TYPES_START, ORDER_SINGLE);
        TRY(lower_steps(&lowering, plan->traversal));
        lowering.step = plan->traversal->steps.items[plan->traversal->steps.count - 1];
        TRY(ending(&lowering, closure));
    } while (plan->needs_another_pass);
    plan_analyse(plan);
    return true;
}

bool plan_prepare(Plan *plan, const Manifest *version) {
    plan->version = version;
    TRY((plan->graph = graph_new(plan->arena, version)) && lazy_effects_serialise(plan) &&
        sacks_place_barriers(plan) && effects_declare(plan) &&
        traversal_walk(plan->traversal, declare_steps, plan) && rewrite_steps(plan));
    plan->step_rewrites = plan->rewrites;
    return true;
}

bool plan_lower(Plan *plan, Ending *ending, void *closure) {
    plan->reads_paths = plan->repeatable = false;
    plan->rewrites = plan->step_rewrites | (plan->rewrites & 1U << REWRITE_VECTORS);
    return lower_root(plan, ending, closure);
}

static bool lower_row_function(Lowering *lowering, const Step *step) {
    const StepKind *kind = step->kind;
    const void *settings = NULL;
    TRY(!kind->prepare || kind->prepare(lowering, step, &settings));
    TRY(!(kind->traits & STEP_AT_OWNER) || lower_to_owner(lowering, lowering->object));
    return kind->map    ? lower_map(lowering, kind->map, settings, 0, kind->yields)
           : kind->test ? lower_filter(lowering, kind->test, settings, 0)
                        : lower_expand(lowering, kind->expand, settings, 0, kind->yields);
}

bool lower_steps(Lowering *lowering, Traversal *traversal) {
    const Lowering outer = *lowering;
    lowering->traversal = traversal;
    for (lowering->next = 0; lowering->next < traversal->steps.count;) {
        Step *step = traversal->steps.items[lowering->next++];
        lowering->step = step;
        step->input = lowering_types(lowering);
        lowering->plan->topology_changed |=
            lowering->plan->writes &&
            traversal_has(&(Traversal){{&step, 1}}, STEP_CHANGES_TOPOLOGY);
        TRY(step->kind->lower ? step->kind->lower(lowering, step)
                              : lower_row_function(lowering, step));
        lowering->temporaries = outer.temporaries;
        TRY(lowering->has_extended_path || step->kind->test || (step->kind->traits & STEP_KEEPS) ||
            lower_path_step(lowering));
        lowering->has_extended_path = false;
    }
    lowering->traversal = outer.traversal;
    lowering->next = outer.next;
    lowering->step = outer.step;
    return true;
}

Step *lowering_ahead(const Lowering *lowering, size_t places) {
    const Traversal *traversal = lowering->traversal;
    size_t index = lowering->next + places;
    return traversal && index < traversal->steps.count ? traversal->steps.items[index] : NULL;
}

bool lower_next_steps(Lowering *lowering, size_t count) {
    Traversal stretch = {{lowering->traversal->steps.items + lowering->next, count}};
    lowering->next += count;
    return lower_steps(lowering, &stretch);
}

void lowering_assign(Lowering *lowering, Lane lane, TypeSet types) {
    lowering->stream.types[lane] = types;
    lowering->stream.owned &= ~LANE(lane);
    lowering->stream.gaps |= LANE(lane);
    lowering->stream.stored_as_effect &= ~LANE(lane);
    lowering->stream.in_object_map &= lane == LANE_OBJECT ? 0 : ~LANE(lane);
}

void lowering_restart(Lowering *lowering, TypeSet types, Order order) {
    lowering->stream = (PhysicalProperties){.order = order, .gaps = ~(LaneSet)0};
    lowering->stream.types[lowering->object] = types;
}

bool lowering_temporary(Lowering *lowering, Lane *lane) {
    LaneSet free =
        ~(lowering->temporaries | plan_label_lanes(lowering->plan) | (LANE(FIRST_FREE_LANE) - 1));
    if (!free) {
        return syntax_fail(
            lowering->context, lowering->step->syntax, ERROR_LIMIT,
            "this step and the labels of the traversal need more than %d values at once",
            MOST_LANES - FIRST_FREE_LANE);
    }
    *lane = __builtin_ctzll(free);
    lowering->temporaries |= LANE(*lane);
    return true;
}

static void refuse_inlining(Lowering *lowering) {
    if (lowering->inlined) {
        lowering->inlined->scoped = true;
        lowering->plan->needs_another_pass = true;
    }
}

Operator *lowering_add_inlinable(Lowering *lowering, Operator op, const void *settings,
                                 size_t size) {
    /* An inlined child extends no path, so one that reads it needs a scope. */
    if (op.effects || (op.reads & LANE(LANE_PATH)) || (op.writes & ~lowering->temporaries)) {
        refuse_inlining(lowering);
    }
    if (op.reads & LANE(LANE_PATH)) {
        lowering_note_paths(lowering);
    }

    Operator *added;
    op.step = lowering->step;
    op.object = lowering->object;
    if ((size && !(op.settings = arena_copy(lowering->arena, (Text){settings, size}))) ||
        !ALLOCATE(lowering->arena, added, 1) ||
        !VECTOR_PUSH(lowering->arena, &lowering->subplan->operators, added)) {
        return NULL;
    }
    *added = op;
    return added;
}

Operator *lowering_add(Lowering *lowering, Operator op, const void *settings, size_t size) {
    refuse_inlining(lowering);
    return lowering_add_inlinable(lowering, op, settings, size);
}

bool lowering_branch(const Lowering *lowering, Operator *op, Lowering *child) {
    *child = *lowering;
    child->traversal = NULL;
    return ALLOCATE_ZEROED(lowering->arena, child->subplan, 1) &&
           VECTOR_PUSH(lowering->arena, &op->children, child->subplan);
}

bool lowering_scope(const Lowering *lowering, Operator *op, Lane from, Lowering *child) {
    TRY(lowering_branch(lowering, op, child));
    child->scoped = true;
    child->object = LANE_OBJECT;
    child->inlined = NULL;
    child->first_only = NULL;
    child->temporaries = 0;
    lowering_assign(child, LANE_OBJECT, lowering->stream.types[from]);
    child->stream.owned |= lowering->stream.owned >> from & 1;
    child->stream.owned |= LANE(LANE_TAG);
    child->stream.order = ORDER_SINGLE;
    child->stream.repeats = false;
    return true;
}
