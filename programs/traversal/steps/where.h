/* What where() shares with match(), whose patterns begin and end with names too. All local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Rewrites the child of a filter: an as() at its start becomes "begin at this variable", and one at
 * its end "must equal this variable". It does the same within an and(), or() or not() that the
 * child begins with. */
MUST_CHECK bool where_resolve(Arena *arena, Traversal *child);

/* Whether the step is as() with one label. Accepts NULL. */
static inline bool step_is_variable(const Step *step) {
    return step && step_is(step, "as") && step->operands.count == 1;
}

/* Takes the as() off the end of some steps. `*end` is NULL if there is none. */
MUST_CHECK bool traversal_take_end(Context *context, Traversal *steps, Step **end);

/* Makes some steps run for each traverser apart: if they have a barrier, they are wrapped in a
 * map() or flatMap(). */
MUST_CHECK bool traversal_isolate(Arena *arena, Traversal *steps);

/* A step that keeps traversers whose object is the same as what a lane has, if it has anything. */
MUST_CHECK Step *step_equals_lane(Arena *arena, const Syntax *syntax, Lane lane);
