/* Steps that take values by name, and that give them names. */
#include "base/compare.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/entries.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/variable.h"

static Pop pop_of(const Step *step) {
    Value first = step_value(step, 0);
    return value_is_token(first, "Pop.first")   ? POP_FIRST
           : value_is_token(first, "Pop.all")   ? POP_ALL
           : value_is_token(first, "Pop.mixed") ? POP_MIXED
                                                : POP_LAST;
}

typedef struct MapKeys {
    const Step *step;
    ValueSet distinct;
    /* For each distinct key, the place of its last mention, which picks its by(). */
    Indexes turns;
} MapKeys;

static bool gather_keys(Arena *arena, const Step *step, MapKeys *keys) {
    *keys = (MapKeys){step, {{arena}}};
    uint32_t turn = 0;
    VECTOR_EACH(operand, &step->operands) {
        uint32_t ordinal;
        if (operand->value.type == VALUE_STRING) {
            TRY(value_set_intern(&keys->distinct, operand->value, &ordinal));
            TRY(ordinal < keys->turns.count || VECTOR_PUSH(arena, &keys->turns, 0));
            keys->turns.items[ordinal] = turn++;
        }
    }
    return true;
}

/* Puts a lane through a by(), and keeps the rows that then have a value. */
static bool lower_modulated(Lowering *lowering, const Modulator *by, Lane *lane) {
    PhysicalProperties *stream = &lowering->stream;
    bool modulates = by && by->traversal;
    TRY(!modulates || lower_by(lowering, by, *lane, lane));
    TRY((!modulates && !(stream->gaps & LANE(*lane))) || lower_require(lowering, *lane, true));
    stream->gaps &= ~LANE(*lane);
    return true;
}

static bool lower_selection(Lowering *lowering, size_t index, const void *closure, Lane *value) {
    const MapKeys *keys = closure;
    return lower_popped_variable(lowering, value_text(keys->distinct.values.items[index]),
                                 pop_of(keys->step), value) &&
           lower_modulated(lowering, step_by_in_turn(keys->step, keys->turns.items[index]), value);
}

static bool lower_select_one(Lowering *lowering, Step *step) {
    const Operand *key = &step->operands.items[step->operands.count - 1];
    bool taken = false;
    TRY(step->operands.count > 1 || key->traversal || step->modulators.count ||
        lower_spread_variable(lowering, value_text(key->value), &taken));
    if (taken) {
        return true;
    }

    Lane names;
    Lane value;
    TRY(key->traversal
            ? lower_first(lowering, key->traversal, lowering->object, &names) &&
                  lower_chosen_variable(lowering, names, pop_of(step), &value)
            : lower_popped_variable(lowering, value_text(key->value), pop_of(step), &value));
    TRY(lower_modulated(lowering, step_modulator(step, "by", 0), &value));
    lowering->stream.repeats = lowering->stream.order != ORDER_SINGLE;
    return lower_copy(lowering, value, lowering->object);
}

static bool lower_select_several(Lowering *lowering, Step *step) {
    MapKeys keys;
    LaneSet in_object_map = 0;
    TRY(gather_keys(lowering->arena, step, &keys));
    const Values *names = &keys.distinct.values;
    for (size_t i = 0; i < names->count; i++) {
        Lane label = variable_label(lowering, value_text(names->items[i]));
        const Modulator *by = step_by_in_turn(step, keys.turns.items[i]);
        in_object_map |=
            label >= 0 && pop_of(step) == POP_LAST && !(by && by->traversal) ? LANE(label) : 0;
    }
    TRY(lower_entries(lowering, names->items, names->count, lower_selection, &keys));
    lowering->stream.in_object_map |= lowering->inlined ? 0 : in_object_map;
    return true;
}

static bool give_column(const Row *row, Value *result) {
    Value whole = row->object;
    bool keys = row->settings;
    if (whole.type == VALUE_ENTRY) {
        *result = whole.items[!keys];
        return true;
    }
    bool path = whole.type == VALUE_PATH;
    Value *items;
    TRY(path || whole.type == VALUE_MAP || whole.type == VALUE_TREE ||
        row_refuse(row, "a map, an entry or a path"));
    TRY(ALLOCATE(row->arena, items, whole.length / 2));
    for (size_t i = 0; i < whole.length / 2; i++) {
        items[i] = whole.items[2 * i + (keys == path)];
    }
    *result = value_of_items(keys && !path ? VALUE_SET : VALUE_LIST, items, whole.length / 2);
    return true;
}

/* The settings are not NULL if the keys are wanted. */
static bool find_column(Lowering *lowering, const Step *step, const void **settings) {
    (void)lowering;
    *settings = value_is_token(step_value(step, 0), "Column.keys") ? step : NULL;
    return true;
}

static bool lower_projected(Lowering *lowering, size_t index, const void *step, Lane *value) {
    return lower_by(lowering, step_by_in_turn(step, index), lowering->object, value);
}

static bool lower_project(Lowering *lowering, Step *step) {
    MapKeys keys;
    TRY(gather_keys(lowering->arena, step, &keys));
    const Values *names = &keys.distinct.values;
    TRY(names->count == step->operands.count ||
        lowering_fail(lowering, "the keys of project() must differ"));
    return lower_entries(lowering, names->items, names->count, lower_projected, step);
}

const StepKind SELECT_STEPS[] = {
    {"select", "Pop? string/traversal", "by",
     "what a name stands for: a key of a map, or else a side effect, or else a label",
     .lower = lower_select_one},
    {"select", "Pop? string string+", "by*", "a map of what the names stand for",
     .lower = lower_select_several},
    {"select", "Column", NULL,
     "the keys or the values of a map or an entry; the labels or the objects of a path",
     .yields = TYPES_ANY, .map = give_column, .prepare = find_column},
    {"project", "string+", "by*", "a map with those keys, and what the by()s make of the object",
     .lower = lower_project},
    {NULL},
};
