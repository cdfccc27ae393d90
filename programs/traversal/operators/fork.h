/* Children that are branches of the stream itself: barriers in them see all that takes the branch.
 * Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

/* Lowers one branch. It begins with a filter if not every row is to take it. */
typedef bool BranchLowering(Lowering *branch, size_t index, void *closure);

/* Sends every row into each of `count` branches, and goes on with all that comes out. If `ordered`,
 * and the stream has an order, the results of a row are in the order of the branches. */
MUST_CHECK bool lower_fork(Lowering *lowering, size_t count, BranchLowering *lower, void *closure,
                           bool ordered);

/* Sends a copy of every row into one branch, whose results are dropped, and goes on with the rows
 * unchanged. */
MUST_CHECK bool lower_side_branch(Lowering *lowering, BranchLowering *lower, void *closure);

/* Notes which parents have sent rows into a branch or a loop, after any filter at its start.
 * Barriers that follow then give their count of 0, or their empty list, only for those parents. */
MUST_CHECK bool lower_note_parents(Lowering *lowering);

/* Ends a child subplan so that its owner emits the rows. */
MUST_CHECK bool lower_rejoin(Lowering *branch);

/* Ends a subplan by dropping all rows. */
MUST_CHECK bool lower_discard(Lowering *lowering);
