/* JanusGraph's predicates on text and on shapes, for the table in predicate.c. All local. */
#pragma once

#include "programs/traversal/predicate.h"

/* The name of the predicate says which search or relation it is. */
MUST_CHECK bool janusgraph_prepare_text(Arena *arena, Predicate *predicate);
MUST_CHECK bool janusgraph_prepare_shape(Arena *arena, Predicate *predicate);

/* From any thread. For a predicate with "Not" in its name, janusgraph_test_text gives the answer
 * before negation. */
MUST_CHECK bool janusgraph_test_text(const Predicate *predicate, Value value, bool *passes);
MUST_CHECK bool janusgraph_test_shape(const Predicate *predicate, Value value, bool *passes);

/* The value of Geoshape.point(…) and the like, whose arguments have these values. */
MUST_CHECK bool janusgraph_make_shape(Arena *arena, const Syntax *call, const Value *arguments,
                                      Value *shape);
