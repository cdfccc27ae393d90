/* Operators that merge equal traversers. Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Merges equal traversers by adding up their bulks, which changes no result. With `full` it is a
 * barrier that merges all of them. Otherwise it merges as long as that pays, and is dropped unless
 * `*consumer` expands. */
MUST_CHECK bool lower_merge(Lowering *lowering, bool full, Operator *const *consumer);

/* A full barrier that leaves one row for each object, with the earliest order key. Rows have no
 * other lanes. With `once`, its bulk is 1. */
MUST_CHECK bool lower_merge_by_object(Lowering *lowering, bool once);

/* A full barrier, at which sacks merge too, and bulks as withBulk() has it; see sack.h. */
MUST_CHECK bool lower_barrier(Lowering *lowering);
