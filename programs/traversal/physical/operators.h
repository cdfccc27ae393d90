/* The operators on vectors. Each is described by the fields of VectorOperator that it uses. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Gives this rank's vertices of `domain` as `result`; or those in `slots`, if there are any. With a
 * `column`, it skips the zones that lie outside `bounds`. */
extern const VectorKind SCAN_VERTICES;

/* Computes `result` from its operands or, if there is a `key`, copies that. */
extern const VectorKind COMPUTE;

/* Reads `result` from `column` by `key`. With a `child`, that first fills the column, by the
 * variable `sought`, with results of its own or with bits. Unless it is read `at_owner`, all ranks
 * get the whole.
 */
extern const VectorKind FETCH;

/* These keep the rows where `key` is 1, is in `domain`, or is a vertex that `lookup` has not seen
 * yet. */
extern const VectorKind FILTER;
extern const VectorKind RESTRICT;
extern const VectorKind VISIT_ONCE;

/* These three look at the row of `key` in `relation`, or at the part of it that leads to `sought`;
 * or without a relation at the vertices `sought` that `child` has given for an equal key. They give
 * a row for each, whose position is `result`; multiply the bulk by the number of those that lead to
 * no `excluded` vertex; or tell whether there is any. */
extern const VectorKind EXPAND;
extern const VectorKind COUNT_EDGES;
extern const VectorKind FIND_EDGE;

/* Before such an EXPAND without a child, for a table that does not fit. It passes the rows on in
 * slices by their `key`, each while `lookup` has its part of the table. END_BUILD_SIDE ends its
 * `child`, with the same `lookup`, and gives that the vertices `sought` by their `key`. */
extern const VectorKind PARTITION_JOIN;
extern const VectorKind END_BUILD_SIDE;

/* EXPAND for the vertices of a scan, whose rows are adjacent. It gives only the edges whose code in
 * `column` lies within `bounds`, or within those of `lookup` if there is one. */
extern const VectorKind SCAN_EDGES;

/* Follows the edges of `key` in `relation`, and gives a row for each code that they have in
 * `column`, as `sought`, with the sum of their bulks. The codes fit in two bytes. */
extern const VectorKind TALLY_EDGES;

/* Gives as `result` each vertex that is in the row of `key` in `relation`, and in that of `sought`
 * in `other_relation`. On several ranks the second has been put in `lookup` by BORROW_ROWS, for its
 * `key` and `relation`. */
extern const VectorKind INTERSECT;
extern const VectorKind BORROW_ROWS;

/* Follows the edges of `key` in `relation`, and gives a row for each vertex that they reach, with
 * its owner and with the sum of the bulks. `other_relation` is the reverse. */
extern const VectorKind MULTIPLY;

/* The first groups the rows by all that is read later, and puts the rows of their `key` in
 * `relation` into `lookup`. The second follows it at once, and gives as `sought` each vertex in a
 * group's lists once; or, if that is not read, their number as the bulk. */
extern const VectorKind GROUP_LISTS;
extern const VectorKind REACH;

/* Sends rows to the owner of `key` or, if that is no vertex, to the rank of its hash. Without a
 * key, rows stay, and are only dealt to the threads anew. */
extern const VectorKind EXCHANGE;

/* Makes the rows the output of the plan, with the expressions in `reads`. */
extern const VectorKind COLLECT;

/* Numbers the rows of a wave as `key`, and runs `child` for them. That fills `lookup` with
 * `result`. */
extern const VectorKind APPLY;

/* Gives a row for each group of `aggregation`, whose seeds `child` makes. It lies with the owner of
 * `key`, if there is one. `at_owner` says that the rows are there already, or that a group may be
 * on several ranks. */
extern const VectorKind AGGREGATE;

/* By the ranking of `block`, for each value of `key` if there is one. Rows stay on their ranks. */
extern const VectorKind TOP_ROWS;

/* Before that: drops rows that their first key alone rules out. It keeps the bounds of `lookup`, if
 * there is one. */
extern const VectorKind SCREEN_ROWS;

/* By the recursion of `block`. `child` makes the next level, and
 * `lookup` has the visited vertices. If it `writes` bulks, it gives a row for each level and
 * thread. */
extern const VectorKind LOOP_LEVELS;
extern const VectorKind END_ROUND; /* Ends the child, with the same `lookup`. */

/* Sends the rows through each of `branches`, which END_BRANCH ends, with the same `lookup`. */
extern const VectorKind UNION_BRANCHES;
extern const VectorKind END_BRANCH;

/* For operators that keep rows: `data` becomes a RecordBuffer for each thread. */
MUST_CHECK bool buffers_of_threads_open(VectorState *state);

/* Appends the rows to the thread's buffer, with the expressions in `live_before`. */
MUST_CHECK bool buffers_of_threads_absorb(VectorState *state, Frame *frame, size_t worker);

void buffers_of_threads_clear(VectorState *state);

/* The table of what those hold. */
MUST_CHECK bool buffers_of_threads_list(VectorState *state, Arena *arena, RecordTable *table);

/* Collective. Runs the child of a FETCH, unless that is done. */
MUST_CHECK bool subquery_fill_column(VectorState *state);

/* Collective. Runs the child of an EXPAND, and puts its rows into the lookup for the whole query.
 */
MUST_CHECK bool hash_join_build(VectorState *state);
