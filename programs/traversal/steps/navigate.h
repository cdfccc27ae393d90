/* What a step such as out(), inE() or to(OUT) asks for. Both are local. */
#pragma once

#include "programs/traversal/lowering.h"

Direction walk_direction(const Step *step);

/* The edges that have the step's labels, on the sides in `direction`. */
MUST_CHECK bool walk_selection(Lowering *lowering, const Step *step, Direction direction,
                               EdgeSelection *selection);
