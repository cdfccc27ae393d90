#pragma once

#include "programs/traversal/operators/search_tree.h"

/* Local. repeat(), with its times(), until() and emit().
 *
 * Each level is a subplan state of one subplan: the body, the gates that stand after it, those that
 * stand before it, and the way to the next level. Traversers enter at the gates before.
 *
 * Where the levels can be told apart (by a barrier or an effect in the body, or by a limit that
 * sees which traverser leaves first) one is finished before the next begins. Otherwise a full wave
 * goes deeper at once, so that memory stays bounded.
 *
 * If only such a limit tells them apart, a level that is too large is not kept. The loop deepens
 * iteratively instead: it starts again from the last level that it kept, in bounded waves, and lets
 * traversers leave only at the level that is new. */
MUST_CHECK bool lower_loop(Lowering *lowering, Step *step);

/* Local. The same, with a dedup() by the lanes `keys` at the end of the body, after which the
 * tree grows. */
MUST_CHECK bool lower_search(Lowering *lowering, Step *step, LaneSet keys, SearchTree *tree);

static inline Traversal *loop_body(const Step *repeat) {
    return repeat->operands.items[repeat->operands.count - 1].traversal;
}
