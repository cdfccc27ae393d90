/* What a name stands for in select(), where(), math(), format(), from() and to(): a key of the
 * object if that is a map, or else a side effect, or else a label.
 *
 * A label has a lane with its last object. Only where it may have been given twice, and an earlier
 * object is asked for, is the path kept for it. Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Which objects of a label are meant. */
typedef enum Pop {
    POP_LAST,
    POP_FIRST,
    POP_ALL,   /* As a list. */
    POP_MIXED, /* As a list if there are several. */
} Pop;

/* Gives a temporary lane with the name's value, which is absent where it has none. */
MUST_CHECK bool lower_popped_variable(Lowering *lowering, Text name, Pop pop, Lane *to);

MUST_CHECK static inline bool lower_variable(Lowering *lowering, Text name, Lane *to) {
    return lower_popped_variable(lowering, name, POP_LAST, to);
}

/* Like lower_variable, but a traverser for which the name has no value is an error. */
MUST_CHECK bool lower_needed_variable(Lowering *lowering, Text name, Lane *to);

/* Like lower_popped_variable, for names that differ from row to row, and lie in the lane `names`. A
 * name that is no string can only be the key of a map. */
MUST_CHECK bool lower_chosen_variable(Lowering *lowering, Lane names, Pop pop, Lane *to);

/* The lane of the label with that name, or -1 if no step defines it. */
Lane label_lane(const Plan *plan, Text name);

static inline Value label_name(const Plan *plan, Lane label) {
    return value_of_string(plan->labels.items[label - FIRST_FREE_LANE]);
}

/* As label_lane, but -1 too if the name could stand for anything else here. */
Lane variable_label(const Lowering *lowering, Text name);

/* The side effect that the name stands for, or that holds the items of the label's list
 * (effect_of_label); or NULL. */
Effect *variable_effect(const Lowering *lowering, Text name);

/* Gives the object a label. */
MUST_CHECK bool lower_label(Lowering *lowering, Lane label);
