/* Operands that are a value, or a traversal that gives one. Everything here is local. */
#pragma once

#include "programs/traversal/operators/rowwise.h"

/* Gives a temporary lane with the operand's value for each row. A traversal without a result is an
 * error. */
MUST_CHECK bool lower_argument(Lowering *lowering, const Operand *operand, Lane *to);

/* Maps each object by a function that looks at the step's first operand, by way of row_argument. */
MUST_CHECK bool lower_map_with_argument(Lowering *lowering, RowMap *map, TypeSet types);

static inline Value row_argument(const Row *row) {
    return row->settings ? row_lane(row, *(const Lane *)row->settings) : step_value(row->step, 0);
}
