/* The methods of values: size(), get(), id() and the like. Everything here is local. */
#pragma once

#include "programs/traversal/groovy/chain.h"

typedef struct MethodCall {
    Arena *arena;
    const Syntax *link; /* A call, or a word, as in list.size and map.key. */
    Value receiver;
    const Value *arguments; /* A range is its two ends. */
    size_t count;
    bool on_variable; /* The receiver is the first link, which a method might be meant to change. */
} MethodCall;

/* The method of a list of values that an element's value(key) ends with. No script can spell it. */
#define METHOD_ONLY_VALUE "value(key)"

MUST_CHECK bool method_call(const MethodCall *call, Value *result);

/* Fails if no value at all has that method, for a receiver that is not known yet. */
MUST_CHECK bool method_check(Arena *arena, const Syntax *link);

/* Whether the link reads or changes the graph, if its receiver is a vertex or an edge. */
bool method_needs_graph(const Syntax *link);

/* For such a method, which is the first of `links`: adds to the source in `traversal` the steps
 * that do the same, and the other links. */
MUST_CHECK bool method_to_traversal(Chain *traversal, Value element, const Syntax *links,
                                    size_t count);
