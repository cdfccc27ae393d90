/* Children that run for each traverser apart: by(), where(), local() and the like.
 *
 * A child runs once for a whole stretch of parents. Its rows carry the tag of their parent, may go
 * to any rank, and return to the parent's at the end. A child that only maps and filters needs none
 * of that, and is inlined. Unless marked, everything here is local. */
#pragma once

#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

/* Runs `child` from the value in `from`, and gives a temporary lane with its first result. That is
 * absent where it has none, or `from` is absent. A NULL child gives the value itself. */
MUST_CHECK bool lower_first(Lowering *lowering, Traversal *child, Lane from, Lane *to);

/* Like lower_first, but the lane only shows, by having any value, that there is a result. */
MUST_CHECK bool lower_exists(Lowering *lowering, Traversal *child, Lane from, Lane *to);

typedef struct StepPart {
    Ending *lower; /* Gives at most one result for each parent. */
    void *closure;
    /* All the children that the part runs, for their traits and effects. */
    const Operand *children;
    size_t count;
} StepPart;

/* lower_first for a part of one step's work. Each scope or exchange in a subplan holds its rows and
 * its stack frames until all later operators have run, so a step with thousands of children runs
 * them in such parts. */
MUST_CHECK bool lower_step_part(Lowering *lowering, StepPart part, Lane from, Lane *to);

/* lower_exists for an operand that is a traversal or a predicate. */
MUST_CHECK bool lower_holds(Lowering *lowering, const Operand *test, Lane from, Lane *to);

/* lower_first for a by(), which may be NULL. */
MUST_CHECK bool lower_by(Lowering *lowering, const Modulator *by, Lane from, Lane *to);

/* `from` holds lists. Gives a temporary lane with lists of the same lengths, in which each item has
 * been through one of the step's by()s, taken in turn. An item whose by() has no result is
 * absent. */
MUST_CHECK bool lower_by_each(Lowering *lowering, const Step *step, Lane from, Lane *to);

typedef struct FlatMap {
    /* Each runs only for the parents that got nothing from those before. */
    const Operand *children;
    size_t count;
    bool carries; /* Results bring their paths, labels and sacks; otherwise only their objects. */
    bool keeps_rest; /* A parent without results goes on as it is. */
    bool discards;   /* Results are dropped, and every parent goes on. */
} FlatMap;

/* Replaces each traverser by all results of a child. */
MUST_CHECK bool lower_flat_map(Lowering *lowering, FlatMap flat_map);

/* For operators with scopes of their own, such as group(). */

/* The first result for each parent of this rank. Its owner passes it as the subplan state's
 * closure.
 */
typedef struct FirstResults {
    Arena *arena;
    Values values; /* Absent, or past the count, where there is none. */
    Values keys;
} FirstResults;

/* Ends the subplan of a scope so that it fills a FirstResults. */
MUST_CHECK bool lower_return_first(Lowering *child, bool needs_value);

/* For OperatorKind.analyse: the lanes that the scopes need of their parents, besides the object. */
LaneSet scope_analyse(Plan *plan, Operator *op);
