/* Detaching: elements are references, so their ids and labels must be fetched from their owners. */
#pragma once

#include "programs/traversal/lowering.h"

/* Local. Replaces each element in a lane, at any depth, by one that carries its id and label, and
 * an edge's ends likewise. Rows stay where they are, and keep their order. */
MUST_CHECK bool lower_detach(Lowering *lowering, Lane lane);

/* Local. Like lower_detach, and the elements also get their properties. Those are loaded when the
 * first element comes. */
MUST_CHECK bool lower_detach_with_properties(Lowering *lowering, Lane lane);

/* Local. Like lower_detach, and it also detaches the elements that properties belong to. */
MUST_CHECK bool lower_detach_wholly(Lowering *lowering, Lane lane);
