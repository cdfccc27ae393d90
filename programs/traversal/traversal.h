/* The TraversalVertexProgram: runs one Gremlin traversal on all ranks. */
#pragma once

#include "loader/results.h"
#include "programs/traversal/lowering.h"
#include "projection/cache.h"

typedef struct Query {
    Configurations source;
    Traversal *traversal;
    Names columns; /* If there are any, each result is a list of so many cells. */
    const struct Algorithms *plugins; /* For program(); optional. */
    Commit *commit; /* Optional: a commit that the caller has begun, for a query that writes. */
    /* Its arguments have references to elements, or its results are to become such. It then runs on
     * the whole projection, so that the next such query finds the same one. */
    bool has_references;
    /* Its caller reads no handles, so query_drain need not use the current projection. */
    bool detaches;
} Query;

/* Local. Parses the links of a statement that begins with `g`. */
MUST_CHECK bool query_parse(Arena *arena, const Syntax *links, size_t count, Query *query);

/* Local. Whether running the query may change the graph. */
bool query_writes(const Query *query);

/* Local. Finds the mistakes that do not depend on the graph. The query cannot be run afterwards. */
MUST_CHECK bool query_check(Arena *arena, const Query *query);

/* Collective. The results go to `results`, unless the query names a file; `options` are theirs. */
MUST_CHECK bool query_run(Arena *arena, const Query *query, ProjectionCache *projections,
                          Results *results, ResultOptions options);

/* Collective. Estimates the memory of the query's projection. That of its traversers cannot be
 * foreseen. */
MUST_CHECK bool query_estimate(Arena *arena, const Query *query, Database *database,
                               MemoryEstimate *estimate);

/* Collective. Runs a query whose results go to the operators that `ending` adds. */
MUST_CHECK bool query_drain(Arena *arena, const Query *query, ProjectionCache *projections,
                            Ending *ending, void *closure);
