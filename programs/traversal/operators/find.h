/* Operators that look elements up by values that differ from row to row, in a traversal that
 * writes. They change a temporary lane, whose absent values stay absent. Rows stay where they are.
 * Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Replaces each id or map by a vertex that has the id or matches the map. It is an error if there
 * is none. Vertices stay. */
MUST_CHECK bool lower_find_vertices(Lowering *lowering, Lane lane);

/* Makes absent each map that no element matches. */
MUST_CHECK bool lower_find_match(Lowering *lowering, ElementKind kind, Lane lane);
