/* Runs of steps that one operator does faster than they would one by one, mostly by reading
 * adjacency lists or typed columns in place rather than making a row of each item. They are
 * rewrites: none changes an answer. Everything here is local. */
#pragma once

#include "programs/traversal/operators/hop.h"
#include "programs/traversal/steps/navigate.h"

/* Looks at the step that is being lowered and those after it. If it has a better way, it lowers
 * them, their additions to the path too, skips them and sets `*taken`. */
typedef bool Shortcut(Lowering *lowering, Step *step, bool *taken);

/* Tries each of the others. */
MUST_CHECK Shortcut lower_shortcut;

/* hop, hop, where(eq(label)): closes a cycle by intersecting two lists of neighbours. */
MUST_CHECK Shortcut shortcut_cycle;

/* hop, dedup() in a child: unites the lists of each parent. */
MUST_CHECK Shortcut shortcut_reach;

/* hop, where(neq(label)), and simplePath() after plain hops: compares vertices without a path, and
 * counts in place if nothing reads the result. */
MUST_CHECK Shortcut shortcut_distinct;

/* V() or E(), and then one key's values, counts or best elements: reads the column. */
MUST_CHECK Shortcut shortcut_column;

/* repeat(hop) with until() or emit(), of which only the first result counts: searches breadth
 * first. */
MUST_CHECK Shortcut shortcut_shortest;

/* hop, sample(k): draws at most k edges of each traverser, and reads no others. */
MUST_CHECK Shortcut shortcut_sample;

/* hop, count() at the start of an inlined child: reads the degree. */
MUST_CHECK Shortcut shortcut_degree;

/* The step so many places after the one that is being lowered, or NULL. */
Step *shortcut_ahead(const Lowering *lowering, size_t places);

/* Whether it only labels the object, or tests its own data. Accepts NULL, as does the next. */
bool step_is_aside(const Step *step);

/* Whether it is there, has that name, and has no operands or modulators. */
bool step_is_bare(const Step *step, const char *name);

/* The lane of the label, if the step is or means where(predicate(label)) and the label holds
 * vertices; otherwise -1. */
Lane shortcut_compared_lane(const Lowering *lowering, const Step *step, const char *predicate);

/* Lowers the next `count` steps as they are, and skips them. */
MUST_CHECK bool shortcut_lower_next(Lowering *lowering, size_t count);
