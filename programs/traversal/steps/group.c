/* group() and groupCount(), which give a map or keep one as a side effect. */
#include "programs/traversal/operators/group.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/steps/effect.h"
#include "programs/traversal/steps/families.h"

static bool lower_key(Lowering *lowering, Lane *key) {
    return lower_by(lowering, step_modulator(lowering->step, "by", 0), lowering->object, key) &&
           lower_require(lowering, *key, true);
}

static bool lower_group_count(Lowering *lowering, Step *step) {
    (void)step;
    Lane key;
    return lower_key(lowering, &key) && lower_reduce_by(lowering, key, COUNTING) &&
           lower_collect(lowering, VALUE_MAP);
}

static bool lower_counts(Lowering *lowering, Effect *effect) {
    return lower_replay(lowering, effect, NULL) &&
           lower_reduce_by(lowering, LANE_OBJECT, COUNTING) && lower_collect(lowering, VALUE_MAP);
}

static bool declare_counts(Plan *plan, const Step *step) {
    Effect *effect;
    Batch *seed;
    TRY(effect = effect_declare(plan, step, lower_counts));
    Value map = effect->initial;
    TRY(map.type == VALUE_ABSENT || map.type == VALUE_MAP ||
        effect_refuse_initial(plan, effect, "a map"));
    TRY(seed = effect_seed(plan, effect, map.length / 2, LANE(LANE_OBJECT)));
    for (size_t row = 0; row < seed->count; row++) {
        Value count = map.items[2 * row + 1];
        TRY((value_is_integer(count) && count.integer >= 0) ||
            effect_refuse_initial(plan, effect, "a map of counts"));
        seed->lanes[LANE_OBJECT][row] = map.items[2 * row];
        seed->bulks[row] = count.word;
    }
    return true;
}

static bool record_keys(Lowering *branch, size_t index, void *effect) {
    (void)index;
    Lane key;
    return lower_key(branch, &key) && lower_copy(branch, key, LANE_OBJECT) &&
           lower_record(branch, effect, -1, false);
}

static bool lower_counting(Lowering *lowering, Step *step) {
    (void)step;
    return lower_writer(lowering, record_keys);
}

/* The second by() of a group(), which makes a group's value. Up to its first barrier it runs for
 * each member apart, and from there on for the group. Without a barrier, the last member's first
 * result is the value. */
typedef struct GroupValue {
    Traversal *whole;
    size_t barrier; /* The index of its first barrier; the number of steps if it has none. */
} GroupValue;

static bool lacks_barrier(void *unused, Traversal *traversal) {
    (void)unused;
    VECTOR_EACH(step, &traversal->steps) {
        TRY(!step_is_barrier(*step));
    }
    return true;
}

static Traversal part_of(const Traversal *whole, size_t begin, size_t end) {
    return (Traversal){{whole->steps.items + begin, end - begin}};
}

/* Whether a branch before the first barrier has a barrier of its own. Without a scope, that would
 * see the whole group and not just one member. */
static bool needs_scope(const GroupValue *value) {

    for (size_t i = 0; i < value->barrier; i++) {
        Traversal step = part_of(value->whole, i, i + 1);
        if (step_among(step.steps.items[0], "union choose branch repeat") &&
            !traversal_walk(&step, lacks_barrier, NULL)) {
            return true;
        }
    }
    return false;
}

/* A by() that is no traversal of its own picks a value from each member, and those are folded. */
static bool find_group_value(Arena *arena, const Step *step, GroupValue *value) {
    const Modulator *by = step_modulator(step, "by", 1);
    Traversal *whole = by ? by->traversal : NULL;
    if (step_modulator(step, "by", 2)) {
        return step_fail(arena_context(arena), step,
                         "group() takes at most two by()s: the key's and the value's");
    }
    if (!whole || !by->operands.items->traversal) {
        Step *pick = whole ? whole->steps.items[0] : NULL;
        Step *fold;
        TRY(ALLOCATE_ZEROED(arena, whole, 1) &&
            (fold = step_new(arena, step->syntax, "fold", NULL, 0)));
        TRY((!pick || VECTOR_PUSH(arena, &whole->steps, pick)) &&
            VECTOR_PUSH(arena, &whole->steps, fold));
    }
    *value = (GroupValue){whole};
    while (value->barrier < whole->steps.count &&
           !step_is_barrier(whole->steps.items[value->barrier])) {
        value->barrier++;
    }
    return true;
}

static bool lower_for_members(Lowering *lowering, const GroupValue *value) {
    if (value->barrier == value->whole->steps.count) {
        Lane first;
        return lower_first(lowering, value->whole, LANE_OBJECT, &first) &&
               lower_require(lowering, first, true) && lower_copy(lowering, first, LANE_OBJECT);
    }
    Traversal head = part_of(value->whole, 0, value->barrier);
    return needs_scope(value) ? lower_flat_map(lowering, (FlatMap){&(Operand){.traversal = &head},
                                                                   1, .carries = true})
                              : lower_steps(lowering, &head);
}

static bool lower_for_group(Lowering *lowering, const GroupValue *value) {
    Traversal rest = part_of(value->whole, value->barrier, value->whole->steps.count);
    return rest.steps.count ? lower_steps(lowering, &rest)
                            : !stream_is_keyed(&lowering->stream) ||
                                  lower_window(lowering, (Window){0, 1, .from_end = true});
}

/* Where it can, the traversal is lowered in one piece, so that a step sees the barrier after it. */
static bool lower_group_value(Lowering *child, void *closure) {
    const GroupValue *value = closure;
    if (value->barrier < value->whole->steps.count && !needs_scope(value)) {
        return lower_steps(child, value->whole);
    }
    return lower_for_members(child, value) && lower_for_group(child, value);
}

static bool lower_grouping(Lowering *lowering, Step *step) {
    Lane key;
    GroupValue value;
    return find_group_value(lowering->arena, step, &value) && lower_key(lowering, &key) &&
           lower_group(lowering, key, lower_group_value, &value) &&
           lower_collect(lowering, VALUE_MAP);
}

static bool is_member(const Row *row, bool *passes) {
    *passes = row_bulk(row) > 0;
    return true;
}

static bool lower_recorded_members(Lowering *child, void *value) {
    return lower_filter(child, is_member, NULL, 0) && lower_for_group(child, value);
}

/* Each writer has recorded its members' results. The value by() of the first writer, from its
 * barrier on, is applied to all of them. */
static bool lower_groups(Lowering *lowering, Effect *effect) {
    Lane key;
    GroupValue value;
    return find_group_value(lowering->arena, effect->writers.items[0], &value) &&
           lower_replay(lowering, effect, &key) &&
           lower_group(lowering, key, lower_recorded_members, &value) &&
           lower_collect(lowering, VALUE_MAP);
}

static bool seed_groups(Plan *plan, Effect *effect) {
    Value map = effect->initial;
    size_t count = 0;
    Batch *seed;
    for (size_t i = 0; i < map.length; i += 2) {
        TRY(map.items[i + 1].type == VALUE_LIST ||
            effect_refuse_initial(plan, effect, "a map of lists"));
        count += map.items[i + 1].length + 1;
    }
    TRY(seed = effect_seed(plan, effect, count, LANE(LANE_OBJECT) | LANE(LANE_TAG)));
    for (size_t i = 0, row = 0; i < map.length; i += 2) {
        Value list = map.items[i + 1];
        for (size_t k = 0; k <= list.length; k++, row++) {
            seed->lanes[LANE_TAG][row] = map.items[i];
            seed->lanes[LANE_OBJECT][row] = k < list.length ? list.items[k] : ABSENT_VALUE;
            seed->bulks[row] = k < list.length;
        }
    }
    effect->ordered = count > 0;
    return true;
}

static bool declare_groups(Plan *plan, const Step *step) {
    Effect *effect;
    GroupValue value;
    TRY((effect = effect_declare(plan, step, lower_groups)) &&
        find_group_value(plan->arena, effect->writers.items[0], &value));
    effect->grouped = true;
    if (effect->initial.type != VALUE_MAP) {
        return effect->initial.type == VALUE_ABSENT || effect_refuse_initial(plan, effect, "a map");
    }
    const Step *barrier =
        value.barrier < value.whole->steps.count ? value.whole->steps.items[value.barrier] : NULL;
    bool folds = step_is(barrier, "fold") && barrier->operands.count == 0;
    return folds ? seed_groups(plan, effect)
                 : effect->initial.length == 0 ||
                       effect_refuse_initial(plan, effect, "an empty map, unless it folds");
}

typedef struct Recording {
    Effect *effect;
    Lane key;
} Recording;

/* A group has a value, such as a count of 0, even if its members have no results. */
static bool record_group(Lowering *branch, size_t index, void *closure) {
    (void)index;
    const Recording *recording = closure;
    return lower_record(branch, recording->effect, recording->key, true);
}

static bool record_members(Lowering *branch, size_t index, void *effect) {
    (void)index;
    Recording recording = {effect};
    GroupValue value;
    TRY(find_group_value(branch->arena, branch->step, &value) && lower_key(branch, &recording.key));
    TRY(value.barrier == 0 || lower_side_branch(branch, record_group, &recording));
    TRY(lower_for_members(branch, &value));

    /* Where the last member is the value, a later level or writer must replace an earlier one. */
    bool replaces = value.barrier == value.whole->steps.count &&
                    (branch->loops || recording.effect->writers.count > 1);
    effect_note(branch->plan, &recording.effect->ordered,
                replaces || stream_is_keyed(&branch->stream));
    return lower_record(branch, effect, recording.key, false);
}

static bool lower_kept_grouping(Lowering *lowering, Step *step) {
    (void)step;
    return lower_writer(lowering, record_members);
}

const StepKind GROUP_STEPS[] = {
    {"groupCount", "", "by", "a map from each key to the number of its traversers",
     .lower = lower_group_count},
    {"groupCount", "string", "by", "adds those numbers to the side effect of that name",
     STEP_KEEPS | STEP_AFFECTS, .lower = lower_counting, .declare = declare_counts},
    {"group", "", "by*", "a map from each key to what the second by() makes of its traversers",
     .lower = lower_grouping},
    {"group", "string", "by*", "keeps such a map in the side effect of that name",
     STEP_KEEPS | STEP_AFFECTS, .lower = lower_kept_grouping, .declare = declare_groups},
    {NULL},
};
