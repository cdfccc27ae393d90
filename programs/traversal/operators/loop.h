#pragma once

#include "programs/traversal/operators/search_tree.h"

/* Local. repeat(), with its times(), until() and emit(), each of which becomes an exit.
 *
 * Each level is one execution of one subplan: the body, the exits written after repeat(), those
 * written before it, and the operator that feeds the next level. Traversers enter at the exits
 * written before, in a level numbered -1.
 *
 * If the levels can be told apart (by a barrier or an effect in the body, or by a limit that sees
 * which traverser leaves first), each is finished before the next begins. Otherwise a full wave
 * goes deeper at once, so that memory stays bounded.
 *
 * If only such a limit tells them apart, a level that is too large is not kept. The loop uses
 * iterative deepening instead: it starts again from the last level that it kept, in bounded waves,
 * and lets traversers leave only at the new level. */
MUST_CHECK bool lower_loop(Lowering *lowering, Step *step);

/* Local. Like lower_loop, but the body ends with a dedup() by the lanes `keys`, and adds the rows
 * that are left to the search tree. */
MUST_CHECK bool lower_search(Lowering *lowering, Step *step, LaneSet keys, SearchTree *tree);

static inline Traversal *loop_body(const Step *repeat) {
    return repeat->operands.items[repeat->operands.count - 1].traversal;
}
