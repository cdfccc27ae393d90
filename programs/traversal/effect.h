/* The side effects of a traversal: values with names, which withSideEffect() gives and steps such
 * as aggregate() change. What they hold while the plan runs is in operators/side_effect_store.h.
 * Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Replaces the stream by one traverser whose object is the effect's value. */
typedef bool EffectLowering(Lowering *lowering, Effect *effect);

struct Effect {
    Value name;
    size_t index;
    Value initial; /* The initial value and the reducer of withSideEffect(), or absent. */
    Value reducer;
    VECTOR(const Step *) writers;
    EffectLowering *lower; /* NULL if no step changes it. */

    /* How its store is kept. The first writer's declaration sets these. */
    Batch *seed;  /* The rows that the initial value stands for, or NULL. */
    bool grouped; /* Rows have a key, and whichever lanes are read. Otherwise only objects. */
    /* Its value is a sequence, so equal objects are not merged if they have an order. */
    bool sequential;
    bool searchable; /* Its rows are the items of its value, so within() can search them. */
    bool replaces;   /* Each writer clears it first, as under Operator.assign. */

    /* For the effect of a label; see effect_of_label. */
    ValueType collection_type; /* The type of the label's collection. */
    bool loses_order;          /* The collection has an order, which the store does not keep. */

    /* What passes of lowering and analysis have found. */
    VECTOR(const Syntax *) readers;
    bool read_early; /* It is read while traversers are still under way. */
    bool homed;      /* Each row lies at the home of its object; see lower_to_home. */
    bool ordered;    /* Its rows have order keys. */
    PhysicalProperties stream;
    LaneSet lanes;
    bool lowering; /* Its value is being lowered; this detects a cycle. */
};

/* Makes an effect for each withSideEffect(). */
MUST_CHECK bool effects_declare(Plan *plan);

/* The side effect of that name, or NULL. */
Effect *effect_find(const Plan *plan, Text name);

/* For StepKind.declare: the step changes the effect that its last operand names. */
MUST_CHECK Effect *effect_declare(Plan *plan, const Step *step, EffectLowering *lower);

/* An unnamed effect that also holds the items of a label's list, which `step` makes once. A test
 * for an item can then go to that item's rank, and need not carry the list. `*effect` is NULL if
 * another step's list already has that label. */
MUST_CHECK bool effect_of_label(Plan *plan, const Step *step, Lane label, Effect **effect);

/* Sets one of an effect's flags if `holds`, and asks for another pass of lowering if that changes
 * it. */
static inline void effect_note(Plan *plan, bool *flag, bool holds) {
    plan->needs_another_pass |= holds && !*flag;
    *flag |= holds;
}

/* Notes that the current step reads the effect; with `early`, before all writers have ended. */
MUST_CHECK bool effect_note_reader(Lowering *lowering, Effect *effect, bool early);

/* The barriers that the writers in a step or a child need, so that what readers see does not depend
 * on how traversers are cut into waves. */
typedef struct Isolation {
    bool before; /* All traversers must have come before the first enters. */
    bool after;  /* None may go on before the last has left. */
    bool serial; /* The child reads what it changes, so it runs for one parent at a time. */
} Isolation;

void effect_isolate(const Effect *effect, const Step *writer, Isolation *isolation);

/* Calls effect_isolate for all writers in a child, at any depth. */
void effects_isolate(const Plan *plan, Traversal *child, Isolation *isolation);
