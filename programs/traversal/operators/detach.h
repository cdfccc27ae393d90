/* Elements are references, and only their owners know their ids and labels. */
#pragma once

#include "programs/traversal/lowering.h"

/* Local. Replaces each element in a lane, at any depth, by one that carries its id and label, and
 * an edge's ends likewise. Rows stay where they are, and keep their order. */
MUST_CHECK bool lower_detach(Lowering *lowering, Lane lane);

/* Local. The same, and the elements carry their properties, which are read once one comes. */
MUST_CHECK bool lower_detach_with_properties(Lowering *lowering, Lane lane);

/* Local. As lower_detach, and for the elements that properties belong to. */
MUST_CHECK bool lower_detach_wholly(Lowering *lowering, Lane lane);
