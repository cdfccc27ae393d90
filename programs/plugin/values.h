/* The values of the public API, to and from the engine's. Everything here is local. */
#pragma once

#include "base/value.h"
#include "shoal/value.h"

/* Text points into the value, or into `arena`. */
MUST_CHECK bool value_export(Arena *arena, Value value, shoal_value *exported);

/* Text is not copied. A vertex keeps its number in `integer`. The result is absent for SHOAL_NONE,
 * and for a value that a user may not give. */
Value value_import(shoal_value value);
