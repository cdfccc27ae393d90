/* Loops of which only the first result counts. */
#pragma once

#include "programs/traversal/lowering.h"

/* Local. repeat(), as a breadth-first search if that gives the same, and otherwise by
 * lower_loop. */
MUST_CHECK bool lower_repeat(Lowering *lowering, Step *step);
