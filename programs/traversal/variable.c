#include "programs/traversal/variable.h"

#include "base/compare.h"
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/side_effect_store.h"

typedef struct VariableLookup {
    Value name;
    Pop pop;
    Lane lane;  /* Holds what the name stands for if it is no key of the object. */
    Lane other; /* For a name that differs from row to row. */
} VariableLookup;

static VariableLookup *copy_variable(const Lowering *lowering, VariableLookup variable) {
    return (VariableLookup *)arena_copy(lowering->arena,
                                        (Text){(const char *)&variable, sizeof variable});
}

Lane label_lane(const Plan *plan, Text name) {
    for (size_t i = 0; i < plan->labels.count; i++) {
        if (text_is(name, plan->labels.items[i])) {
            return FIRST_FREE_LANE + (Lane)i;
        }
    }
    return -1;
}

static bool is_in_object_map(const Lowering *lowering, Lane label) {
    return label >= 0 && lowering->object == LANE_OBJECT &&
           (lowering->stream.in_object_map & LANE(label));
}

Lane variable_label(const Lowering *lowering, Text name) {
    Lane label = label_lane(lowering->plan, name);
    bool hidden = (lowering_types(lowering) & TYPES_KEYED) || effect_find(lowering->plan, name);
    return is_in_object_map(lowering, label) || !hidden ? label : -1;
}

Effect *variable_effect(const Lowering *lowering, Text name) {
    Effect *effect = effect_find(lowering->plan, name);
    Lane label = label_lane(lowering->plan, name);
    bool stored_as_effect = label >= 0 && (lowering->stream.stored_as_effect & LANE(label));
    return effect || !stored_as_effect ? effect : lowering->plan->label_effects[label];
}

bool lower_label(Lowering *lowering, Lane label) {
    PhysicalProperties *stream = &lowering->stream;
    stream->relabelled |= stream->types[label] ? LANE(label) : 0;
    TRY(lower_copy(lowering, lowering->object, label));
    stream->gaps &= ~LANE(label);
    return !lowering->plan->reads_paths ||
           lower_path_label(lowering, label_name(lowering->plan, label));
}

static bool pop_from_path(const Row *row, Value *result) {
    const VariableLookup *variable = row->settings;
    Values found = {0};
    for (size_t i = 0; i < row->object.length; i += 2) {
        if (path_has_label(row->object, i, variable->name)) {
            *result = row->object.items[i];
            if (variable->pop == POP_FIRST) {
                return true;
            }
            TRY(VECTOR_PUSH(row->arena, &found, *result));
        }
    }
    if (found.count > (variable->pop == POP_MIXED)) {
        *result = value_of_items(VALUE_LIST, found.items, found.count);
    }
    return true;
}

static bool give_list_of_one(const Row *row, Value *result) {
    return value_collect(row->arena, VALUE_LIST, &row->object, 1, result);
}

/* Sets `variable->lane` from a label's objects. */
static bool lower_pop(Lowering *lowering, const VariableLookup *variable, Lane label) {
    const PhysicalProperties *stream = &lowering->stream;
    Pop pop = variable->pop;
    if (pop != POP_LAST && (stream->relabelled & LANE(label))) {
        return lower_compute(lowering, pop_from_path, variable, 0, LANE_PATH, variable->lane,
                             pop == POP_ALL ? TYPE_BIT(LIST) : TYPES_ANY);
    }
    return pop == POP_ALL ? lower_compute(lowering, give_list_of_one, NULL, 0, label,
                                          variable->lane, TYPE_BIT(LIST))
                          : lower_copy(lowering, label, variable->lane);
}

static bool give_nothing(const Row *row, Value *result) {
    (void)row;
    *result = ABSENT_VALUE;
    return true;
}

/* Sets `variable->lane` to what the name stands for if it is no key. */
static bool lower_unkeyed(Lowering *lowering, const VariableLookup *variable) {
    PhysicalProperties *stream = &lowering->stream;
    Lane label = label_lane(lowering->plan, value_text(variable->name));
    Effect *effect = effect_find(lowering->plan, value_text(variable->name));
    if (effect) {
        TRY(lower_effect_value(lowering, effect, NULL, variable->lane));
        stream->gaps &= ~LANE(variable->lane);
        return true;
    }
    if (label < 0) {
        return lower_compute(lowering, give_nothing, NULL, 0, lowering->object, variable->lane, 0);
    }
    TRY(lower_pop(lowering, variable, label));
    stream->gaps &= stream->gaps & LANE(label) ? ~(LaneSet)0 : ~LANE(variable->lane);
    return true;
}

static Value value_under_key(const Row *row, Value key, Lane otherwise) {
    bool keyed = row->object.type == VALUE_MAP || row->object.type == VALUE_TREE;
    Value value = keyed ? value_lookup(row->object, key) : ABSENT_VALUE;
    return value.type == VALUE_ABSENT ? row_lane(row, otherwise) : value;
}

static bool look_up(const Row *row, Value *result) {
    const VariableLookup *variable = row->settings;
    *result = value_under_key(row, variable->name, variable->lane);
    return true;
}

bool lower_popped_variable(Lowering *lowering, Text name, Pop pop, Lane *to) {
    PhysicalProperties *stream = &lowering->stream;
    Lane label = label_lane(lowering->plan, name);
    const VariableLookup *variable;
    TRY(lowering_temporary(lowering, to) && (name.data = arena_copy(lowering->arena, name)));
    if (is_in_object_map(lowering, label)) {
        TRY(lower_copy(lowering, label, *to));
        stream->gaps &= ~LANE(*to);
        return true;
    }
    TRY((variable = copy_variable(lowering,
                                  (VariableLookup){value_of_text(VALUE_STRING, name), pop, *to})) &&
        lower_unkeyed(lowering, variable));

    /* In an inlined child, a row that has lost its object must not get a value either. */
    bool keyed = lowering_types(lowering) & TYPES_KEYED;
    LaneSet gaps = stream->gaps;
    TRY((!keyed && !lowering->inlined) ||
        lower_compute(lowering, look_up, variable, LANE(*to), lowering->object, *to,
                      keyed ? TYPES_ANY : stream->types[*to]));
    stream->gaps = gaps;
    return true;
}

static bool check_has_value(const Row *row, bool *passes) {
    const VariableLookup *variable = row->settings;
    *passes = true;
    return row_lane(row, variable->lane).type != VALUE_ABSENT ||
           row_fail(row, "\"%.*s\" is no key, side effect or label here; give it by as() before",
                    TEXT_ARGUMENTS(value_text(variable->name)));
}

bool lower_needed_variable(Lowering *lowering, Text name, Lane *to) {
    const VariableLookup *variable;
    TRY(lower_variable(lowering, name, to));
    if (lowering->stream.gaps & LANE(*to)) {
        TRY((name.data = arena_copy(lowering->arena, name)) &&
            (variable = copy_variable(
                 lowering, (VariableLookup){value_of_text(VALUE_STRING, name), .lane = *to})));
        TRY(lower_filter(lowering, check_has_value, variable, LANE(*to)));
    }
    lowering->stream.gaps &= ~LANE(*to);
    return true;
}

/* The object is the row's name, and `other` has what has been found for it so far. */
static bool take_if_named(const Row *row, Value *result) {
    const VariableLookup *variable = row->settings;
    *result =
        row_lane(row, value_same(row->object, variable->name) ? variable->lane : variable->other);
    return true;
}

/* `other` has the row's name. */
static bool look_up_chosen(const Row *row, Value *result) {
    const VariableLookup *variable = row->settings;
    Value name = row_lane(row, variable->other);
    *result = name.type == VALUE_ABSENT ? name : value_under_key(row, name, variable->lane);
    return true;
}

/* Sets `to` in the rows where `names` has this name. */
static bool lower_candidate(Lowering *lowering, VariableLookup candidate, Lane names, Lane to) {
    const VariableLookup *variable;
    candidate.other = to;
    return (variable = copy_variable(lowering, candidate)) && lower_unkeyed(lowering, variable) &&
           lower_compute(lowering, take_if_named, variable, LANE(candidate.lane) | LANE(to), names,
                         to, TYPES_ANY);
}

bool lower_chosen_variable(Lowering *lowering, Lane names, Pop pop, Lane *to) {
    VariableLookup candidate = {.pop = pop};
    const VariableLookup *variable;
    TRY(lowering_temporary(lowering, to) && lowering_temporary(lowering, &candidate.lane));
    TRY(lower_compute(lowering, give_nothing, NULL, 0, names, *to, 0));
    VECTOR_EACH(label, &lowering->plan->labels) {
        candidate.name = value_of_string(*label);
        TRY(lower_candidate(lowering, candidate, names, *to));
    }
    VECTOR_EACH(effect, &lowering->plan->effects) {
        candidate.name = (*effect)->name;
        TRY(lower_candidate(lowering, candidate, names, *to));
    }
    return (variable = copy_variable(lowering, (VariableLookup){.lane = *to, .other = names})) &&
           lower_compute(lowering, look_up_chosen, variable, LANE(names) | LANE(*to),
                         lowering->object, *to, TYPES_ANY);
}
