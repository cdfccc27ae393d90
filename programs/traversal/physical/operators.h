/* The operators on vectors. Each is described by the fields of VectorOperator that it uses. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Gives this rank's vertices of `domain` as `result`, but only those in `slots` if that is set.
 * With a `column`, it skips the zones that lie outside `bounds`. */
extern const VectorKind SCAN_VERTICES;

/* Computes `result` from its operands or, if there is a `key`, copies that. */
extern const VectorKind COMPUTE;

/* Reads `result` from `column` by `key`. If there is a `child`, it runs once beforehand and fills
 * the column: for each value of the variable `sought`, with its aggregate or with a bit. Unless the
 * column is read `at_owner`, every rank gets all of it. */
extern const VectorKind FETCH;

/* FILTER keeps the rows whose `key` is 1, RESTRICT those whose `key` is in `domain`, and VISIT_ONCE
 * those whose `key` is a vertex that `lookup` has not seen yet. */
extern const VectorKind FILTER;
extern const VectorKind RESTRICT;
extern const VectorKind VISIT_ONCE;

/* Joins. A row's matches are the edges of `key` in `relation`, or only those that lead to `sought`
 * if that is set. Without a relation it is a hash join, and the matches are the vertices `sought`
 * that `child` has given for an equal key.
 *
 * EXPAND gives a row for each match, whose position is `result`. COUNT_EDGES multiplies the bulk by
 * the number of matches that lead to no `excluded` vertex. FIND_EDGE sets `result` to whether there
 * is any. */
extern const VectorKind EXPAND;
extern const VectorKind COUNT_EDGES;
extern const VectorKind FIND_EDGE;

/* For a hash join whose table would not fit in memory, PARTITION_JOIN comes before an EXPAND
 * without a child. It passes the rows on in slices by their `key`, each while `lookup` holds the
 * matching part of the table. Its `child` is the build side, and ends with END_BUILD_SIDE, which
 * has the same `lookup` and adds the vertices `sought` by their `key`. */
extern const VectorKind PARTITION_JOIN;
extern const VectorKind END_BUILD_SIDE;

/* EXPAND for the vertices of a scan, whose rows are adjacent. It gives only the edges whose code in
 * `column` lies within `bounds`, or within those of `lookup` if there is one. */
extern const VectorKind SCAN_EDGES;

/* Follows the edges of `key` in `relation`, and groups them by their code in `column`, which must
 * fit in two bytes. Gives a row for each code, as `sought`, with the sum of the bulks. */
extern const VectorKind TALLY_EDGES;

/* Gives as `result` each vertex that is both in the row of `key` in `relation` and in that of
 * `sought` in `other_relation`. On several ranks, a BORROW_ROWS before it puts the latter rows into
 * the same `lookup`; they are given by its own `key` and `relation`. */
extern const VectorKind INTERSECT;
extern const VectorKind BORROW_ROWS;

/* Follows the edges of `key` in `relation`, and gives a row for each vertex that they reach, on its
 * owner and with the sum of the bulks. `other_relation` is the reverse relation. */
extern const VectorKind MULTIPLY;

/* GROUP_LISTS groups the rows by all that is read later, and puts the neighbour lists of their
 * `key` in `relation` into `lookup`. REACH comes directly after it, and gives as `sought` each
 * distinct vertex in a group's lists or, if `sought` is not read, their number as the bulk. */
extern const VectorKind GROUP_LISTS;
extern const VectorKind REACH;

/* Sends rows to the owner of `key` or, if that is no vertex, to the rank of its hash. Without a
 * key, rows stay on their rank and are only redistributed among its threads. */
extern const VectorKind EXCHANGE;

/* Makes the rows the output of the plan, with the expressions in `live_before`. */
extern const VectorKind COLLECT;

/* Runs a correlated subquery: numbers the rows of a wave as `key`, runs `child` for them, and puts
 * its `result` for each number into `lookup`. */
extern const VectorKind APPLY;

/* Gives a row for each group of `aggregation`, whose seeds `child` makes. A group goes to the owner
 * of `key`, if there is one. With `at_owner` nothing is exchanged: the rows are there already, or a
 * group may be on several ranks. */
extern const VectorKind AGGREGATE;

/* Keeps the first rows by the ranking of `block`, for each value of `key` if there is one. Rows
 * stay on their ranks. */
extern const VectorKind TOP_ROWS;

/* Comes before TOP_ROWS, and drops the rows that their first sort key alone rules out. If it has a
 * `lookup`, it updates the bounds there for SCAN_EDGES. */
extern const VectorKind PREFILTER_TOP_ROWS;

/* Runs the recursion of `block`. `child` makes the next level, and `lookup` has the visited
 * vertices. If it `writes` bulks, only levels are counted: it gives a row for each level and
 * thread. */
extern const VectorKind LOOP_LEVELS;
extern const VectorKind END_ROUND; /* Ends the child, with the same `lookup`. */

/* Sends the rows through each of `branches`, which END_BRANCH ends, with the same `lookup`. */
extern const VectorKind UNION_BRANCHES;
extern const VectorKind END_BRANCH;

/* For operators that buffer rows: sets `data` to a RecordBuffer for each thread. */
MUST_CHECK bool thread_buffers_open(VectorState *state);

/* Appends the rows to the thread's buffer, with the expressions in `live_before`. */
MUST_CHECK bool thread_buffers_absorb(VectorState *state, Frame *frame, size_t worker);

void thread_buffers_clear(VectorState *state);

/* Lists the buffered rows as a table, without copying them. */
MUST_CHECK bool thread_buffers_list(VectorState *state, Arena *arena, RecordTable *table);

/* Collective. Runs the child of a FETCH, unless it has run already. */
MUST_CHECK bool subquery_fill_column(VectorState *state);

/* Collective. Runs the child of an EXPAND, and puts its rows into the lookup for the whole query.
 */
MUST_CHECK bool hash_join_build(VectorState *state);
