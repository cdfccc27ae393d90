#pragma once

#include "loader/results.h"
#include "programs/traversal/lowering.h"

/* Local. Ends the root by writing each object, in the stream's order. With `width` above 0, an
 * object is a list of so many cells. */
MUST_CHECK bool lower_print(Lowering *lowering, Results *results, size_t width,
                            bool with_properties);
