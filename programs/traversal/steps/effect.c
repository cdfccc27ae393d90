/* aggregate(), which collects objects in a side effect, and cap(), which gives any side effect. */
#include "programs/traversal/steps/effect.h"

#include "base/compare.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/loop.h"
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/order_key.h"
#include "programs/traversal/steps/families.h"

static Effect *effect_of(const Plan *plan, const Step *writer) {
    return effect_find(plan, value_text(step_value(writer, writer->operands.count - 1)));
}

bool lower_writer(Lowering *lowering, BranchLowering *record) {
    Effect *effect = effect_of(lowering->plan, lowering->step);
    Isolation isolation = {0};
    effect_isolate(effect, lowering->step, &isolation);
    return (!isolation.before || lower_hold(lowering)) &&
           lower_side_branch(lowering, record, effect) &&
           (!isolation.after || lower_hold(lowering));
}

Batch *effect_seed(Plan *plan, Effect *effect, size_t count, LaneSet lanes) {
    Batch *seed = batch_open(plan->arena, NULL, count);
    bool made = seed && batch_set_bulks(seed, 1);
    LANES_EACH(lane, lanes | LANE(LANE_ORDER)) {
        made = made && batch_new_lane(seed, (Lane)lane);
    }
    for (size_t row = 0; made && row < count; row++) {
        made = order_key_join(seed->arena, value_of_long(0), value_of_long((int64_t)row),
                              &seed->lanes[LANE_ORDER][row]);
    }
    effect->seed = count ? seed : NULL;
    return made ? seed : NULL;
}

bool effect_refuse_initial(const Plan *plan, const Effect *effect, const char *expected) {
    const Step *writer = effect->writers.items[0];
    return step_fail(plan->context, writer,
                     "%s() needs the side effect \"%.*s\" to begin as %s; change withSideEffect()",
                     writer->kind->name, TEXT_ARGUMENTS(value_text(effect->name)), expected);
}

bool is_lone_writer(const Plan *plan, Traversal *child) {
    Isolation isolation = {0};
    effects_isolate(plan, child, &isolation);
    VECTOR_EACH(effect, &plan->effects) {
        VECTOR_EACH(writer, &(*effect)->writers) {
            if (child->steps.count == 1 && *writer == child->steps.items[0]) {
                return !isolation.serial;
            }
        }
    }
    return false;
}

/* A memo tells aggregate() that it gets its traversers one by one, as store() does. */
bool lower_lone_writer(Lowering *lowering, Traversal *child) {
    child->steps.items[0]->memo = child;
    return lower_steps(lowering, child);
}

/* Whether the reducer folds the objects into something other than a collection. */
static bool is_folded(const Effect *effect) {
    bool joins = effect->reducer.type == VALUE_ABSENT ||
                 value_is_token(effect->reducer, "Operator.addAll") ||
                 value_is_token(effect->reducer, "Operator.assign");
    return !joins;
}

static bool lower_aggregated(Lowering *lowering, Effect *effect) {
    TRY(lower_replay(lowering, effect, NULL));
    if (!is_folded(effect)) {
        ValueType type = effect->initial.type;
        bool plain = !effect->replaces && (type == VALUE_LIST || type == VALUE_SET);
        return lower_collect(lowering, plain ? type : VALUE_BAG);
    }
    Operand operands[] = {{effect->initial}, {effect->reducer}};
    Step *fold = step_new(lowering->arena, effect->writers.items[0]->syntax, "fold", operands, 2);
    const Step *reader = lowering->step;

    /* Not by lower_steps, since it is the reader that adds the value to the path. */
    TRY((lowering->step = fold) && fold->kind->lower(lowering, fold));
    lowering->step = reader;
    return true;
}

static bool declare_aggregate(Plan *plan, const Step *step) {
    Effect *effect;
    TRY(effect = effect_declare(plan, step, lower_aggregated));
    Value initial = effect->initial;
    bool collection = initial.type == VALUE_LIST || initial.type == VALUE_SET;
    effect->replaces = value_is_token(effect->reducer, "Operator.assign");
    effect->searchable = !is_folded(effect);
    effect->sequential = is_folded(effect) || initial.type == VALUE_LIST;
    effect->homed = initial.type == VALUE_SET;
    if (is_folded(effect) || !collection || effect->seed) {
        return is_folded(effect) || collection || effect->replaces || initial.type <= VALUE_NULL ||
               effect_refuse_initial(plan, effect, "a list or a set, or to have an operator");
    }

    Batch *seed;
    TRY(seed = effect_seed(plan, effect, initial.length, LANE(LANE_OBJECT)));
    for (size_t i = 0; i < initial.length; i++) {
        seed->lanes[LANE_OBJECT][i] = initial.items[i];
    }
    effect->ordered = initial.type == VALUE_LIST && initial.length;
    return true;
}

static bool record_items(Lowering *branch, size_t index, void *closure) {
    (void)index;
    Effect *effect = closure;
    const Step *step = branch->step;
    bool singly = step->memo || step_is(step, "store") || step_is_local(step);
    Lane item;
    TRY(lower_by(branch, step_modulator(step, "by", 0), LANE_OBJECT, &item) &&
        lower_require(branch, item, true) && lower_copy(branch, item, LANE_OBJECT));
    TRY(!effect->replaces || !singly || lower_window(branch, (Window){0, 1, .from_end = true}));

    /* A bag lists an object where it first came. To find that position, all its copies must meet at
     * its home. */
    effect_note(branch->plan, &effect->ordered, stream_is_keyed(&branch->stream));
    effect_note(branch->plan, &effect->homed, effect->ordered && !effect->sequential);
    return lower_record(branch, effect, -1, false);
}

static bool lower_aggregate(Lowering *lowering, Step *step) {
    (void)step;
    return lower_writer(lowering, record_items);
}

typedef struct CapSettings {
    Values names;
    Lane lanes[MOST_LANES];
} CapSettings;

static bool give_effects(const Row *row, Value *map) {
    const CapSettings *cap = row->settings;
    Value *items;
    TRY(ALLOCATE(row->arena, items, 2 * cap->names.count));
    for (size_t i = 0; i < cap->names.count; i++) {
        items[2 * i] = cap->names.items[i];
        items[2 * i + 1] = row_lane(row, cap->lanes[i]);
    }
    *map = value_of_items(VALUE_MAP, items, 2 * cap->names.count);
    return true;
}

static bool lower_whole_values(Lowering *lowering, const Step *step, Values names) {
    CapSettings *cap;
    LaneSet reads = 0;
    TRY(ALLOCATE_ZEROED(lowering->arena, cap, 1) && lower_reduce(lowering, COUNTING));
    cap->names = names;
    for (size_t i = 0; i < names.count; i++) {
        Effect *effect = effect_find(lowering->plan, value_text(names.items[i]));
        Lane lane;
        TRY(lowering_temporary(lowering, &lane) &&
            lower_effect_value(lowering, effect, NULL, lane));
        reads |= LANE(cap->lanes[i] = lane);
    }
    return step->operands.count == 1 ? lower_copy(lowering, cap->lanes[0], lowering->object)
                                     : lower_map(lowering, give_effects, cap, reads, TYPE_BIT(MAP));
}

/* Outside any child the value stays spread, for the steps that follow to work on its parts. */
static bool lower_cap(Lowering *lowering, Step *step) {
    if (lowering->loops && loop_body(lowering->loops->step) == lowering->traversal) {
        return lowering_fail(lowering,
                             "cap() cannot be a step of repeat(); select() reads a side effect");
    }
    ValueSet names = {{lowering->arena}};
    Effect *effect = NULL;
    VECTOR_EACH(operand, &step->operands) {
        uint32_t ordinal;
        effect = effect_find(lowering->plan, value_text(operand->value));
        TRY(!effect || value_set_intern(&names, operand->value, &ordinal));
        if (!effect && step->operands.count == 1) {
            return lowering_fail(lowering,
                                 "there is no side effect \"%.*s\"; make it with withSideEffect(), "
                                 "aggregate(), group(), groupCount(), tree() or subgraph()",
                                 TEXT_ARGUMENTS(value_text(operand->value)));
        }
    }
    if (step->operands.count != 1 || !effect || !effect->lower ||
        lowering->traversal != lowering->plan->traversal) {
        return lower_whole_values(lowering, step, names.values);
    }
    return effect_note_reader(lowering, effect, false) && effect->lower(lowering, effect);
}

const StepKind EFFECT_STEPS[] = {
    {"aggregate", "Scope? string", "by", "adds each object to the collection of that name",
     STEP_KEEPS | STEP_AFFECTS, .lower = lower_aggregate, .declare = declare_aggregate},
    {"store", "string", "by", "local(aggregate())", STEP_KEEPS | STEP_AFFECTS,
     .lower = lower_aggregate, .declare = declare_aggregate},
    {"cap", "string+", NULL,
     "waits for all traversers, and gives the side effect, or a map of those that exist",
     .lower = lower_cap},
    {NULL},
};
