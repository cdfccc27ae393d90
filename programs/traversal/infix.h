/* and() and or() without children, which stand between the filters that they join. */
#pragma once

#include "programs/traversal/step.h"

/* Local. Turns such filters into the children of one and() or or() step; and() binds more tightly.
 * The operands extend to both ends of the traversal, except for its start step and its terminal
 * steps. */
MUST_CHECK bool infix_join(Arena *arena, Traversal *traversal, bool root);
